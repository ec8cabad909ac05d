"""A channel's settings: masked secrets, `env:` references, and the adapter that they make."""

import os
import re
from typing import Any

from pydantic import ValidationError

from adapters.base import Adapter, DeliveryError, Destination, Secret, Settings
from adapters.registry import adapter_class
from askhuman.text import MASK
from inbox.services.common.errors import Invalid, describe, place
from inbox.services.configuration.config_schema import BUILT_IN_TYPES, Channel

_ENV = "env:"


def model_of(channel_type: str) -> type[Settings]:
    if channel_type in BUILT_IN_TYPES:
        return Settings
    model: type[Settings] = adapter_class(channel_type).settings_model
    return model


def is_reference(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_ENV)


def masked(channel: Channel) -> dict[str, Any]:
    secrets = model_of(channel.type).marked(Secret)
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
    model = model_of(channel.type)
    before = saved.settings if saved and saved.type == channel.type else {}
    settings = {
        name: before.get(name, MASK) if value == MASK else value
        for name, value in channel.settings.items()
    }
    moved = _destination(model, settings) != _destination(model, before)
    for name, given in channel.settings.items():
        where = place([*within, name])
        if given == MASK and (moved or name not in before):
            raise Invalid(f"{where} must be given again, since the destination is new.")
        if is_reference(given) and not re.fullmatch(rf"{_ENV}[\w.-]+", given):
            raise Invalid(
                f"{where}: follow {_ENV} with a variable's name alone, as in {_ENV}TOKEN."
            )
        if is_reference(given) and not on_host and (moved or given != before.get(name)):
            raise Invalid(f"{where}: only `askhuman configure`, on the host, can set up {_ENV}.")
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
                raise Invalid(describe(problem, within)) from None


def adapter_for(channel: Channel) -> Adapter[Any]:
    """Raises DeliveryError if a variable is missing or wrong, which a restart may yet mend."""
    try:
        settings = {
            name: os.environ[value.removeprefix(_ENV)] if is_reference(value) else value
            for name, value in channel.settings.items()
        }
        return adapter_class(channel.type)(model_of(channel.type).model_validate(settings))
    except KeyError as missing:
        detail = f"The variable {missing.args[0]} is not set."
    except ValidationError as error:
        detail = describe(error.errors()[0])
    raise DeliveryError("The channel is not set up correctly.", detail=detail)
