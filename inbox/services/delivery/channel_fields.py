"""A channel's settings as fields to fill in, on the settings page or in a terminal."""

import re
from dataclasses import replace
from importlib.resources import files
from typing import Any

from adapters.base import Secret
from adapters.registry import adapter_class
from askhuman import forms
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import BUILT_IN_TYPES
from inbox.services.delivery import channels


def label_of(channel_type: str) -> str:
    if channel_type in BUILT_IN_TYPES:
        return channel_type.capitalize()
    return adapter_class(channel_type).label


def free_id(channel_type: str) -> str:
    """A name to suggest for a new channel."""
    stem, taken = channel_type.partition("_")[0], {one.id for one in config.current().channels}
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)


def fields_of(channel_type: str) -> list[forms.Field]:
    if channel_type in BUILT_IN_TYPES:
        return []
    return forms.read(channel_settings.model_of(channel_type).model_json_schema()).children


def is_secret(channel_type: str, field: forms.Field) -> bool:
    return field.name in channel_settings.model_of(channel_type).marked(Secret)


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


def put(draft: dict[str, Any], channel: dict[str, Any], *, replace: bool, default: bool) -> str:
    """Put a channel into a configuration that is being edited. Gives the place of its settings."""
    ids = [one["id"] for one in draft["channels"]]
    index = ids.index(channel["id"]) if replace and channel["id"] in ids else len(ids)
    draft["channels"][index : index + 1] = [channel]
    if default != (channel["id"] in draft["default_channels"]):
        (list.append if default else list.remove)(draft["default_channels"], channel["id"])
    return f"channels[{index}].settings"


def vendor_step(channel_type: str, channel_id: str | None) -> tuple[str, str] | None:
    """What must be done on the provider's side, and the text to paste there."""
    if channel_type == "slack_socket":
        manifest = files("adapters").joinpath("slack/manifest.json").read_text()
        return "Create a Slack app from this manifest, at api.slack.com/apps", manifest
    if channel_type in ("sms", "whatsapp") and channel_id:
        step = "For replies by text, set this as the number's incoming-message webhook in Twilio"
        return step, channels.texting_url(channel_id)
    return None
