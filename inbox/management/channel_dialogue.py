"""Sets up one channel by asking for its settings in a terminal."""

import re
from typing import Any

from adapters.base import Advanced
from adapters.registry import ADAPTERS, adapter_class
from askhuman import forms
from askhuman.text import MASK
from inbox.management import base
from inbox.management.prompts import ask, confirm
from inbox.services.accounts import people
from inbox.services.common.errors import Invalid
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import IDENTIFIER, IDENTIFIER_ADVICE, Channel
from inbox.services.delivery import channel_fields, channels

# What people mean by these names is the kind that takes direct replies.
_MEANT = {"slack": "slack_socket", "telegram": "telegram_polling"}
_LINKS_ONLY = {"slack_webhook": "slack", "telegram_links": "telegram"}
TYPE_NAMES = sorted({*ADAPTERS, *_MEANT, *_LINKS_ONLY})


def type_named(name: str) -> str:
    return _MEANT.get(name) or _LINKS_ONLY.get(name, name)


def choose_type() -> str:
    if existing := config.current().channels:
        print("Set up already: " + ", ".join(f"{one.id} ({one.type})" for one in existing) + "\n")
    numbered = {str(number): one for number, one in enumerate(ADAPTERS, 1)}
    for number, one in numbered.items():
        print(f"{number:>3}. {adapter_class(one).label}: {adapter_class(one).description}")
    while True:
        typed = ask("\nWhich kind of channel").lower()
        if (chosen := numbered.get(typed) or type_named(typed)) in ADAPTERS:
            return chosen
        print(f"Type a number from 1 to {len(numbered)}.")


def set_up(channel_type: str) -> Channel:
    print(f"{adapter_class(channel_type).label}. {adapter_class(channel_type).description}\n")
    channel_id, saved = _choose_name(channel_type)
    if step := channel_fields.vendor_step(channel_type, channel_id):
        print(f"\n{step[0]}:\n{step[1]}")
    settings = channel_settings.masked(saved) if saved and saved.type == channel_type else {}
    fields = channel_fields.fields_of(channel_type)
    advanced = channel_settings.model_of(channel_type).marked(Advanced)
    print("\nEnter keeps what is in brackets, - clears it, and env:NAME reads a variable.")
    _fill(channel_type, settings, [one for one in fields if one.name not in advanced])
    if advanced and confirm("\nChange the advanced settings?", default=False):
        _fill(channel_type, settings, [one for one in fields if one.name in advanced])
    was_default = saved is None or channel_id in config.current().default_channels
    default = confirm("Use it for requests that name no recipient?", default=was_default)
    enabled = saved is None or saved.enabled or confirm("Switch it on?", default=True)
    channel = {"id": channel_id, "type": channel_type, "enabled": enabled, "settings": settings}
    while refusal := _save(channel, saved, default=default):
        print(f"\n{refusal}")
        faulty = [one for one in fields if re.match(rf"{one.name}\b", refusal)]
        _fill(channel_type, settings, faulty or fields)
    print(f"Saved the channel {channel_id}.")
    stored = config.current().channel(channel_id)
    assert stored
    return stored


def _choose_name(channel_type: str) -> tuple[str, Channel | None]:
    while True:
        name = ask("A name for the channel", channel_fields.free_id(channel_type))
        saved = config.current().channel(name)
        if not re.fullmatch(IDENTIFIER, name):
            print(IDENTIFIER_ADVICE)
        elif not saved or confirm(f"{name} exists ({saved.type}). Change it?", default=False):
            return name, saved


def _fill(channel_type: str, settings: dict[str, Any], fields: list[forms.Field]) -> None:
    for field in fields:
        print(f"\n{field.description}".rstrip(" "), end="\n" if field.description else "")
        choices = "/".join(label for _, label in field.choices)
        note = choices or ("" if field.required else "optional")
        question = f"{field.label} ({note})" if note else field.label
        secret = channel_fields.is_secret(channel_type, field)
        while True:
            shown = channel_fields.text_of(field, settings)
            # A secret that was typed and refused is not shown again.
            kept = MASK if secret and shown else shown
            typed = ask(question, kept, secret=secret)
            try:
                channel_fields.fill(settings, field, {kept: shown, "-": ""}.get(typed, typed))
                break
            except forms.Unreadable as error:
                print(error)


def _save(channel: dict[str, Any], saved: Channel | None, *, default: bool) -> str | None:
    """Gives what is wrong with the settings, if they are refused."""
    place = ""
    try:
        with config.editing(actor=base.os_actor(), on_host=True) as draft:
            if config.current().channel(channel["id"]) != saved:
                raise config.Changed
            place = channel_fields.put(draft, channel, replace=True, default=default)
    except Invalid as error:
        if not error.detail.startswith(place):
            raise
        return error.detail.removeprefix(place).lstrip(".: ")
    return None


def offer_test(channel: Channel) -> None:
    """Raises a Refusal if the test fails."""
    if not confirm("Send a test now?", default=True):
        return
    person = None
    if not channels.has_destination(channel):
        person = people.find(ask("The email address of the person to send it to"))
    channels.send_test(channel, person)
    print("The test was sent. Check that it arrived.")
