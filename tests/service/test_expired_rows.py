from datetime import timedelta

from allauth.usersessions.models import UserSession
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session

from inbox.models import Key, Mark, OAuthClient, OAuthGrant, Submission, clock
from inbox.services.operations import expired_rows

DAY = 86400


def test_what_has_expired_is_deleted_and_the_rest_is_kept(agent, new_person, tick, monkeypatch):
    monkeypatch.setattr(expired_rows, "BATCH", 2)
    person, host = new_person("oncall@example.com"), OAuthClient.objects.create(id="host")
    for name, days in [("a", 1), ("b", 1), ("c", 1), ("kept", 400)]:
        until = clock.after(days * DAY)
        Session.objects.create(session_key=name, expire_date=until)
        UserSession.objects.create(user=person, session_key=name, ip="127.0.0.1")
        Submission.objects.create(digest=name, expires_at=until)
        Mark.objects.create(request_id=agent.ask()["id"], person=person, until=until)
        key = Key.objects.create(id=name, hash=name)
        OAuthGrant.objects.create(key=key, client=host, renewed_at=until - timedelta(days=1))
        AccessAttempt.objects.create(username=name, failures_since_start=1)
        AccessAttempt.objects.filter(username=name).update(attempt_time=until)

    tick(200 * DAY, work=False)
    expired_rows.delete()
    assert Session.objects.count() == 2  # one batch at a time
    for _ in range(6):
        tick()
    for model in (Session, UserSession, Submission, Mark, OAuthGrant, AccessAttempt):
        assert model.objects.count() == 1, model
    assert Session.objects.get().pk == UserSession.objects.get().session_key == "kept"
