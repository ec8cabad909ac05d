"""The kinds of address by which adapters reach one person, and those that providers share."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# A person's other keys, in the configuration and on their settings page.
_TAKEN = ("name", "role", "enabled", "teams", "invite", "version", "do", "muted", "quiet_hours")


@dataclass(frozen=True)
class ContactKind:
    name: str  # the key in a person's configuration; adapters that give the same name share it
    label: str  # as it reads inside a sentence
    help: str
    # Gives typed text in the one form that is stored, or raises ValueError with the reason.
    clean: Callable[[str], str]
    is_typed: bool = True  # and not given by a browser

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or self.name in _TAKEN:
            raise ValueError(f"{self.name!r} cannot be the name of a kind of address")


def e164(text: str) -> str:
    """A phone number as people type it, in the one form that providers use."""
    import phonenumbers  # slow to load

    try:
        # Mexico has dropped the 1 before mobile numbers, but WhatsApp still shows it.
        number = phonenumbers.parse(re.sub(r"^\+52[ (-]*1(?=(\D*\d){10}$)", "+52", text))
    except phonenumbers.NumberParseException:
        number = None
    if number is None or not phonenumbers.is_possible_number(number):
        raise ValueError(
            f"{text[:80]!r} is not a phone number with a country code, like +12025550101"
        )
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)


EMAIL = ContactKind("email", "email address", "The one that they sign in with.", str.lower)
PHONE = ContactKind("phone", "phone number", "For text messages, with its country code.", e164)
