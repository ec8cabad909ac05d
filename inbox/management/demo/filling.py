"""Asks and answers the samples through the ordinary services, at times in the past."""

import random
import tomllib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.db import transaction

from askhuman import wire
from inbox.management.demo import stories
from inbox.management.demo.files import FILES
from inbox.models import Person, Request, clock
from inbox.services.accounts import keys
from inbox.services.changing import changes
from inbox.services.configuration import config
from inbox.services.intake import asking, attachments
from inbox.services.lifecycle import answers, presence, reading
from inbox.services.lifecycle.access import Responder

_HISTORY_DAYS = 30
_PAST_REFUNDS = 120
_RECALL_REFUNDS = 40


@transaction.atomic
def fill() -> Person:
    """Gives the admin to sign in as."""
    samples = tomllib.loads(Path(__file__).with_name("samples.toml").read_text(encoding="utf-8"))
    with changes.applying("demo", confirmed=True):
        config.save(samples["config"], actor="demo")
    now = clock.now()
    requests = samples["requests"] + _past_refunds() + _past_restarts() + _recall_refunds()
    for sample in sorted(requests, key=lambda one: -one["minutes"]):
        _play(sample, now - timedelta(minutes=sample.pop("minutes")))
    stories.play(now)
    return Person.objects.get(email="admin@example.com")


def _past_refunds() -> list[dict[str, Any]]:
    """Enough history for the insights page to have something to plot."""
    chance = random.Random(0)
    return [
        {
            "agent": chance.choice(["support", "support", "billing"]),
            "minutes": chance.randrange(12 * 60, _HISTORY_DAYS * 24 * 60),
            "kind": "approval",
            "question": f"Refund order {order}?",
            "action": {
                "name": "refund",
                "arguments": {"order": str(order), "amount": chance.randrange(5, 120)},
            },
            "reply": {"approved": chance.random() < 0.85},
            "reply_minutes": chance.uniform(0.5, 30),
        }
        for order in chance.sample(range(50_000, 54_000), _PAST_REFUNDS)
    ]


def _past_restarts() -> list[dict[str, Any]]:
    """Always approved, so that Insights has a rule to suggest."""
    return [
        {
            "agent": "release-bot",
            "minutes": day * 24 * 60,
            "kind": "approval",
            "question": "Restart the staging workers?",
            "action": {"name": "restart", "arguments": {"env": "staging", "workers": 2 + day % 3}},
            "reply": {"approved": True},
        }
        for day in range(1, 15)
    ]


def _recall_refunds() -> list[dict[str, Any]]:
    """A batch job's requests, which fold into one row. Three of them are odd."""
    odd: dict[int, dict[str, Any]] = {
        7: {"amount": 3900},
        19: {"currency": "GBP"},
        31: {"amount": -39},
    }
    return [
        {
            "agent": "recall-job",
            "minutes": 25 - number / 100,
            "kind": "approval",
            "question": "Refund a recalled kettle?",
            "context": "Batch K-2291 is recalled. Each buyer gets back what they paid.",
            "action": {
                "name": "refund_recall",
                "arguments": {
                    "order": f"K-{61_200 + 17 * number}",
                    "amount": (39, 34, 45, 39, 49)[number % 5],
                    "currency": "EUR",
                    "method": "original payment",
                    **odd.get(number, {}),
                },
            },
        }
        for number in range(_RECALL_REFUNDS)
    ]


def _play(sample: dict[str, Any], asked_at: datetime) -> None:
    agent = keys.agent_named(sample.pop("agent"))
    reply, voter = sample.pop("reply", None), sample.pop("approved_by", None)
    replied_at = asked_at + timedelta(minutes=sample.pop("reply_minutes", 6))
    files = [attachments.upload(agent, name, FILES[name]).pk for name in sample.pop("files", ())]
    with clock.set_to(asked_at):
        request, _ = asking.ask(agent, wire.Question(**sample, attachments=files))
    if voter:
        _answer(request, {"approved": True}, voter, replied_at)
    elif reply and request.is_open:
        _answer(request, reply, "oncall@example.com", replied_at)
    elif request.expires_at and request.is_overdue(clock.now()):
        with clock.set_to(request.expires_at):
            reading.get(request.pk)
    if settled_at := Request.objects.get(pk=request.pk).settled_at:
        with clock.set_to(settled_at):
            presence.record_received(request)


def _answer(request: Request, reply: dict[str, Any], email: str, at: datetime) -> None:
    with clock.set_to(at):
        responder = Responder.in_browser(Person.objects.get(email=email))
        answers.answer(reading.get(request.pk), wire.Reply(**reply), responder)
