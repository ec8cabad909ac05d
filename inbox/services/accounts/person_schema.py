"""A person, as the configuration and the settings pages describe one."""

from typing import Annotated, Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import (
    AfterValidator,
    BeforeValidator,
    StringConstraints,
)

from adapters import phones, user_ids
from askhuman import wire


def _text(max_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, max_length=max_length)


def _email(value: str) -> str:
    try:
        validate_email(value.strip())
    except ValidationError:
        raise ValueError(f"{value!r} is not an email address") from None
    return value.strip().lower()


CHAT_ID = r"^[\w-]{0,64}$"
Email = Annotated[str, StringConstraints(max_length=254), AfterValidator(_email)]
ChatId = Annotated[
    str,
    StringConstraints(pattern=CHAT_ID),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]


class PersonEntry(wire.Input):
    email: Email
    name: Annotated[str, _text(200), wire.Storable] = ""
    role: Literal["admin", "responder", "auditor"] | None = None
    enabled: bool | None = None
    phone: Annotated[str, _text(40), AfterValidator(phones.e164)] = ""
    slack_id: Annotated[ChatId, AfterValidator(user_ids.slack)] = ""
    telegram_id: Annotated[ChatId, AfterValidator(user_ids.telegram)] = ""
