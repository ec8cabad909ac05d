"""Direct replies: what an adapter hands in, and what it may ask of the service."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, Protocol, TypeVar

from pydantic import BeforeValidator

from adapters.base import DeliveryError


class AllowedSenders:
    """Marks the setting that lists who may reply, besides the people whom a request names."""


class TurnsRepliesOn:
    """Marks a setting without which the channel takes no replies."""


class OnlyWith:
    """Marks a setting that matters only while another has one of these values, or else any."""

    def __init__(self, name: str, *values: str, required: bool = False) -> None:
        """`required` only labels the field. The settings model must check it."""
        self.name, self.values, self.required = name, values, required

    def holds_for(self, value: str) -> bool:
        return value in self.values if self.values else bool(value)


def as_list(value: Any) -> Any:
    """A variable or a form gives the ids as one line."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


UserId = TypeVar("UserId")
UserIds = Annotated[list[UserId], BeforeValidator(as_list), AllowedSenders]


@dataclass(frozen=True)
class Incoming:
    """A press of a button, or a typed reply, and who the provider says that it is from."""

    id: str  # the same when the provider hands it over again
    message_key: str  # of the message that it answers
    sender: str  # an address of the adapter's contact kind
    text: str = ""
    choice: int | None = None  # the number of the option whose button was pressed
    allows: bool = False  # it was the button that `Content.allow_label` names
    typed: bool = False  # the text is all there is, so it must name the option, if there are any
    # The same reply under other forms of its sender's address, in case we wrote to one of those.
    other_forms: tuple["Incoming", ...] = ()
    authenticated: bool = True  # false where the sender's address could be forged
    problem: str = ""  # why it can count for nothing, in words for its sender


@dataclass(frozen=True)
class Feedback:
    """What to tell the sender, in private where the provider can."""

    text: str
    accepted: bool = False


NOT_A_REPLY = Feedback("Nothing was recorded. To answer, reply to the question's own message.")


def as_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 4 else None


class Receive(Protocol):
    def __call__(self, incoming: Incoming, /) -> Feedback | None:
        """Record a reply. None means that its sender is to be told nothing."""


class TakesReplies(ABC):
    source: ClassVar[str]  # what its answers carry as their `source`
    source_in_words: ClassVar[str]  # where they were given, such as "by SMS"
    # A reply's `message_key` is the id of the notice or note itself, so receipts need give none.
    keys_are_ids: ClassVar[bool] = False
    # Others may come to hold a person's message, so it takes replies from that person alone.
    can_be_forwarded: ClassVar[bool] = False
    # To one sender about one message in an hour, where a machine might write back. 0 is no limit.
    most_responses: ClassVar[int] = 0

    @property
    @abstractmethod
    def allowed_senders(self) -> Collection[str]:
        """Who may reply, besides the people whom a request names."""

    @property
    @abstractmethod
    def account(self) -> str:
        """Names the bot or account, and is no secret. Channels that share one share its replies."""

    @property
    def shortcoming(self) -> str:
        """What its settings keep replies from doing, as it reads after the channel's name."""
        return ""


class ListenerContext(Protocol):
    """The service, as a listener sees it."""

    def is_running(self) -> bool:
        """False once the listener must return."""

    def connected(self) -> None: ...

    def receive(self, incoming: Incoming) -> Feedback | None:
        """Record a reply. None for a repeat, or a reply to a message that is not ours."""

    def open_messages(self) -> list[dict[str, Any]]:
        """The references of the messages whose requests are still open."""

    def has_sent(self, message_id: str) -> bool:
        """Whether a notice or note has this id."""

    def asking_since(self) -> datetime | None:
        """When the oldest message whose request is still open was queued."""

    def report_failure(self, message_id: str, error: DeliveryError) -> None:
        """The notice or note with this id was accepted, and then did not arrive."""

    def cursor(self) -> str: ...

    def save_cursor(self, cursor: str) -> None: ...


class Listens(TakesReplies):
    """Takes replies over a connection that it opens itself, so it needs no open port."""

    @abstractmethod
    def listen(self, context: ListenerContext) -> None:
        """Hand in replies while running. After an error or an early return it is called again."""


@dataclass(frozen=True)
class WebhookCall:
    url: str  # the public one, with its query, whatever a proxy has made of it since
    headers: Mapping[str, str]  # names are in lower case
    body: bytes


@dataclass(frozen=True)
class WebhookResponse:
    body: str = ""
    content_type: str = "text/plain; charset=utf-8"
    status: int = 200


class TakesWebhooks(TakesReplies):
    """Takes replies that the provider posts to /api/<webhook_path>/<channel id>."""

    webhook_path: ClassVar[str]

    @abstractmethod
    def is_authentic(self, call: WebhookCall) -> bool:
        """Whether the provider made this call. Raises ValueError if it cannot be read."""

    @abstractmethod
    def handle(self, call: WebhookCall, receive: Receive) -> WebhookResponse:
        """Hand in the replies that an authentic call holds."""

    def failure(self, call: WebhookCall) -> DeliveryError | None:
        """What went wrong, if a call to a notice's `status_url` says that it did not arrive."""
        return None
