"""The state of a card's form, and what a press of one of its buttons does."""

from dataclasses import dataclass, replace
from typing import Any

from django.http import QueryDict

from askhuman import forms, wire
from askhuman.text import is_blank
from inbox.models import Grant, Request
from inbox.pages.card import inputs, standing, values
from inbox.services.accounts import passkeys
from inbox.services.browsing import comments
from inbox.services.common.errors import Forbidden, Invalid, Refusal, validated
from inbox.services.lifecycle import (
    access,
    answers,
    approvals,
    reading,
    revoking,
    sending_back,
    settling,
)
from inbox.services.lifecycle.access import Responder


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    key: int  # the digit that selects it


class AnswerForm:
    """With `guarded`, a form that is sent just as it was drawn settles nothing.

    Mail scanners open links, and some press buttons.
    """

    def __init__(self, request: Request, posted: QueryDict, *, guarded: bool) -> None:
        self.request, self._guarded = request, guarded
        self._posted = posted
        self.button = posted.get("op", "send")
        self.choice = posted.get("choice", "")
        self.text = posted.get("answer", "").replace("\r\n", "\n")
        self.reason = posted.get("reason", "").replace("\r\n", "\n")
        self.question = posted.get("question", "").replace("\r\n", "\n")
        self.allow, self.allow_for = posted.get("allow", ""), posted.get("allow_for", "")
        self.name = posted.get("respondent", "")
        self.is_editing = bool(request.action) and (
            self.button == "edit" or ("editing" in posted and self.button != "stop-editing")
        )
        self.inputs = self._bind(posted)
        self.errors: dict[str, str] = {}
        self.changes: list[values.Change] = []
        self.reviewed = ""
        self.challenge = ""  # for a passkey, whose signature then comes with the same form

    def _bind(self, posted: QueryDict) -> inputs.Input | None:
        if self.request.form is not None:
            return inputs.bind(forms.read(self.request.form), posted)
        if self.is_editing and (action := self.request.action):
            arguments, schema = action["arguments"], action["schema"]
            return inputs.bind(forms.for_arguments(arguments, schema), posted, arguments)
        return None

    @property
    def choices(self) -> list[Choice]:
        if self.request.kind == "approval":
            return [Choice("approve", "Approve", 1), Choice("reject", "Reject", 2)]
        options = enumerate(self.request.options)
        listed = [Choice(str(index), label, index + 1) for index, label in options]
        if listed and self.request.allow_other:
            listed.append(Choice("other", "Something else", len(listed) + 1))
        return listed

    @property
    def has_lists(self) -> bool:
        return any(one.widget == "list" for one in self.inputs.walk()) if self.inputs else False

    @property
    def needs_confirming(self) -> bool:
        """Whether the form is a valid answer before anyone has filled it in."""
        if not self._guarded or self.request.form is None:
            return False
        untouched = self._bind(QueryDict())
        return untouched is not None and inputs.check(untouched, self.request.form)

    def submit(self, responder: Responder, host: str) -> bool:
        """Says whether something was recorded. If not, draw the form again. Raises Refusal."""
        if self.button == "comment":
            comments.add(self.request, responder, self._posted.get("note", ""))
            return True
        if self.button in ("revoke", "end-grant"):
            return self._take_back(responder)
        limits = access.check_may_answer(self.request, responder)
        if self.button == "send-back":
            return self._send_back(responder)
        if self.button == "dismiss":
            return self._dismiss(responder)
        reply = self._reply() if self.button == "send" else None
        if reply is None:
            if not self.request.is_open:
                raise settling.Ended(self.request)
            return False
        if reply.approved and limits.require_passkey and self.request.is_open:
            if (touch := self._touch(reply, responder, host)) is None:
                return False
            responder = replace(responder, touch=touch)
        try:
            self.request = answers.answer(self.request, reply, responder)
        except settling.Ended as ended:
            self.request = reading.get(ended.request.pk)
            if not _is_repeat(self.request, reply, responder):
                raise
        return True

    def _touch(self, reply: wire.Reply, responder: Responder, host: str) -> access.Touch | None:
        access.check_may_approve(self.request, responder)
        person, subject = responder.person, approvals.touch_subject(self.request, reply.arguments)
        assert person
        if not passkeys.of(person).exists():
            raise Forbidden("Add a passkey to your account first.", code="passkey")
        if assertion := self._posted.get("passkey"):
            return access.Touch(passkeys.verify(person, subject, host, assertion), subject)
        self.challenge = passkeys.challenge(person, subject, host)
        return None

    def _dismiss(self, responder: Responder) -> bool:
        if is_blank(self.reason):
            self.errors["reason"] = "Say why, so that the agent knows what to do instead."
            return False
        reason = validated(wire.Withdrawal, {"reason": self.reason.strip()}).reason
        self.request = answers.dismiss(self.request, responder, reason)
        if self.request.cancellation != {"by": "person", "reason": reason}:
            raise settling.Ended(self.request)
        return True

    def _send_back(self, responder: Responder) -> bool:
        if is_blank(self.question):
            self.errors["question"] = "Write your question."
            return False
        question = validated(wire.Withdrawal, {"reason": self.question.strip()}).reason
        self.request = sending_back.send_back(self.request, responder, question)
        return True

    def _take_back(self, responder: Responder) -> bool:
        if self._guarded and "confirmed" not in self._posted:
            raise Invalid("Tick the box to confirm it.")
        if self.button == "revoke":
            self.request = revoking.revoke(self.request, responder)
        else:
            revoking.end_grant(self.request, responder)
        return True

    def _reply(self) -> wire.Reply | None:
        reply: dict[str, Any] = {"answer": "" if is_blank(self.text) else self.text.strip()}
        if self.request.form is not None:
            reply["data"] = self._data()
        elif self.is_editing and self.choice != "reject":
            reply["arguments"] = self._reviewed_edit()
            if reply["arguments"] is None:
                return None
        if self.choices and self.choice not in [one.value for one in self.choices]:
            is_approval = self.request.kind == "approval"
            self.errors["choice"] = "Choose Approve or Reject." if is_approval else "Choose one."
        elif self.request.kind == "approval":
            reply["approved"] = self.choice == "approve"
            if reply["approved"] and self.allow:
                reply["allow"] = standing.allowance(self.allow, self.allow_for)
        elif self.choices and self.choice != "other":
            reply["selected_option"] = self.request.options[int(self.choice)]
        elif self.request.form is None and not reply["answer"]:
            self.errors["answer"] = "Write your answer."
        return None if self.errors else validated(wire.Reply, reply)

    def _check_inputs(self, schema: dict[str, Any] | None) -> bool:
        assert self.inputs
        if not inputs.check(self.inputs, schema):
            self.errors["inputs"] = "Nothing was sent. Correct the marked fields."
        return not self.errors

    def _data(self) -> Any:
        assert self.inputs
        # A row that was added or removed does not count, since a button does that.
        is_filled_in = any(
            one.is_kept or (one.changed and not one.is_group) for one in self.inputs.walk()
        )
        is_deliberate = is_filled_in or not is_blank(self.text) or "confirmed" in self._posted
        if self._check_inputs(self.request.form) and self._guarded and not is_deliberate:
            self.errors["confirmed"] = "Tick this to send the form unchanged."
        return self.inputs.value

    def _reviewed_edit(self) -> dict[str, Any] | None:
        """The arguments, once the person has seen exactly how they differ from the agent's."""
        action = self.request.action
        assert self.inputs
        assert action
        if self.inputs.changed and not self._check_inputs(action["schema"]):
            return None
        arguments = self.inputs.value
        if not isinstance(arguments, dict):
            raise Invalid("The arguments must be a JSON object.")
        self.changes = values.changes(action["arguments"], arguments)
        if self.changes:
            approvals.checked_edit(self.request, arguments, access.limits_of(self.request))
        # Undoing a change that was reviewed is a change too: the page still shows that review.
        seen = self._posted.get("reviewed", "")
        if self.changes or seen:
            self.reviewed = approvals.action_hash(action["name"], arguments)
        return arguments if seen == self.reviewed else None

    def refuse(self, refusal: Refusal) -> None:
        self.errors["form"] = refusal.detail


def _is_repeat(request: Request, reply: wire.Reply, responder: Responder) -> bool:
    """Whether the answer that won is this very one, sent twice by a double tap."""
    if request.status != "answered":
        return False
    won = request.response
    unedited = request.action and request.action["arguments"]
    return (
        won.respondent == responder.name
        and (reply.allow is None or Grant.objects.filter(request=request).exists())
        and won.answer == (reply.answer or won.selected_option or "")
        and (won.approved, won.data) == (reply.approved, reply.data)
        and (won.approved is not None or won.selected_option == reply.selected_option)
        and (won.edited_arguments or unedited) == (reply.arguments or unedited)
    )
