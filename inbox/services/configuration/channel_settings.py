"""A channel's settings: masked secrets, `env:` references, and the adapter that they make."""

import logging
import os
import re
from typing import Any

from pydantic import ValidationError

from adapters import registry
from adapters.base import (
    Adapter,
    DeliveryError,
    Destination,
    OwnAddress,
    Secret,
    Settings,
    TrustsLinks,
)
from adapters.contacts import ContactKind
from adapters.replies import AllowedSenders, Listens, TurnsRepliesOn
from askhuman.text import MASK
from inbox.services.common.errors import describe
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel
from inbox.services.schemas.errors import InvalidField

logger = logging.getLogger(__name__)

_ENV = "env:"
_PROBLEMS = {"missing": "This is required.", "extra_forbidden": "This is not a known field."}
_NOT_SET_UP = "The channel is not set up correctly."


def model_of(channel_type: str) -> type[Settings]:
    adapter = _adapter_class(channel_type)
    return adapter.settings_model if adapter else Settings


def _adapter_class(channel_type: str) -> registry.AdapterClass | None:
    return None if channel_type in BUILT_IN_TYPES else registry.find(channel_type)


def why_broken(channel: Channel) -> str:
    """Why the channel's type cannot be used on this host, or nothing."""
    return "" if channel.type in BUILT_IN_TYPES else registry.problem(channel.type)


def is_usable(channel: Channel) -> bool:
    """Whether it sends messages: it is switched on, and its adapter is installed and loads."""
    return channel.enabled and _adapter_class(channel.type) is not None


def contact_kind(channel: Channel) -> ContactKind | None:
    """The kind of address by which it reaches one person, if it can."""
    adapter = _adapter_class(channel.type)
    return adapter.contact_kind if adapter else None


def has_destination(channel: Channel) -> bool:
    """Whether it has somewhere to send the notices of a step that names no people."""
    if (adapter := _adapter_class(channel.type)) is None:
        return False
    own_address = adapter.settings_model.marked(OwnAddress)
    return adapter.contact_kind is None or any(map(channel.settings.get, own_address))


def own_place(channel: Channel) -> tuple[str, dict[str, Any]]:
    """Where its shared messages go. Another token or mail server leaves that the same."""
    model = model_of(channel.type)
    if names := model.marked(OwnAddress):
        return channel.type, {name: channel.settings.get(name) for name in names}
    return channel.type, _destination(model, channel.settings)


def rewrites(channel: Channel) -> bool:
    """Whether it changes its messages to show how their requests ended."""
    adapter = _adapter_class(channel.type)
    return adapter is not None and adapter.rewrites


def listens(channel: Channel) -> bool:
    """Whether it takes replies with no open port."""
    adapter = _adapter_class(channel.type)
    if adapter is None or not issubclass(adapter, Listens):
        return False
    return all(map(channel.settings.get, model_of(channel.type).marked(TurnsRepliesOn)))


def is_read_by_people(channel: Channel) -> bool:
    adapter = _adapter_class(channel.type)
    return adapter is not None and adapter.read_by_people


def is_last_resort(channel: Channel) -> bool:
    """Whether a sign-in link should go by another channel, if one reaches the person."""
    adapter = _adapter_class(channel.type)
    return adapter is not None and adapter.last_resort


def trusts_links(channel: Channel) -> bool:
    """Whether whatever follows its links checks who answers."""
    return any(
        channel.settings.get(name) is True for name in model_of(channel.type).marked(TrustsLinks)
    )


def empty_sender_list(channel: Channel) -> str | None:
    """The name of its setting for who may reply, if it has one that lists nobody."""
    names = model_of(channel.type).marked(AllowedSenders)
    return next((name for name in names if not channel.settings.get(name)), None)


def is_reference(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_ENV)


def masked(channel: Channel) -> dict[str, Any]:
    # Without its adapter, nothing says which of a channel's settings are secret.
    secrets = (
        set(channel.settings) if why_broken(channel) else model_of(channel.type).marked(Secret)
    )
    return {
        name: MASK if name in secrets and value and not is_reference(value) else value
        for name, value in channel.settings.items()
    }


def accepted(
    channel: Channel, saved: Channel | None, *, on_host: bool, within: tuple[str | int, ...]
) -> dict[str, Any]:
    """The settings to store, with masked secrets restored from the saved channel.

    A secret or a variable is kept only while it goes where it went before. Otherwise an admin
    who cannot read it could have it sent to a server of their own.
    """
    if problem := why_broken(channel):
        known = ", ".join(sorted([*registry.available(), *BUILT_IN_TYPES]))
        raise InvalidField([*within[:-1], "type"], f"{problem} Use one of {known}.")
    model = model_of(channel.type)
    before = saved.settings if saved and saved.type == channel.type else {}
    settings = {
        name: before.get(name, MASK) if value == MASK else value
        for name, value in channel.settings.items()
    }
    moved = _destination(model, settings) != _destination(model, before)
    for name, given in channel.settings.items():
        path = [*within, name]
        if given == MASK and (moved or name not in before):
            raise InvalidField(path, "This must be given again, since the destination is new.")
        if is_reference(given) and not re.fullmatch(rf"{_ENV}[\w.-]+", given):
            raise InvalidField(path, f"Follow {_ENV} with a variable's name alone: {_ENV}TOKEN.")
        if is_reference(given) and not on_host and (moved or given != before.get(name)):
            raise InvalidField(path, f"Only `askhuman configure`, on the host, can set up {_ENV}.")
    _check(model, settings, within)
    return settings


def _destination(model: type[Settings], settings: dict[str, Any]) -> dict[str, Any]:
    defaults = {info.alias or name: info.default for name, info in model.model_fields.items()}
    return {name: settings.get(name, defaults[name]) for name in model.marked(Destination)}


def _check(model: type[Settings], settings: dict[str, Any], within: tuple[str | int, ...]) -> None:
    try:
        model.model_validate(settings)
    except ValidationError as error:
        for problem in error.errors():
            # A variable is read only when the channel is used, perhaps on another host.
            deferred = problem["loc"] and is_reference(settings.get(str(problem["loc"][0])))
            if not deferred or problem["type"] == "extra_forbidden":
                words = _PROBLEMS.get(problem["type"]) or describe({**problem, "loc": ()})
                raise InvalidField([*within, *problem["loc"]], words) from None


def adapter_for(channel: Channel) -> Adapter[Any]:
    """Raises DeliveryError if a variable is missing or wrong, which a restart may yet mend."""
    adapter = registry.adapter_class(channel.type)
    settings = {name: _resolved(value) for name, value in channel.settings.items()}
    try:
        return adapter(adapter.settings_model.model_validate(settings))
    except ValidationError as error:
        detail = describe(error.errors()[0])
    except Exception as error:
        logger.exception("The adapter of the channel %s could not start.", channel.id)
        detail = type(error).__name__
    raise DeliveryError(_NOT_SET_UP, detail=detail)


def _resolved(value: Any) -> Any:
    if not is_reference(value):
        return value
    if (variable := value.removeprefix(_ENV)) not in os.environ:
        raise DeliveryError(_NOT_SET_UP, detail=f"The variable {variable} is not set.")
    return os.environ[variable]
