"""Why a service said no. Each entry point turns these into its own kind of reply."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError
from pydantic import BaseModel, ValidationError

from askhuman import wire
from inbox.services.common import outages

ModelT = TypeVar("ModelT", bound=BaseModel)
DATABASE_FAILURES = (OperationalError, InterfaceError)


class Refusal(Exception):
    """`detail` is one sentence that is safe to show to whoever made the call."""

    status: int
    code: str
    retry_after: int | None = None

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        # It may quote the caller's input, whatever that held.
        self.detail = wire.storable(detail.encode(errors="replace").decode())
        self.code = code or self.code
        super().__init__(self.detail)


class Unauthorized(Refusal):
    status, code = 401, "unauthorized"
    challenge = "Bearer"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class TooSlow(Refusal):
    status, code = 408, "timeout"


class Conflict(Refusal):
    status, code = 409, "conflict"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class Invalid(Refusal):
    status, code = 422, "invalid"


class TooMany(Refusal):
    status, code = 429, "rate_limited"

    def __init__(self, detail: str, *, retry_after: int, code: str | None = None) -> None:
        super().__init__(detail, code=code)
        self.retry_after = retry_after


class Unavailable(Refusal):
    status, code, retry_after = 503, "unavailable", 1


class DatabaseAway(Unavailable):
    """What a caller is told after one of the `DATABASE_FAILURES`. Make it while handling that."""

    def __init__(self) -> None:
        super().__init__(f"{outages.report(sys.exception())}; try again shortly.")


def place(path: Sequence[str | int]) -> str:
    """A path into JSON as people write it: `routes.ops.steps[0]`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in path)
    return "".join(parts).removeprefix(".")


def describe(problem: Mapping[str, Any], within: Sequence[str | int] = ()) -> str:
    """One of pydantic's errors as a sentence that names the field."""
    where = place([*within, *problem["loc"]])
    message: str = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return f"{where} is required."
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a known field."
    if problem["type"] in ("model_type", "dict_type", "model_attributes_type"):
        return f"{where or 'The body'} must be a JSON object."
    return f"{where}: {message}." if where else f"{message}."


def validated(model: type[ModelT], value: object, within: Sequence[str | int] = ()) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise Invalid(describe(error.errors()[0], within)) from None
