"""Makes one call, through restarts, proxy errors and rate limits. Every call is safe to repeat."""

import logging
import math
import random
import ssl
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.transport.session import Session
from askhuman.transport.steps import Blocking, Call, Pause, Steps

if TYPE_CHECKING:
    import httpx

logger = logging.getLogger("askhuman")
ModelT = TypeVar("ModelT", bound=BaseModel)

_POLL_SECONDS = 55  # under the 60 s after which proxies commonly hang up
LEAST_POLL_SECONDS = 0.25  # a server that is stopping lets each poll go at once
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 3
_LEAST_PATIENCE_SECONDS = 3
_WARN_AFTER_SECONDS = 5


class Unavailable(AskHumanError):
    """A failure that may pass."""

    retry_after = 0.0


def deadline_in(seconds: float | None) -> float:
    if seconds is not None and not (isinstance(seconds, int | float) and seconds >= 0):
        raise AskHumanError(f"The time to wait must be 0 seconds or more, not {seconds!r}.")
    return math.inf if seconds is None else time.monotonic() + seconds


def poll_seconds(deadline: float) -> float:
    return round(max(0, min(_POLL_SECONDS, deadline - time.monotonic())), 3)


def send(
    session: Session,
    call: Call | Callable[[], Call],
    model: type[ModelT],
    deadline: float | None = None,
) -> Steps[ModelT]:
    """The reply, tried for until `deadline` or for the client's `retry_seconds`.

    Give a function for a call that differs between tries, as a long poll's time left does.
    """
    started = time.monotonic()
    deadline = started + session.retry_seconds if deadline is None else deadline
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            return (
                yield from _attempt(session, call() if callable(call) else call, model, deadline)
            )
        except Unavailable as failure:
            left = deadline - time.monotonic()
            if left <= 0:
                raise
            if time.monotonic() - started > _WARN_AFTER_SECONDS and not session.warned_of_outage:
                session.warned_of_outage = True
                logger.warning("%s Trying again.", failure)
            delay = failure.retry_after + pause * random.uniform(0.5, 1)
            if failure.retry_after > left:
                yield Pause(left)
                raise
        yield Pause(min(delay, left))
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _attempt(session: Session, call: Call, model: type[ModelT], deadline: float) -> Steps[ModelT]:
    endpoint = session.endpoint
    if endpoint.needs_start:
        yield Blocking(endpoint.start)
    import httpx

    spare = max(deadline - time.monotonic() - call.parks_for, _LEAST_PATIENCE_SECONDS)
    try:
        response: httpx.Response = yield replace(call, patience=min(call.patience, spare))
    except (httpx.RequestError, OSError) as error:
        endpoint.note_unreachable()
        kind = AskHumanError if _is_untrusted(error) else Unavailable
        cause = str(error).rstrip(".") or type(error).__name__
        if endpoint.socket and endpoint.mode == "remote":
            cause += ". Start `askhuman serve` on that data directory, or set ASKHUMAN_BASE_URL"
        raise kind(f"Cannot reach AskHuman at {endpoint}: {cause}.", code="unreachable") from error
    if not response.is_success:
        raise _refusal(session, response)
    session.warned_of_outage = False
    try:
        return model.model_validate_json(response.content)
    except ValidationError as error:
        raise AskHumanError(f"The reply from {endpoint} is not AskHuman's.") from error


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _refusal(session: Session, response: "httpx.Response") -> AskHumanError:
    status = response.status_code
    try:
        told = wire.Error.model_validate_json(response.content)
    except ValidationError:
        moved = f", to {response.headers['Location']}" if response.has_redirect_location else ""
        detail = f"{session.endpoint} gave {status} {response.reason_phrase}{moved}."
        told = wire.Error(detail=detail, code="http_error")
    if status == 401 and not session.endpoint.key:
        told.detail = "Set ASKHUMAN_API_KEY, or give api_key; `askhuman token` makes a key."
    if status not in (408, 429) and status < 500:
        return AskHumanError(told.detail, status_code=status, code=told.code)
    failure = Unavailable(told.detail, status_code=status, code=told.code)
    retry_after = response.headers.get("Retry-After", "")
    failure.retry_after = float(retry_after) if retry_after.isdecimal() else 0
    return failure
