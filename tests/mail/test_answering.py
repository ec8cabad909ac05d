"""Replies and bounces, through a real IMAP server."""

import imaplib
import json
import re
import uuid

import pytest

from adapters.email import imap, listener
from inbox.management import checks
from inbox.models import Listener, Person
from inbox.services.common.errors import Invalid
from inbox.services.configuration import config
from inbox.services.delivery import advice, channels
from tests.client.engines import Installation
from tests.mail.programs import ANA, BEN, bounce_of, outlook, reply_to
from tests.support.programs import eventually

pytestmark = pytest.mark.slow

TEAM = "team@example.com"
TWO_STEPS = {
    "steps": [
        {"channels": ["mail"], "people": [ANA]},
        {"after_seconds": 3600, "channels": ["mail"], "people": [BEN]},
    ]
}


def test_a_reply_approves_and_gets_a_receipt_in_its_thread(office, agent):
    office.set_up(imap_security="starttls", imap_port=office.dovecot.plain_port)
    request, notice = office.ask()
    assert "Write Approve or Reject" in notice.get_body("plain").get_content()

    said = office.reply(notice, "approve\nOnly this once.", Message_ID="<mine@example.com>")

    response = agent.read(request)["response"]
    assert (said, response["approved"], response["answer"]) == (
        "Approved.",
        True,
        "Only this once.",
    )
    assert (response["source"], response["respondent"], response["verified"]) == (
        "email",
        ANA,
        True,
    )
    [receipt] = office.responses()
    assert receipt["In-Reply-To"] == "<mine@example.com>"
    assert receipt["Subject"] == f"Re: {notice['Subject']}"
    assert "already" in office.reply(office.notices(BEN)[0], "Reject", BEN)


def test_an_unclear_reply_gets_a_hint_which_can_itself_be_answered(office, agent):
    office.set_up()
    request, notice = office.ask()

    assert "Approve (1) or Reject (2)" in office.reply(notice, "Approve only if Ben agrees")
    assert "two options" in office.reply(notice, "Approve\nReject")
    assert office.reply(office.responses()[0], "Reject", program=outlook) == "Rejected."
    assert agent.read(request)["response"]["answer"] == "Reject"


def test_a_question_is_answered_where_a_relay_replaced_the_message_id(office, agent):
    office.set_up(people=["ana@b\xfccher.example"])
    sender = "ana@xn--bcher-kva.example"
    request, notice = office.ask("Which region?", to=sender, kind="ask")
    notice.replace_header("Message-ID", "<0100@relay.example>")

    office.reply(notice, "Frankfurt", sender, program=outlook, language="de", html_only=True)

    assert agent.read(request)["response"]["answer"] == "Frankfurt"


def test_mail_that_is_not_authenticated_can_reject_but_not_approve(office, agent):
    office.set_up()
    request, notice = office.ask()

    assert "could not be confirmed" in office.reply(notice, "1", Authentication_Results=None)
    office.reply(notice, "Reject", Authentication_Results=None)

    response = agent.read(request)["response"]
    assert (response["approved"], response["verified"]) == (False, False)


def test_a_reply_needs_its_senders_own_mail(office, agent):
    office.set_up()
    request, notice = office.ask()
    guess = f"<askhuman.{uuid.uuid4()}@example.com>"

    office.land(reply_to(notice, "Approve", In_Reply_To=guess, References=None))
    office.land(reply_to(notice, "Approve", In_Reply_To=None, References=None))
    office.land(reply_to(notice, "Approve", "victim@a.test", Authentication_Results=None))
    office.land(reply_to(notice, "Approve", Auto_Submitted="auto-replied"))
    assert "forward" in office.reply(notice, "Approve", Subject=f"Fwd: {notice['Subject']}")
    assert "not among those" in office.reply(notice, "Approve", BEN)

    assert agent.read(request)["status"] == "pending"
    assert (len(office.responses()), office.responses("victim@a.test")) == (1, [])


def test_mail_to_a_list_is_answered_only_by_those_allowed(office, agent):
    office.set_up({"steps": [{"channels": ["mail"]}]}, allowed_senders=[BEN])
    request, notice = office.ask(to=TEAM)

    assert "not among those" in office.reply(notice, "Approve")
    assert office.reply(notice, "Approve", BEN) == "Approved."
    assert agent.read(request)["response"]["respondent"] == BEN


def test_a_machine_that_writes_back_unmarked_is_not_answered_for_ever(office):
    office.set_up()
    _, notice = office.ask()
    for _ in range(7):
        office.drop(reply_to(notice, "Thanks for your mail."))
    office.drop(reply_to(notice, "Reject"))

    office.until(lambda: any("Rejected" in one.get_content() for one in office.responses()))
    assert len(office.responses()) == 6


def test_each_person_has_one_vote(office, agent):
    office.set_up({"quorum": 2})
    request, notice = office.ask()

    assert "1 of 2" in office.reply(notice, "Approve")
    assert "1 of 2" in office.reply(notice, "Approve")
    assert office.reply(office.notices(BEN)[0], "Approve", BEN) == "Approved."
    assert agent.read(request)["response"]["approvers"] == [ANA, BEN]


@pytest.mark.parametrize(
    ("route", "fields", "words"),
    [
        ({"require_sign_in": True}, {}, "signing in"),
        ({"require_passkey": True}, {}, "passkey|signing in|link"),
        ({"link_only": True}, {}, "link"),
        ({}, {"context": "long " * 13_000}, "link"),
    ],
)
def test_a_reply_cannot_approve_past_a_limit(office, agent, route, fields, words):
    office.set_up(route)
    request, notice = office.ask(**fields)

    assert re.search(words, office.reply(notice, "Approve"))
    assert agent.read(request)["status"] == "pending"


def test_an_approval_by_mail_edits_nothing_and_allows_nothing_more(office, agent):
    office.set_up({"standing_approvals": True})
    action = {"name": "refund", "arguments": {"amount": 5}, "editable": True}
    request, notice = office.ask(action=action)

    office.reply(notice, "Approve\namount: 500\nAllow this for 1 hour")

    assert agent.read(request)["response"]["arguments"] == {"amount": 5}
    assert agent.ask(kind="approval", action=action, recipient="r")["status"] == "pending"


def test_someone_disabled_since_cannot_answer(office, agent):
    office.set_up()
    request, notice = office.ask()
    Person.objects.filter(email=ANA).update(is_active=False)

    assert "disabled" in office.reply(notice, "Approve")
    assert agent.read(request)["status"] == "pending"


def test_a_reply_to_a_digest_is_told_that_it_answers_nothing(office, tick):
    office.set_up(max_per_minute=1)
    office.ask()
    office.ask()
    tick(65)

    assert "own message" in office.reply(office.notices(ANA)[-1], "Approve")


@pytest.mark.parametrize("renumbered", [False, True])
def test_mail_that_lands_while_nothing_listens_counts_once(office, agent, renumbered):
    office.set_up()
    request, notice = office.ask()
    office.reply(notice, "Hm")
    office.stop()
    approval = reply_to(notice, "Approve")
    office.drop(approval)
    office.drop(approval)
    if renumbered:
        before = Listener.objects.get().cursor.partition(":")[0]
        office.dovecot.renumber(office.address)

    office.start()
    office.wait_until_read()
    office.reply(office.notices(BEN)[0], "Reject", BEN)

    assert agent.read(request)["response"]["approved"] is True
    assert len(office.responses()) == 2
    assert not renumbered or Listener.objects.get().cursor.partition(":")[0] != before


def test_reading_goes_on_after_the_server_restarts(office):
    office.set_up()
    _, notice = office.ask()
    office.reply(notice, "Hm")
    office.dovecot.stop()
    office.dovecot.start()

    assert office.reply(notice, "Approve") == "Approved."


def test_old_mail_is_not_fetched(office, monkeypatch):
    office.dovecot.fill(office.address, 60)
    fetched, heads = [], imap.Folder.heads
    monkeypatch.setattr(
        imap.Folder, "heads", lambda self, uids: fetched.extend(uids) or heads(self, uids)
    )
    office.set_up()
    _, notice = office.ask()
    office.drop(reply_to(notice, "Approve"))

    office.until(office.responses)
    assert len(fetched) <= 2


def test_oversized_and_broken_mail_blocks_nothing(office, agent, monkeypatch, caplog):
    monkeypatch.setattr(listener, "MAX_BYTES", 100_000)
    fetched, whole = [], imap.Folder.whole

    def fetch(self, uid, most_bytes):
        fetched.append(uid)
        if uid == 4:
            raise imaplib.IMAP4.error("The message is corrupt.")
        return whole(self, uid, most_bytes)

    monkeypatch.setattr(imap.Folder, "whole", fetch)
    monkeypatch.setattr("inbox.services.delivery.listeners._FIRST_PAUSE_SECONDS", 0.001)
    office.set_up()
    request, notice = office.ask()
    top = f"From: {ANA}\r\nIn-Reply-To: {notice['Message-ID']}\r\n".encode()
    nested = (
        b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(1200)
    )

    office.drop(reply_to(notice, "Approve\n" + "x " * 60_000))
    office.drop(b"\xff\xfe not a mail\r\n")
    office.drop(top + b"".join(nested))
    office.drop(reply_to(notice, "Approve"))
    office.drop(reply_to(notice, "Approve", In_Reply_To=f"<askhuman.{uuid.uuid4()}@a.test>"))
    office.land(reply_to(notice, "Reject"))

    assert agent.read(request)["response"]["approved"] is False
    assert not {1, 5} & set(fetched)
    assert "too large" in office.until(office.responses)[0].get_content()
    for words in ("1 .* too large", "2 .* broken", "3 .* broken", "4 .* cannot give it"):
        assert re.search(f"Skipped mail {words}", caplog.text)


@pytest.mark.parametrize("whole", [False, True])
def test_a_bounce_moves_the_route_on_and_a_delay_does_not(office, agent, tick, whole):
    office.set_up(TWO_STEPS)
    request, notice = office.ask()
    forged = re.sub(rb"askhuman\.\w{8}", b"askhuman.00000000", bounce_of(notice))

    office.land(bounce_of(notice, "delayed", whole=whole), envelope_sender="")
    office.land(forged, envelope_sender="")
    office.reply(notice, "Hm")
    office.land(bounce_of(office.responses()[0], whole=whole), envelope_sender="")
    assert [one["status"] for one in agent.read(request)["deliveries"]] == ["delivered"]

    office.land(bounce_of(notice, whole=whole), envelope_sender="")
    tick()

    bounced, _ = agent.read(request)["deliveries"]
    assert (bounced["status"], bounced["error"]) == ("failed", "The mail bounced.")
    assert len(office.notices(BEN)) == 1
    assert "User unknown" in channels.health(config.current().channel("mail")).last_error


def test_a_list_is_unreached_only_if_the_list_itself_bounces(office, agent):
    office.set_up({"steps": [{"channels": ["mail"]}]})
    request, notice = office.ask(to=TEAM)

    office.land(bounce_of(notice, recipient="leaver@example.com"), envelope_sender="")
    assert not agent.read(request)["unreached"]
    office.land(bounce_of(notice), envelope_sender="")
    assert agent.read(request)["unreached"]


def test_admins_are_told_when_no_reply_could_approve(office):
    office.set_up(authserv_id=None)
    _, notice = office.ask()

    assert "A reply can only reject" in notice.get_body("plain").get_content()
    assert "could not be confirmed" in office.reply(notice, "Approve")
    assert "set its authserv_id" in " ".join(advice.on_routes(config.current()))


def test_a_channel_with_no_imap_server_reads_nothing(office):
    office.set_up(imap_host=None)
    _, notice = office.ask()

    assert "Replies to this email are not read." in notice.get_body("plain").get_content()
    assert not Listener.objects.exists()
    assert channels.health(config.current().channel("mail")).listening is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"imap_password": "wrong"}, "name or password"), ({"imap_folder": "Gel\xf6scht"}, "folder")],
)
def test_a_mailbox_that_cannot_be_read_fails_the_test_and_the_doctor(office, settings, words):
    office.set_up(**settings)
    channel = config.current().channel("mail")

    office.until(lambda: channels.health(channel).listener_error)
    assert words in checks._channel(channel).text
    with pytest.raises(Invalid, match=words):
        channels.send_test(channel)


def test_a_reply_wakes_the_agent_once_with_two_workers_and_across_a_restart(
    new_service, dovecot, mail
):
    service, address = (
        new_service(True, SSL_CERT_FILE=str(dovecot.certificate)),
        dovecot.new_mailbox(),
    )
    service.serve()
    service.start("worker")
    channel = mail.channel(**dovecot.settings(address), to=ANA)
    service.admin.configure(channels=[channel], default_channels=["mail"])
    first, second = (service.agent.ask(one, kind="approval") for one in ("First?", "Second?"))
    eventually(lambda: len(mail.messages) == 2)
    notices = sorted(mail.messages, key=lambda one: one["Subject"])

    dovecot.deliver(address, reply_to(notices[0], "Approve"))
    assert service.agent.wait(first)["response"]["approved"] is True
    eventually(lambda: len(mail.messages) == 3)

    service.stop()
    dovecot.deliver(address, reply_to(notices[1], "Reject"))
    service.serve()
    service.start("worker")
    assert service.agent.wait(second)["response"]["approved"] is False
    eventually(lambda: len(mail.messages) >= 4)
    assert [one.get_content().strip() for one in mail.messages[2:]] == ["Approved.", "Rejected."]


def test_a_reply_answers_in_embedded_mode(dovecot, mail, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    address, file = dovecot.new_mailbox(), tmp_path / "routing.json"
    channel = mail.channel(**dovecot.settings(address), to=ANA)
    file.write_text(json.dumps({"channels": [channel], "default_channels": ["mail"]}))
    with Installation(tmp_path) as installation:
        human = installation.client(config=file)
        request = human.create("Which region?")
        [notice] = eventually(lambda: mail.messages)
        dovecot.deliver(address, reply_to(notice, "Frankfurt"))

        assert human.wait(request).answer == "Frankfurt"
    assert "None" not in notice.get_body("plain").get_content()
