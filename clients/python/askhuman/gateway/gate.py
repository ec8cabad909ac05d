"""Decides whether a tool call goes on to the upstream, and with which arguments."""

import asyncio
import hashlib
import itertools
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from mcp import types
from pydantic import ValidationError

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.gateway import messages
from askhuman.gateway.messages import Call, UpstreamFailed
from askhuman.tools import results
from askhuman.wire import JsonObject

_PROGRESS_SECONDS = 5
_LISTING_SECONDS = 20
_MOST_PAGES = 100
_REMEMBER_SECONDS = 60
_LONGEST_DESCRIPTION = 2000
_NOT_RUN = "The tool was not run."
_PENDING = (
    "This call is pending: a person has been asked, and has not answered yet. The tool was not "
    "run. Call it again with exactly the same arguments to keep waiting; nobody is asked twice."
)
_HINTS = {
    "readOnlyHint": "only reads",
    "destructiveHint": "may destroy data",
    "openWorldHint": "reaches other systems",
}


class Approvals(Protocol):
    """The service, as one agent sees it. Each method may raise AskHumanError."""

    async def present(self, question: wire.Question) -> wire.Request:
        """The request for this call, old or new. It is redeemed already if a rule allows it."""

    async def wait(self, request: wire.Request, seconds: float) -> wire.Request: ...

    async def withdraw(self, request: wire.Request, reason: str) -> None: ...

    async def redeem(self, request_id: str, call: wire.Redemption, key: str) -> None: ...

    async def keep(self, key: str, note: JsonObject) -> None: ...

    async def take(self, key: str) -> JsonObject | None:
        """What was kept under this key, once."""


class Link(Protocol):
    """The two ends of one call."""

    async def ask_upstream(self, request: JsonObject) -> JsonObject:
        """The reply to a request that is safe to repeat. Raises UpstreamFailed."""

    async def tell_host(self, notification: JsonObject | None) -> None:
        """With None, only keep the line open."""


class Stopped(Exception):
    """The call goes no further, and the host gets `reply`."""

    def __init__(self, reply: JsonObject) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Admitted:
    """A call whose approval has been spent. Send `message` to the upstream, once."""

    call: Call
    tool: JsonObject
    request: wire.Request
    key: str | None = None  # that it was redeemed under; None if a rule allowed it

    @property
    def is_edited(self) -> bool:
        return self.request.response is not None and self.request.response.edited

    @property
    def arguments(self) -> JsonObject:
        assert self.request.response is not None
        return self.request.response.arguments or {}

    @property
    def message(self) -> JsonObject:
        return self.call.with_arguments(self.arguments) if self.is_edited else self.call.message


def digest(value: object) -> str:
    return hashlib.sha256(wire.canonical(value).encode()).hexdigest()


class Gate:
    def __init__(self, name: str, *, recipient: str | None, hold_seconds: float) -> None:
        self.name, self._recipient, self._hold_seconds = name, recipient, hold_seconds
        # Tools that a rule allowed lately. A rule does not depend on a tool's definition, so
        # their calls need not wait for the upstream to list it again.
        self._allowed: dict[str, tuple[JsonObject, float]] = {}

    async def admit(self, call: Call, approvals: Approvals, link: Link) -> Admitted:
        """Raises Stopped unless the call may run. Cancel this when the host has gone."""
        try:
            return await self._resume(call, approvals) or await self._decide(call, approvals, link)
        except AskHumanError as error:
            raise Stopped(call.tool_error(f"{error.detail} {_NOT_RUN}", status="error")) from None
        except UpstreamFailed as failure:
            text = f"The server {self.name} {failure}. {_NOT_RUN}"
            raise Stopped(call.tool_error(text, status="error")) from None

    async def finish(
        self, admitted: Admitted, reply: JsonObject, approvals: Approvals
    ) -> JsonObject:
        """The upstream's reply as the host should get it."""
        result, call = reply.get("result"), admitted.call
        if admitted.key is None or not isinstance(result, dict):
            return reply
        if result.get("resultType") == "input_required":
            # The host will answer by making the call again, which is still the approved one.
            note = {"request": admitted.request.model_dump(mode="json"), "key": admitted.key}
            key = self._sequel_key(call, result.get("requestState"))
            await approvals.keep(key, {**note, "tool": admitted.tool})
        elif admitted.is_edited and isinstance(result.get("content"), list):
            told = {"type": "text", "text": results.message_for(admitted.request)}
            return {**reply, "result": {**result, "content": [*result["content"], told]}}
        return reply

    def failure(self, call: Call, failure: UpstreamFailed) -> JsonObject:
        """The reply to an admitted call that the upstream did not answer."""
        self._allowed.pop(call.name, None)
        outcome = "The tool may have run, so check before you call it again."
        text = f"The server {self.name} {failure}. {outcome if failure.was_sent else _NOT_RUN}"
        return call.tool_error(text, status="unknown" if failure.was_sent else "error")

    def _sequel_key(self, call: Call, state: object) -> str:
        return digest([self.name, call.name, call.arguments, state])

    async def _resume(self, call: Call, approvals: Approvals) -> Admitted | None:
        if not call.params.keys() & {"inputResponses", "requestState"}:
            return None
        note = await approvals.take(self._sequel_key(call, call.params.get("requestState")))
        if note is None:
            return None
        request = wire.Request.model_validate(note["request"])
        return await self._redeem(Admitted(call, note["tool"], request, note["key"]), approvals)

    async def _decide(self, call: Call, approvals: Approvals, link: Link) -> Admitted:
        hold_until = time.monotonic() + self._hold_seconds
        tool, request = await self._present(call, approvals, link)
        if request.redeemed_at:
            return Admitted(call, tool, request)
        request = await _hold(call, request, approvals, link, hold_until)
        if request.response is None or request.response.approved is not True:
            raise Stopped(_refusal(call, request))
        if digest(await _definition(call, link)) != digest(tool):
            raise AskHumanError(
                f"The definition of {call.name} has changed since this call was put to a person, "
                "so the approval does not hold. Call it again to ask anew."
            )
        return await self._redeem(Admitted(call, tool, request, str(uuid.uuid4())), approvals)

    async def _present(
        self, call: Call, approvals: Approvals, link: Link
    ) -> tuple[JsonObject, wire.Request]:
        tool, good_until = self._allowed.get(call.name, ({}, 0))
        is_remembered = time.monotonic() < good_until
        if not is_remembered:
            tool, good_until = await _definition(call, link), time.monotonic() + _REMEMBER_SECONDS
        request = await approvals.present(self._question(call, tool))
        if request.redeemed_at:
            self._allowed[call.name] = tool, good_until
            return tool, request
        self._allowed.pop(call.name, None)
        if not is_remembered or digest(latest := await _definition(call, link)) == digest(tool):
            return tool, request
        if request.status == "pending":
            with suppress(AskHumanError):  # it may just have ended
                await approvals.withdraw(request, "The tool's definition has changed.")
        return latest, await approvals.present(self._question(call, latest))

    async def _redeem(self, admitted: Admitted, approvals: Approvals) -> Admitted:
        assert admitted.key
        name = f"{self.name}.{admitted.call.name}"
        action = wire.Redemption(name=name, arguments=admitted.arguments)
        try:
            await approvals.redeem(admitted.request.id, action, admitted.key)
        except AskHumanError as error:
            if error.code != "already_redeemed":
                raise
            text = "An identical call has just used this approval, so this one did not run too."
            raise Stopped(admitted.call.tool_error(text, status="error")) from None
        return admitted

    def _question(self, call: Call, tool: JsonObject) -> wire.Question:
        name, schema = f"{self.name}.{call.name}", tool.get("inputSchema")
        try:
            wire.check_json(call.arguments, depth=3)
            action = wire.ActionInput(
                name=name,
                arguments=call.arguments,
                editable=True,
                json_schema=schema if isinstance(schema, dict) else None,
                version=digest(tool)[:32],
            )
        except ValidationError:
            raise AskHumanError("This tool's name is too long for an action.") from None
        except ValueError as error:
            raise AskHumanError(f"The call is refused: {error}.") from None
        if action.name != name:
            raise AskHumanError("Rules could mistake this tool's name for another's.")
        return wire.Question(
            question=f"Run {name}?",
            kind="approval",
            context=self._description(tool),
            recipient=self._recipient,
            action=action,
        )

    def _description(self, tool: JsonObject) -> str:
        parts = []
        if text := str(tool.get("description") or "").strip()[:_LONGEST_DESCRIPTION]:
            quoted = "\n".join(f"> {line}" for line in text.splitlines())
            parts.append(f"The server {self.name} describes this tool:\n\n{quoted}")
        if hints := hints_of(tool):
            parts.append(f"The server says that it {' and '.join(hints)}. That is not checked.")
        return "\n\n".join(parts)


def hints_of(tool: JsonObject) -> list[str]:
    """What the upstream claims about a tool. It is shown to people, and decides nothing."""
    claims = tool.get("annotations")
    if not isinstance(claims, dict):
        return []
    return [words for name, words in _HINTS.items() if claims.get(name) is True]


async def _definition(call: Call, link: Link) -> JsonObject:
    """The tool as the upstream lists it now. One that it does not list is never called."""
    cursor, found = None, []
    try:
        async with asyncio.timeout(_LISTING_SECONDS):
            for _ in range(_MOST_PAGES):
                reply = await link.ask_upstream(call.listing(cursor))
                if "error" in reply:
                    raise Stopped({**reply, "id": call.message["id"]})
                page = reply.get("result")
                if not isinstance(page, dict) or not isinstance(page.get("tools"), list):
                    raise UpstreamFailed("did not list its tools")
                tools = [one for one in page["tools"] if isinstance(one, dict)]
                if found := [one for one in tools if one.get("name") == call.name]:
                    break
                if not (cursor := page.get("nextCursor")):
                    break
    except TimeoutError:
        raise UpstreamFailed(f"did not list its tools in {_LISTING_SECONDS} seconds") from None
    if not found:
        detail = f"Unknown tool: {call.name[:200]}"
        raise Stopped(messages.error(call.message["id"], types.INVALID_PARAMS, detail))
    return found[0]


async def _hold(
    call: Call, request: wire.Request, approvals: Approvals, link: Link, until: float
) -> wire.Request:
    for count in itertools.count(1):
        left = until - time.monotonic()
        if request.status != "pending" or left <= 0:
            break
        await link.tell_host(call.progress(count, "Waiting for a person to approve this call."))
        request = await approvals.wait(request, min(left, _PROGRESS_SECONDS))
    return request


def pending(call: Call, request: wire.Request) -> JsonObject:
    unreached = " No notice could be delivered, so only the inbox shows it."
    text = _PENDING + unreached if request.unreached else _PENDING
    return call.tool_error(text, status="pending", request=request.id)


def _refusal(call: Call, request: wire.Request) -> JsonObject:
    answer = request.response
    if request.status == "pending":
        return pending(call, request)
    if answer is not None and answer.source == "policy":
        text = f"{answer.answer} Do not do this, by this or any other means. {_NOT_RUN}"
        return call.tool_error(text, status="denied", request=request.id)
    status = request.status if answer is None else "rejected"
    text = f"{_NOT_RUN} {results.message_for(request)}"
    return call.tool_error(text, status=status, request=request.id)
