"""The ways in which one person can be reached, by the names under which they can be muted."""

from functools import cache

from adapters import registry
from adapters.contacts import PHONE


def of_type(channel_type: str) -> str | None:
    """None for a channel that cannot reach one person.

    Types that write to the same chat account are one way. A text and a call are two.
    """
    adapter = registry.find(channel_type)
    if adapter is None or adapter.contact_kind is None:
        return None
    kind = adapter.contact_kind
    return channel_type if kind == PHONE else kind.name.removesuffix("_id")


@cache
def labels() -> dict[str, str]:
    """Every way that the installed adapters offer."""
    found: dict[str, list[str]] = {}
    for channel_type, adapter in registry.available().items():
        if way := of_type(channel_type):
            found.setdefault(way, []).append(adapter.label)
    # The shortest has no remark that tells one type from another.
    return {way: min(names, key=len) for way, names in sorted(found.items())}


def checked(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in labels()]:
        raise ValueError(
            f"{unknown[0][:80]!r} is not a way to reach a person; use {', '.join(labels())}"
        )
    return sorted(set(names))
