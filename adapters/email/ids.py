"""Message-IDs. Each holds its delivery's random id, which only the mail's reader is told."""

import re

MARK = "askhuman."
_OURS = re.compile(r"<askhuman\.([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})[.@]")


def message_id(delivery_id: str, domain: str) -> str:
    return f"<{MARK}{delivery_id}@{domain}>"


def thread_id(delivery_id: str, domain: str) -> str:
    """For References, which replies carry on even where a relay has replaced the Message-ID."""
    return f"<{MARK}{delivery_id}.thread@{domain}>"


def last_in(text: str) -> str | None:
    """The id of the latest delivery that these headers name."""
    found: list[str] = _OURS.findall(text)
    return found[-1] if found else None
