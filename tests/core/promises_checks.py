"""The promises, checked against what a history has done so far."""

from django.db import transaction

from inbox.models import Assignment, Delivery, Event, Grant, Person
from inbox.services.configuration import config
from inbox.services.lifecycle import access, reading
from tests.core.promises_model import EVERYONE

ENDINGS = ["request.answered", "request.cancelled", "request.expired"]
PUSH = "web push"


class Checks:
    def each_request_is_as_promised(self):
        people = list(Person.objects.real())
        visible = {who: set(access.visible_to(who).values_list("pk", flat=True)) for who in people}
        audiences = access.Audiences(Assignment.objects.all())
        endings = Event.objects.filter(type__in=ENDINGS).values_list("request", "actor")
        ended_by = {str(request_id): actor for request_id, actor in endings}
        assert len(ended_by) == len(endings)
        for one in (*self.requests, *self.personal):
            # The trail names who acted, and no answer went to another request.
            assert ended_by.get(one.told["id"]) == one.ended_by or self.is_just_expired(one)
        for one in self.all_open:
            request = reading.get(one.told["id"])
            if request.is_open:
                audience = audiences.of(request.pk, request.route_name, request.assigned)
                self.authority_is_current(one, request, audience, visible)
                self.nobody_is_unasked_in_silence(one, request)

    def grants_end_with_the_right_to_give_them(self):
        for grant in self.grants.values():
            if not (grant.ended or grant.has_a_right(self.settings, grant.given_with.requester)):
                grant.ended = True
                self.reached["right lost"] += 1
        standing = {
            key for key, one in self.grants.items() if one.seconds_left > 0 and not one.ended
        }
        assert {str(one.pk) for one in Grant.objects.all() if one.state == "active"} == standing

    def only_what_is_still_good_could_be_redeemed(self):
        for one in self.requests:
            if one.may_run is not None:
                with transaction.atomic():
                    self.redeems(one)
                    transaction.set_rollback(True)

    def is_just_expired(self, one):
        return one.status == "pending" and reading.get(one.told["id"]).status == "expired"

    def authority_is_current(self, one, request, audience, visible):
        assert reading.to_wire(request).quorum == one.quorum
        configuration = config.current()
        for person in filter(lambda person: person.is_active, visible):
            may_see = person.is_admin or person.email in one.able(self.settings)
            assert (request.pk in visible[person]) == may_see
            assert access.Reader.of(person, configuration).may_see(audience) == may_see

    def nobody_is_unasked_in_silence(self, one, request):
        able = one.able(self.settings)
        if reading.is_unreached(request):
            self.reached["unreached"] += 1
            return
        assert len(able) >= one.quorum
        owed = one.owed_push & able & self.subscribed()
        pushes = self.notices(one).filter(channel=PUSH, superseded=False)
        assert owed <= set(pushes.values_list("person__email", flat=True))
        one.owed_push = owed
        if one.channel and not self.was_sent(one, to=able):
            theirs = self.notices(one).exclude(person__in=Person.objects.exclude(email__in=able))
            digests = Delivery.objects.filter(pk__in=theirs.values("digest_id"), error="")
            self.reached["folded"] += digests.exists()
            assert theirs.filter(status="pending").exists() or digests.exists()

    def new_messages(self):
        """Who got what, and in which way, since the last call."""
        for message in self.mail.messages[self.seen["mail"] :]:
            yield message["To"].addresses[0].addr_spec, "email", message["Subject"]
        self.seen["mail"] = len(self.mail.messages)
        for who, browser in self.browsers:
            for push in browser.pushes[self.seen[browser.endpoint] :]:
                if not push.data.get("ended"):
                    yield who, "push", f"{push.data['title']} {push.data['body']}"
            self.seen[browser.endpoint] = len(browser.pushes)

    def messages_went_only_where_they_should(self):
        for who, way, text in list(self.new_messages()):
            for one in (*self.requests, *self.personal):
                if one.told["question"] not in text:
                    continue
                able = one.able(self.settings)
                assert who in able
                if self.settings.silences(who, way, one):
                    assert one.told["timeout_seconds"] or not self.settings.is_quiet(who, one)
                    notices = self.notices(one).filter(superseded=False, error="")
                    others = {one.person for one in notices if "despite" not in one.payload}
                    assert len(others - {None}) < one.quorum
                    self.reached["told anyway"] += 1
                one.heard.add((who, way))
                self.reached["pushed"] += way == "push"

    def no_choice_left_it_unheard(self, one):
        """With the outbox drained, only what can wait for the morning is still waiting."""
        waiting = self.notices(one).filter(status="pending", superseded=False)
        sleepers = set(waiting.values_list("person__email", flat=True))
        assert all(self.settings.is_quiet(who, one) for who in sleepers)
        self.reached["held"] += bool(sleepers)
        if sleepers and one.told["timeout_seconds"]:
            folded = self.notices(one).exclude(digest_id=None).values_list("person__email")
            told = {who for who, *_ in (*one.heard, *folded)} | one.votes.keys()
            is_shared = one.people is None and self.was_sent(one, to=())
            enough = len(told & one.able(self.settings)) >= one.quorum
            assert enough or is_shared or sleepers <= told or None in told

    def notices(self, one):
        return Delivery.objects.filter(request=one.told["id"], kind="notice")

    def was_sent(self, one, to=EVERYONE):
        """By what the mail server and the webhook's receiver really got."""
        question = one.told["question"]
        mails = [message for who in to for message in self.mail.to(who)]
        return (
            any(question in message["Subject"] for message in mails)
            or any(question.encode() in call.body for call in self.sink.calls)
            or any(who in to for who, _ in one.heard)
        )
