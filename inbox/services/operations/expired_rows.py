"""Deletes the rows that have stopped mattering, and that no request's retention covers."""

from datetime import UTC, datetime, timedelta
from typing import Any

from allauth.usersessions.models import UserSession
from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Exists, OuterRef, Q, QuerySet

from inbox.models import (
    Delivery,
    Mark,
    OAuthGrant,
    SignInLink,
    Submission,
    Throttle,
    clock,
)
from inbox.services.accounts import oauth
from inbox.services.intake import calls

BATCH = 500
_PERIOD = timedelta(hours=1)
_KEPT = timedelta(days=30)  # for what an admin may want to look back at
_finished_at = datetime.fromtimestamp(0, UTC)


def _expired(now: datetime) -> list[QuerySet[Any]]:
    # A session is listed a moment before it is stored.
    listed = UserSession.objects.filter(created_at__lt=now - _PERIOD)
    lapsed = now - timedelta(seconds=oauth.LIFETIMES["refresh"])
    return [
        Session.objects.filter(expire_date__lt=now),
        listed.filter(~Exists(Session.objects.filter(pk=OuterRef("session_key")))),
        AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME),
        Submission.objects.filter(expires_at__lt=now),
        Throttle.objects.filter(ends_at__lt=now),
        SignInLink.objects.filter(expires_at__lt=now),
        Mark.objects.filter(until__lt=now),
        Delivery.objects.filter(request=None, finished_at__lt=now - _KEPT),
        OAuthGrant.objects.filter(
            Q(key__revoked_at__lt=now - _KEPT) | Q(renewed_at__lt=lapsed - _KEPT)
        ),
    ]


def delete() -> None:
    """Once an hour. A backlog goes one batch a tick, so that no timer or writer waits long."""
    global _finished_at
    now = clock.now()
    if abs(now - _finished_at) < _PERIOD:
        return
    for rows in _expired(now):
        ids = list(rows.values_list("pk", flat=True)[:BATCH])
        if ids:
            rows.filter(pk__in=ids).delete()
        if len(ids) == BATCH:
            return
    calls.drop_old_notes()
    _finished_at = now
