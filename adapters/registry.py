"""Finds adapters by their entry points. Each is imported when it is first needed."""

import logging
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import isabstract
from typing import Any

from adapters.base import Adapter, DeliveryError
from adapters.contacts import EMAIL, ContactKind
from adapters.replies import TakesReplies, TakesWebhooks

logger = logging.getLogger(__name__)

GROUP = "askhuman.adapters"

AdapterClass = type[Adapter[Any]]

_MUST_DEFINE: dict[type, tuple[str, ...]] = {
    Adapter: ("label", "description", "settings_model"),
    TakesReplies: ("source", "source_in_words"),
    TakesWebhooks: ("webhook_path",),
}


@cache
def installed() -> dict[str, EntryPoint]:
    """By channel type. No adapter is imported."""
    # Ours come first, and a plug-in cannot take the name of one: it would be given its secrets.
    found: dict[str, EntryPoint] = {}
    for entry in sorted(entry_points(group=GROUP), key=_is_from_outside):
        found.setdefault(entry.name, entry)
    return found


def _is_from_outside(entry: EntryPoint) -> bool:
    return not entry.module.startswith("adapters.")


@cache
def _load(channel_type: str) -> AdapterClass | str:
    """The class, or why it cannot be used."""
    try:
        loaded = installed()[channel_type].load()
    except (Exception, SystemExit) as error:
        logger.exception("The adapter for %s channels could not be loaded.", channel_type)
        return f"The adapter for {channel_type} could not be loaded: {error!r}."
    if not (isinstance(loaded, type) and issubclass(loaded, Adapter)):
        return f"The entry point for {channel_type} is not a subclass of Adapter."
    required = [names for base, names in _MUST_DEFINE.items() if issubclass(loaded, base)]
    lacking = [name for names in required for name in names if not hasattr(loaded, name)]
    if lacking or isabstract(loaded):
        names = ", ".join([*lacking, *sorted(loaded.__abstractmethods__)])
        return f"The adapter for {channel_type} does not define {names}."
    return loaded


def find(channel_type: str) -> AdapterClass | None:
    """None if the type is not installed, or its adapter is broken."""
    loaded = _load(channel_type) if channel_type in installed() else ""
    return None if isinstance(loaded, str) else loaded


def problem(channel_type: str) -> str:
    """Why no channel of this type can work, or nothing."""
    if channel_type not in installed():
        return f"No adapter for {channel_type} is installed."
    loaded = _load(channel_type)
    return loaded if isinstance(loaded, str) else ""


def adapter_class(channel_type: str) -> AdapterClass:
    """Raises DeliveryError where `find` gives None. A restart may yet mend that."""
    if found := find(channel_type):
        return found
    raise DeliveryError("The channel's adapter is missing or broken.", detail=problem(channel_type))


def available() -> dict[str, AdapterClass]:
    """Every adapter that loads, by channel type."""
    return {name: found for name in installed() if (found := find(name))}


@cache
def contact_kinds() -> dict[str, ContactKind]:
    """The addresses that a person may have besides their email address, by name."""
    kinds: dict[str, ContactKind] = {}
    for adapter in available().values():
        if (kind := adapter.contact_kind) and kind.is_typed and kind.name != EMAIL.name:
            kinds.setdefault(kind.name, kind)
    return kinds


def webhook_paths() -> set[str]:
    return {one.webhook_path for one in available().values() if issubclass(one, TakesWebhooks)}


def source_in_words(source: str) -> str:
    """Where a direct reply was given, such as "by SMS", even if its adapter has since gone."""
    for adapter in available().values():
        if issubclass(adapter, TakesReplies) and adapter.source == source:
            return adapter.source_in_words
    return f"through {source}"
