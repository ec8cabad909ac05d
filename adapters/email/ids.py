"""Message-IDs. Each holds its delivery's random id, which only the mail's reader is told."""

import re

_OURS = re.compile(r"<askhuman\.([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[.@]")


def message_id(delivery_id: str, domain: str) -> str:
    return f"<askhuman.{delivery_id}@{domain}>"


def thread_id(delivery_id: str, domain: str) -> str:
    """For References, which replies carry on even where a relay has replaced the Message-ID."""
    return f"<askhuman.{delivery_id}.thread@{domain}>"


def all_in(text: str) -> list[str]:
    return _OURS.findall(text)


def last_in(text: str) -> str | None:
    """The id of the latest delivery that these headers name."""
    found = all_in(text)
    return found[-1] if found else None
