"""A person, as the configuration and the settings pages describe one."""

from functools import cache
from typing import Annotated, Any, Literal, Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    create_model,
    model_validator,
)

from adapters import registry
from adapters.contacts import ContactKind
from askhuman import wire
from inbox.services.accounts import ways
from inbox.services.accounts.hours import QuietHours

MAX_ADDRESS_LENGTH = 500
CHOICES = ("muted", "quiet_hours")


def _text(max_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, max_length=max_length)


def _email(value: str) -> str:
    try:
        validate_email(value.strip())
    except ValidationError:
        raise ValueError(f"{value!r} is not an email address") from None
    return value.strip().lower()


Email = Annotated[str, StringConstraints(max_length=254), AfterValidator(_email)]


def _address_type(kind: ContactKind) -> Any:
    return Annotated[
        str,
        _text(MAX_ADDRESS_LENGTH),
        wire.Storable,
        AfterValidator(lambda text: kind.clean(text) if text else ""),
        # Some providers' ids are numbers.
        BeforeValidator(lambda value: str(value) if type(value) is int else value),
    ]


@cache
def _addresses_model(kinds: tuple[ContactKind, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {kind.name: (_address_type(kind), "") for kind in kinds}
    return create_model("Addresses", __base__=wire.Input, **fields)


def _addresses() -> type[BaseModel]:
    return _addresses_model(tuple(registry.contact_kinds().values()))


def _describe_addresses(schema: dict[str, Any]) -> None:
    schema["properties"] |= _addresses().model_json_schema()["properties"]
    schema["additionalProperties"] = False


class PersonEntry(wire.Input):
    # Any other key is an address. Its kinds are known only once the adapters have been loaded.
    model_config = ConfigDict(extra="allow", json_schema_extra=_describe_addresses)

    email: Email
    name: Annotated[str, _text(200), wire.Storable] = ""
    role: Literal["admin", "responder", "member", "auditor"] | None = None
    enabled: bool | None = None
    muted: Annotated[list[str], AfterValidator(ways.checked)] = Field(
        [], description="The ways in which they want no notices. If left out, it stays as it is."
    )
    quiet_hours: QuietHours | None = Field(
        None, description="If left out, they stay as they are. Null removes them."
    )

    @property
    def choices(self) -> dict[str, Any]:
        """How they want to be reached, as it is stored, as far as it was given."""
        given = self.model_dump(include=self.model_fields_set & set(CHOICES))
        return {name: value or None for name, value in given.items()}

    @property
    def addresses(self) -> dict[str, str]:
        """Those that were given, by kind. An empty one is to be removed."""
        return self.model_extra or {}

    @model_validator(mode="after")
    def _clean_addresses(self) -> Self:
        if given := self.addresses:
            given.update(_addresses().model_validate(given).model_dump(exclude_unset=True))
        return self
