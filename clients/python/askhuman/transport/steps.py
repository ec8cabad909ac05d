"""The protocol is written once, as generators that yield these effects and do no I/O themselves.

`Session.run` performs them by blocking, and `Session.run_async` by awaiting.
"""

import json
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from askhuman.errors import AskHumanError
from askhuman.tracing import Trace

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Call:
    """One HTTP exchange. It gives the response, or raises httpx's error."""

    method: str
    path: str
    body: Any = None  # sent as JSON
    query: Mapping[str, Any] = field(default_factory=dict)
    key: str | None = None  # the Idempotency-Key
    trace: Trace | None = None
    parks_for: float = 0  # how long the server may hold the call
    patience: float = 30  # how much longer than that the line may stay silent
    file: tuple[str, bytes] | None = None


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: float


@dataclass(frozen=True, slots=True)
class Blocking:
    """Work that must stay off an event loop."""

    work: Callable[[], Any]


@dataclass(frozen=True, slots=True)
class Hook:
    """A user's function, which may be async."""

    function: Callable[[], Any]


Effect = Call | Pause | Blocking | Hook
Steps = Generator[Effect, Any, T]


def to_json(value: Any) -> bytes:
    try:
        text = json.dumps(
            value,
            allow_nan=False,
            ensure_ascii=False,
            separators=(",", ":"),
            default=to_jsonable_python,
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise AskHumanError(f"This cannot be sent as JSON: {error}.") from None
    return text.encode(errors="backslashreplace")  # half of a surrogate pair, as JSON escapes it
