"""Celery's entry points."""

from celery import shared_task

from inbox.services.audit_chain import pushing
from inbox.services.delivery import sending
from inbox.services.lifecycle import outbox


@shared_task(name=outbox.DELIVER_TASK)
def deliver(channel: str, times: int = 1) -> None:
    sending.start_senders(channel, times - 1)
    sending.drain(channel)


@shared_task(name=pushing.TASK)
def push_audit(channel: str) -> None:
    pushing.push(channel)
