"""What an adapter is given, what it gives back, and the one error that it raises."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from adapters.contacts import ContactKind
from askhuman import wire
from askhuman.text import MASK


class Secret:
    """Marks a setting that is masked when read: `Annotated[str, Secret]`."""


class Destination:
    """Marks a setting that says where secrets are sent. If it changes, they must be given again."""


class OwnAddress:
    """Marks the setting that gets the notices of steps that name no people."""


class TrustsLinks:
    """Marks a switch which says that whatever follows the channel's links checks who answers."""


class Advanced:
    """Marks a setting that few need, so that a form can fold it away."""


class Settings(BaseModel):
    """A channel's settings. Validation, masking and the settings form all come from this model."""

    model_config = ConfigDict(
        defer_build=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
    )

    @classmethod
    def marked(cls, mark: type) -> set[str]:
        """The settings that carry this mark, by the names that the configuration uses."""
        fields = cls.model_fields.items()
        return {info.alias or name for name, info in fields if mark in info.metadata}

    def value_marked(self, mark: type) -> Any:
        """The value of the one setting that carries this mark, if any does."""
        fields = type(self).model_fields.items()
        return next((getattr(self, name) for name, info in fields if mark in info.metadata), None)

    def without_secrets(self, text: str) -> str:
        """For what a provider said, since some quote the request back."""
        values = self.model_dump(by_alias=True)
        for secret in map(str, filter(None, map(values.get, self.marked(Secret)))):
            # A secret URL may be quoted in part.
            parts = re.findall(r"[^/?&=]{12,}", secret)
            text = re.sub("|".join(map(re.escape, [secret, *parts])), MASK, text)
        return text


MaxPerMinute = Annotated[
    int,
    Field(
        ge=0,
        title="Most notices a minute",
        description="For each agent and destination. The rest fold into a digest; 0 is no limit.",
    ),
    Advanced,
]


@dataclass(frozen=True)
class Contact:
    email: str
    name: str = ""
    addresses: dict[str, str] = field(default_factory=dict)  # by the name of their kind


@dataclass(frozen=True)
class Notice:
    """One message about one request."""

    id: str  # the same on every attempt
    request: wire.Request  # holds only what a channel may show
    reply_url: str | None  # None in embedded mode, which serves no page
    to: Contact | None = None  # None sends to the channel's own destination
    link_only: bool = False  # the request's content was left out
    needs_passkey: bool = False  # so no reply to the message can approve
    masked: bool = False  # secret values were taken out of it
    may_allow: bool = False  # an approver may also allow this exact call for an hour
    reminder_of: str | None = None  # the id of the notice that this one repeats
    code: str = ""  # names the request in a reply, where messages have no threads
    status_url: str = ""  # where the provider may report what became of the message


@dataclass(frozen=True)
class Note:
    """A message in our own words that takes no answer: a sign-in link, a digest or a test."""

    id: str
    type: str
    subject: str
    text: str
    url: str | None = None
    url_label: str = "Open the inbox"
    to: Contact | None = None
    status_url: str = ""

    @property
    def plain_text(self) -> str:
        link = self.url and f"{self.url_label}: {self.url}"
        return "\n\n".join(filter(None, (self.subject, self.text, link)))


@dataclass(frozen=True)
class Receipt:
    """The provider accepted a message."""

    # Nothing was cut, masked or withheld, so a reply to this message may approve.
    showed_everything: bool = False
    reference: dict[str, Any] = field(default_factory=dict)  # finds the message, to rewrite it
    message_key: str | None = None  # what a direct reply to the message will carry


class SetupStep(NamedTuple):
    """Something to do on the provider's side."""

    title: str
    text: str  # to paste there


class DeliveryError(Exception):
    """A message was not accepted.

    Agents see `summary`, so it is in our own words. `detail` is for operators and may quote the
    provider. Neither holds a secret or a reply link.
    """

    def __init__(
        self,
        summary: str,
        *,
        detail: str = "",
        permanent: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(summary)
        self.summary = summary
        self.detail = detail
        self.permanent = permanent
        self.retry_after = retry_after


SettingsT = TypeVar("SettingsT", bound=Settings)


class Adapter(ABC, Generic[SettingsT]):
    """Sends through one configured channel. Several threads may use it at once.

    Each call returns within a bounded time, or raises DeliveryError.
    """

    label: ClassVar[str]
    description: ClassVar[str]  # one sentence for whoever is choosing a type
    settings_model: type[SettingsT]
    contact_kind: ClassVar[ContactKind | None] = None  # None if it cannot reach one person
    rewrites: ClassVar[bool] = False  # it implements `rewrite`
    command_name: ClassVar[str] = ""  # for `askhuman configure --channel`, if not its type
    read_by_people: ClassVar[bool] = True  # and not by a program
    last_resort: ClassVar[bool] = False  # for sign-in links, since it may fail to deliver them
    carries_links: ClassVar[bool] = True  # if not, it is never sent a sign-in or personal link
    uses_codes = False  # messages have no threads, so a reply starts with the notice's `code`
    max_in_flight = 4  # calls at once, from each process

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        """`webhook_url` is empty until the channel has a name, or if it takes no webhooks."""
        return []

    @abstractmethod
    def send(self, notice: Notice) -> Receipt: ...

    @abstractmethod
    def send_note(self, note: Note) -> Receipt | None: ...

    def rewrite(self, notice: Notice, reference: dict[str, Any]) -> None:
        """Make an earlier message show how its request ended."""
        raise NotImplementedError

    def address(self, to: Contact | None) -> str:
        """Where a message goes: to the person, or else to the channel's own destination."""
        if to and self.contact_kind:
            found = to.addresses.get(self.contact_kind.name)
        else:
            found = self.settings.value_marked(OwnAddress)
        if not found:
            raise DeliveryError(
                "The channel has no destination of its own, and nobody was named.", permanent=True
            )
        return found
