"""A scripted person for an agent's own tests. The clients are the real ones, with no server.

person = ScriptedHuman("Postgres", reject("Use staging."))
run_my_agent(person.client())
assert person.requests[1].action.name == "deploy"
"""

import hashlib
import json
import re
import threading
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from askhuman import wire
from askhuman.client import AskHuman, SyncAskHuman
from askhuman.errors import AskHumanError
from askhuman.transport.steps import to_json
from askhuman.wire import Reply, Request

__all__ = [
    "ScriptedHuman",
    "Step",
    "approve",
    "dismiss",
    "expire",
    "reject",
    "send_back",
    "silence",
]

_URL = "http://scripted-human"
_REQUEST_PATH = re.compile(r"/v1/requests/([^/]+)(?:/(wait|cancel|redeem))?")


@dataclass(frozen=True)
class _NoAnswer:
    status: wire.Status
    reason: str = ""
    is_question: bool = False


# Text is an option or a free answer, a boolean approves or rejects, and a dict or a model fills
# in a form. A function is given the request, and gives one of the others.
_Fixed = str | bool | dict[str, Any] | BaseModel | _NoAnswer
Step = _Fixed | Callable[[Request], _Fixed]


def approve(note: str = "", *, arguments: dict[str, Any] | None = None) -> Reply:
    """Approve, with the action's `arguments` edited if they are given."""
    return Reply(approved=True, answer=note, arguments=arguments)


def reject(reason: str = "") -> Reply:
    return Reply(approved=False, answer=reason)


def expire() -> _NoAnswer:
    return _NoAnswer("expired")


def dismiss(reason: str = "") -> _NoAnswer:
    return _NoAnswer("cancelled", reason)


def send_back(question: str) -> _NoAnswer:
    """Ask the agent something, and decide nothing."""
    return _NoAnswer("cancelled", question, is_question=True)


def silence() -> _NoAnswer:
    """Leave the request open, for `ScriptedHuman.answer` to settle later."""
    return _NoAnswer("pending")


class ScriptedHuman:
    """Meets each new question with the next step, and then with `otherwise`.

    A question with no step left, or a step that no person could take, raises AssertionError.
    """

    def __init__(self, *steps: Step, otherwise: Step | None = None) -> None:
        self.unused = deque(steps)
        self.requests: list[Request] = []  # oldest first, each as it now stands
        self._otherwise = otherwise
        self._redeemed_under: dict[str, str] = {}
        self._by_key: dict[str, tuple[wire.Question, Request]] = {}
        self._lock = threading.RLock()

    def client(self) -> AskHuman:
        return AskHuman(_URL, "key", mode="remote", transport=httpx.MockTransport(self._handle))

    def sync_client(self) -> SyncAskHuman:
        return SyncAskHuman(_URL, "key", mode="remote", transport=httpx.MockTransport(self._handle))

    def answer(self, request_id: str, step: Step) -> None:
        with self._lock:
            request = self._find(request_id)
            _require(request.status == "pending", request, f"it is already {request.status}")
            _take(request, step)

    def _handle(self, call: httpx.Request) -> httpx.Response:
        try:
            with self._lock:
                return httpx.Response(200, content=self._route(call).model_dump_json())
        except ValidationError as error:
            problem = error.errors()[0]
            detail = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            return httpx.Response(422, json={"detail": detail, "code": "invalid"})
        except AskHumanError as error:
            refusal = {"detail": error.detail, "code": error.code}
            return httpx.Response(error.status_code or 422, json=refusal)

    def _route(self, call: httpx.Request) -> BaseModel:
        path, body = call.url.path, call.read()
        if (call.method, path) == ("POST", "/v1/requests"):
            question = wire.Question.model_validate_json(body)
            return self._create(question, call.headers["Idempotency-Key"])
        if path == "/v1/requests/batch":
            items = wire.QuestionBatch.model_validate_json(body).items
            created = [self._create(one, one.idempotency_key or str(uuid.uuid4())) for one in items]
            return wire.RequestBatch(items=created)
        if path == "/v1/requests":
            return self._listed(call.url.params)
        if path == "/v1/attachments":
            return _uploaded(body)
        if path == "/v1/recipients":
            return wire.RecipientList(items=[])
        if not (found := _REQUEST_PATH.fullmatch(path)):
            raise AssertionError(f"ScriptedHuman does not stand in for {call.method} {path}.")
        request = self._find(found[1])
        if found[2] == "cancel":
            _cancel(request, wire.Withdrawal.model_validate_json(body).reason)
        elif found[2] == "redeem":
            key = call.headers["Idempotency-Key"]
            is_replay = self._redeemed_under.get(request.id) == key
            _redeem(request, wire.Redemption.model_validate_json(body), is_replay)
            self._redeemed_under[request.id] = key
        return request

    def _find(self, request_id: str) -> Request:
        request = next((one for one in self.requests if one.id == request_id), None)
        if request is None:
            raise AskHumanError("No request has this id.", status_code=404, code="not_found")
        is_overdue = request.expires_at and request.expires_at <= datetime.now(UTC)
        if request.status == "pending" and is_overdue:
            request.status = "expired"
        return request

    def _listed(self, query: httpx.QueryParams) -> wire.RequestPage:
        found = [self._find(one.id) for one in reversed(self.requests)]
        for name in ("status", "conversation"):
            found = [one for one in found if query.get(name) in (None, getattr(one, name))]
        start = int(query.get("cursor", 0))
        end = start + int(query["limit"])
        more = str(end) if end < len(found) else None
        return wire.RequestPage(items=found[start:end], next_cursor=more)

    def _create(self, question: wire.Question, key: str) -> Request:
        if key in self._by_key:
            earlier, request = self._by_key[key]
            if earlier.model_dump() != question.model_dump():
                raise _conflict("This key was already used with other input.", "key_reused")
            return self._find(request.id)
        now, timeout = datetime.now(UTC), question.timeout_seconds
        request = Request(
            **question.model_dump(),
            id=str(uuid.uuid4()),
            status="notified" if question.kind == "notification" else "pending",
            created_at=now,
            expires_at=now + timedelta(seconds=timeout) if timeout else None,
        )
        self._by_key[key] = question, request
        self.requests.append(request)
        if request.status == "pending":
            step = self.unused.popleft() if self.unused else self._otherwise
            if step is None:
                raise AssertionError(f"The script has no step left for {request.question!r}.")
            _take(request, step)
        return request


def _uploaded(form: bytes) -> wire.Attachment:
    boundary = b"\r\n" + form.partition(b"\r\n")[0]
    name, content = (part.partition(b"\r\n\r\n")[2] for part in form.split(boundary)[:2])
    digest = hashlib.sha256(name + content).hexdigest()
    return wire.Attachment(id=digest, name=name.decode(), size=len(content))


def _conflict(detail: str, code: str) -> AskHumanError:
    return AskHumanError(detail, status_code=409, code=code)


def _require(holds: object, request: Request, problem: str) -> None:
    if not holds:
        raise AssertionError(f"The script cannot answer {request.question!r} so: {problem}.")


def _take(request: Request, step: Step) -> None:
    fixed = step(request) if callable(step) else step
    if not isinstance(fixed, _NoAnswer):
        request.response = _answer(request, _reply(request, fixed))
        request.status = "answered"
        return
    request.status = fixed.status
    if fixed.status == "cancelled":
        request.cancellation = wire.Cancellation(
            by="person", reason=fixed.reason, question=fixed.is_question
        )


def _reply(request: Request, step: str | bool | dict[str, Any] | BaseModel) -> Reply:
    if isinstance(step, Reply):
        return step
    if isinstance(step, bool):
        return Reply(approved=step)
    if isinstance(step, str):
        return Reply(selected_option=step) if step in request.options else Reply(answer=step)
    return Reply(data=json.loads(to_json(step)))


def _answer(request: Request, reply: Reply) -> wire.Answer:
    action, option = request.action, reply.selected_option
    is_approval = request.kind == "approval"
    _require(is_approval == (reply.approved is not None), request, "booleans answer approvals")
    _require((request.form is None) == (reply.data is None), request, "data answers forms")
    _require(reply.arguments is None or (action and action.editable), request, "it is not editable")
    _require(reply.arguments is None or reply.approved, request, "an edit goes with an approval")
    if is_approval:
        option = wire.APPROVAL_OPTIONS[not reply.approved]
    is_free = option is None and (request.allow_other or not request.options)
    _require(is_free or option in request.options, request, f"its options are {request.options}")
    _require(reply.answer.strip() or option or request.form, request, "the answer is empty")
    arguments = action.arguments if action and reply.approved else None
    is_edited = reply.arguments is not None and reply.arguments != arguments
    respondent = reply.respondent or "person@example.com"
    return wire.Answer(
        request_id=request.id,
        answer=reply.answer or option or "",
        selected_option=option,
        approved=reply.approved,
        data=reply.data,
        arguments=reply.arguments if is_edited else arguments,
        edited=is_edited,
        respondent=respondent,
        approvers=[respondent] if reply.approved else [],
        source="inbox",
        verified=True,
        timestamp=datetime.now(UTC),
    )


def _cancel(request: Request, reason: str) -> None:
    if request.status == "pending":
        request.status = "cancelled"
        request.cancellation = wire.Cancellation(by="agent", reason=reason)
    if request.status != "cancelled":
        raise _conflict(f"This request is already {request.status}.", "already_ended")


def _redeem(request: Request, call: wire.Redemption, is_replay: bool) -> None:
    if not (request.action and request.response and request.response.approved):
        raise _conflict("This request has no approved action.", "not_approved")
    approved = [request.action.name, request.response.arguments]
    if wire.canonical([call.name, call.arguments]) != wire.canonical(approved):
        raise _conflict("This is not the action that was approved.", "action_mismatch")
    if is_replay:
        return
    if request.redeemed_at:
        raise _conflict("This approval has already been used.", "already_redeemed")
    request.redeemed_at = datetime.now(UTC)
