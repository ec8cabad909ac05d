"""W3C Trace Context: https://www.w3.org/TR/trace-context/."""

import re
from collections.abc import Mapping
from typing import Any

Trace = dict[str, str]  # `traceparent`, and perhaps `tracestate`, ready to send as headers

NAMES = ("traceparent", "tracestate")
_PARENT = re.compile(
    r"(?!ff)(?P<version>[0-9a-f]{2})"
    r"-(?P<ids>(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16})"
    r"-(?P<flags>[0-9a-f]{2})(?P<rest>-[^,]*)?"
)
_MEMBER = re.compile(r"[a-z0-9][a-z0-9_*/@-]{0,255}=(?!.*=)[ -~]{1,256}")
_KNOWN_FLAGS = 0b11  # sampled, and random
_MOST_MEMBERS = 32
_MOST_STATE_CHARACTERS = 512
_LONG_MEMBER_CHARACTERS = 128


def read(*carriers: Mapping[str, Any] | None) -> Trace | None:
    """The context in the first of these that holds a valid one. A bad one is ignored."""
    for carrier in filter(None, carriers):
        if parent := _parent(carrier.get("traceparent")):
            state = _state(carrier.get("tracestate"))
            return {"traceparent": parent} | ({"tracestate": state} if state else {})
    return None


def from_headers(headers: list[tuple[bytes, bytes]]) -> Trace | None:
    """From ASGI's headers. One that is repeated counts as a list, which only `tracestate` is."""
    joined = {
        name: b",".join(value for key, value in headers if key == name.encode()).decode("latin-1")
        for name in NAMES
    }
    return read(joined)


def _parent(given: object) -> str | None:
    found = _PARENT.fullmatch(given.strip(" \t")) if isinstance(given, str) else None
    if found is None:
        return None
    if found["version"] == "00":
        return None if found["rest"] else found[0]
    # Of a later version, only what this one defines is passed on.
    return f"00-{found['ids']}-{int(found['flags'], 16) & _KNOWN_FLAGS:02x}"


def _state(given: object) -> str:
    if not isinstance(given, str):
        return ""
    members = [member for part in given.split(",") if (member := part.strip(" \t"))]
    if len(members) > _MOST_MEMBERS or not all(map(_MEMBER.fullmatch, members)):
        return ""
    while len(",".join(members)) > _MOST_STATE_CHARACTERS:
        long = [member for member in members if len(member) > _LONG_MEMBER_CHARACTERS]
        members.remove((long or members)[-1])
    return ",".join(members)
