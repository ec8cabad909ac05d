"""Samples that take several steps: allowing more, taking back, asking back and pausing."""

from datetime import datetime, timedelta
from typing import Any

from askhuman import wire
from inbox.models import Person, Request, clock
from inbox.services.accounts import keys
from inbox.services.browsing import comments
from inbox.services.intake import asking
from inbox.services.lifecycle import (
    answers,
    approvals,
    pausing,
    presence,
    reading,
    revoking,
    sending_back,
)
from inbox.services.lifecycle.access import Responder


def play(now: datetime) -> None:
    admin, colleague = (
        Responder.in_browser(Person.objects.get(email=f"{name}@example.com"))
        for name in ("admin", "oncall")
    )
    _standing_approval(now, admin)
    _revised_request(now, admin, colleague)
    _mistakes(now, admin)
    for request in Request.objects.filter(status="answered", presence__received_at=None):
        presence.record_received(request)


def _ask(agent: str, question: str, name: str, arguments: dict[str, Any], **more: Any) -> Request:
    action = wire.ActionInput(name=name, arguments=arguments)
    asked = wire.Question(question=question, kind="approval", action=action, **more)
    return reading.get(asking.ask(keys.agent_named(agent), asked)[0].pk)


def _standing_approval(now: datetime, admin: Responder) -> None:
    call = wire.Redemption(name="shell", arguments={"command": "npm test"})
    allow = wire.Allowance(scope="call", seconds=wire.MAX_GRANT_SECONDS, conversation=True)
    for minutes in (55, 48, 41, 33):
        with clock.set_to(now - timedelta(minutes=minutes)):
            request = _ask(
                "coder", "Run the tests?", call.name, call.arguments, conversation="login"
            )
            if request.is_open:
                answers.answer(request, wire.Reply(approved=True, allow=allow), admin)
            approvals.redeem(reading.get(request.pk), call, None)


def _revised_request(now: datetime, admin: Responder, colleague: Responder) -> None:
    question, table = "Delete old sessions?", {"table": "sessions"}
    with clock.set_to(now - timedelta(minutes=24)):
        first = _ask("coder", question, "delete_rows", {**table, "older_than_days": 7})
        sending_back.send_back(first, admin, "Won't that sign out people who ticked Remember me?")
    with clock.set_to(now - timedelta(minutes=22)):
        revised = _ask(
            "coder",
            question,
            "delete_rows",
            {**table, "older_than_days": 31},
            context="Yes, it would have. Those sessions last 30 days, so this keeps them.",
            follows=str(first.pk),
        )
        comments.add(revised, colleague, "Last night's backup of that table is good.")


def _mistakes(now: datetime, admin: Responder) -> None:
    with clock.set_to(now - timedelta(minutes=70)):
        wrong, _unspent = (
            answers.answer(
                _ask("mailer", f"Send the {name} newsletter?", "send_campaign", {"name": name}),
                wire.Reply(approved=True),
                admin,
            )
            for name in ("spring", "winter")
        )
    with clock.set_to(now - timedelta(minutes=68)):
        revoking.revoke(wrong, admin)
        pausing.pause(wrong.agent, actor=admin.actor)
