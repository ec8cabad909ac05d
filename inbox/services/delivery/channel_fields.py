"""A channel's settings as fields to fill in, on the settings page or in a terminal."""

import re
from dataclasses import replace
from typing import Any

from adapters import registry
from adapters.base import Secret, SetupStep
from adapters.replies import OnlyWith, TakesWebhooks
from askhuman import forms
from inbox.services.configuration import channel_settings, config
from inbox.services.delivery import channels


def label_of(channel_type: str) -> str:
    adapter = registry.find(channel_type)
    return adapter.label if adapter else channel_type.capitalize()


def free_id(channel_type: str) -> str:
    """A name to suggest for a new channel."""
    stem, taken = channel_type.partition("_")[0], {one.id for one in config.current().channels}
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def fields_of(channel_type: str) -> list[forms.Field]:
    if registry.find(channel_type) is None:
        return []
    return forms.read(channel_settings.model_of(channel_type).model_json_schema()).children


def is_secret(channel_type: str, field: forms.Field) -> bool:
    return field.name in channel_settings.model_of(channel_type).marked(Secret)


def condition_of(channel_type: str, field: forms.Field) -> OnlyWith | None:
    """What another setting must be for this one to matter."""
    for name, info in channel_settings.model_of(channel_type).model_fields.items():
        if field.name == (info.alias or name):
            return next((mark for mark in info.metadata if isinstance(mark, OnlyWith)), None)
    return None


def is_optional(channel_type: str, field: forms.Field) -> bool:
    condition = condition_of(channel_type, field)
    return not (field.required or (condition and condition.required))


def matters(channel_type: str, field: forms.Field, settings: dict[str, Any]) -> bool:
    """One that has a value always does, so that it can be seen and cleared."""
    if field.name in settings or not (condition := condition_of(channel_type, field)):
        return True
    other = next(one for one in fields_of(channel_type) if one.name == condition.name)
    value = text_of(other, settings)
    return channel_settings.is_reference(value) or condition.holds_for(value)


def example_of(field: forms.Field) -> str:
    return str(next(iter(field.schema.get("examples", ())), ""))


def text_of(field: forms.Field, settings: dict[str, Any]) -> str:
    value = settings.get(field.name, field.default)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return forms.text_of(field, value)


def fill(settings: dict[str, Any], field: forms.Field, typed: str) -> None:
    """Put what was typed into the settings. Raises `forms.Unreadable`.

    A field that was left as shown keeps its exact value, so that its destination has not changed.
    """
    typed = typed.strip()
    if typed and typed == text_of(field, settings):
        return
    if channel_settings.is_reference(typed):
        value: Any = typed
    elif field.item and typed:
        item = replace(field.item, required=True)
        value = [forms.parse(item, part) for part in re.findall(r"[^\s,;]+", typed)]
    else:
        value = forms.parse(field, typed)
    if value is forms.ABSENT:
        settings.pop(field.name, None)
    else:
        settings[field.name] = value


def put(draft: dict[str, Any], channel: dict[str, Any], *, replace: bool, default: bool) -> None:
    """Put a channel into a configuration that is being edited."""
    ids = [one["id"] for one in draft["channels"]]
    index = ids.index(channel["id"]) if replace and channel["id"] in ids else len(ids)
    draft["channels"][index : index + 1] = [channel]
    defaults = draft["default_channels"]
    if default and channel["id"] not in defaults:
        defaults.append(channel["id"])
    elif not default and channel["id"] in defaults:
        defaults.remove(channel["id"])


def setup_steps(channel_type: str, channel_id: str | None) -> list[SetupStep]:
    """What must be done on the provider's side."""
    if (adapter := registry.find(channel_type)) is None:
        return []
    if channel_id and issubclass(adapter, TakesWebhooks):
        return adapter.setup_steps(channels.webhook_url(adapter.webhook_path, channel_id))
    return adapter.setup_steps("")
