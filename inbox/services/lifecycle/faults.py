"""Keeps one damaged request from holding up the background work on all the others."""

import logging
from collections.abc import Callable
from datetime import datetime
from uuid import UUID

from django.db import transaction

from inbox.models import Fault, clock
from inbox.models.request import RequestQuerySet
from inbox.runtime import threads
from inbox.services.common.errors import DATABASE_FAILURES

logger = logging.getLogger(__name__)

_BATCH = 500
_RETRY_SECONDS = 60


def for_each(requests: RequestQuerySet, work: Callable[[UUID], object]) -> None:
    """Work on one batch of these, passing over those that failed a moment ago."""
    ready = requests.exclude(fault__retry_at__gt=clock.now())
    for request_id, earlier_fault in list(ready.values_list("pk", "fault")[:_BATCH]):
        if attempt(request_id, work) and earlier_fault:
            Fault.objects.filter(pk=request_id).delete()


def attempt(request_id: UUID, work: Callable[[UUID], object]) -> bool:
    threads.about_to_write()
    try:
        with transaction.atomic():
            work(request_id)
    except DATABASE_FAILURES:
        raise
    except Exception as error:
        record(request_id, error)
        return False
    return True


def record(request_id: UUID, error: Exception) -> datetime:
    """Gives the time at which to try the request again."""
    logger.error("The request %s is damaged, and was passed over.", request_id, exc_info=error)
    retry_at = clock.after(_RETRY_SECONDS)
    fields = {"error": type(error).__name__, "retry_at": retry_at}
    Fault.objects.update_or_create(request_id=request_id, defaults=fields)
    return retry_at


def damaged() -> dict[UUID, str]:
    """The open requests that background work fails on, each with the kind of error."""
    return dict(Fault.objects.filter(request__settled_at=None).values_list("request", "error"))
