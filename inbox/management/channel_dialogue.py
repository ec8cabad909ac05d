"""Sets up one channel by asking for its settings in a terminal."""

import re
from typing import Any

from django.core.management import CommandError

from adapters import registry
from adapters.base import Advanced
from askhuman import forms
from askhuman.text import MASK, visible
from inbox.management import base
from inbox.management.prompts import ask, confirm
from inbox.services.accounts import people
from inbox.services.changing import changes
from inbox.services.configuration import channel_settings, config
from inbox.services.configuration.config_schema import IDENTIFIER, IDENTIFIER_ADVICE, Channel
from inbox.services.delivery import channel_fields, channels
from inbox.services.schemas.errors import InvalidField

# By the names that the command takes. An adapter's own choice of name wins over another's type.
_TYPES = {name: name for name in registry.available()} | {
    adapter.command_name: name
    for name, adapter in registry.available().items()
    if adapter.command_name
}
TYPE_NAMES = sorted(_TYPES)


def type_named(name: str) -> str:
    return _TYPES[name]


def choose_type() -> str:
    if existing := config.current().channels:
        print("Set up already: " + ", ".join(f"{one.id} ({one.type})" for one in existing) + "\n")
    adapters = registry.available()
    by_label = sorted(adapters, key=lambda name: adapters[name].label)
    numbered = {str(number): name for number, name in enumerate(by_label, 1)}
    for number, name in numbered.items():
        print(f"{number:>3}. {adapters[name].label}: {adapters[name].description}")
    while True:
        typed = ask("\nWhich kind of channel").lower()
        if chosen := numbered.get(typed) or _TYPES.get(typed):
            return chosen
        print(f"Type a number from 1 to {len(numbered)}.")


def set_up(channel_type: str) -> Channel:
    adapter = registry.adapter_class(channel_type)
    print(f"{adapter.label}. {adapter.description}\n")
    channel_id, saved = _choose_name(channel_type)
    for step in channel_fields.setup_steps(channel_type, channel_id):
        print(f"\n{step.title}:\n{step.text}")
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
        faulty = [one for one in fields if refusal.path[:1] == (one.name,)]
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
        if not channel_fields.matters(channel_type, field, settings):
            continue
        print(f"\n{field.description}".rstrip(" "), end="\n" if field.description else "")
        choices = "/".join(label for _, label in field.choices)
        note = choices or ("optional" if channel_fields.is_optional(channel_type, field) else "")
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


def _save(
    channel: dict[str, Any], saved: Channel | None, *, default: bool, confirmed: bool = False
) -> InvalidField | None:
    """Gives what is wrong with the settings, if they are refused, with its path inside them."""
    actor = base.os_actor()
    try:
        with (
            changes.applying(actor, confirmed=confirmed),
            config.editing(actor=actor, on_host=True) as draft,
        ):
            if config.current().channel(channel["id"]) != saved:
                raise config.Changed
            channel_fields.put(draft, channel, replace=True, default=default)
    except changes.NeedsConfirmation as needed:
        print("", *map(visible, needed.effects), sep="\n")
        if not confirm("Save it?", default=False):
            raise CommandError("Nothing was saved.") from None
        return _save(channel, saved, default=default, confirmed=True)
    except InvalidField as error:
        match error.path:
            case ("channels", _, "settings", *inside):
                return InvalidField(inside, error.problem)
        raise
    return None


def offer_test(channel: Channel) -> None:
    """Raises a Refusal if the test fails."""
    if not confirm("Send a test now?", default=True):
        return
    person = None
    if not channel_settings.has_destination(channel):
        person = people.find(ask("The email address of the person to send it to"))
    channels.send_test(channel, person)
    print("The test was sent. Check that it arrived.")
