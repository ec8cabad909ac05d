"""Channels that ring a phone, and ask the service what to say at each turn of the call."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from adapters.base import Notice
from adapters.replies import Feedback, TakesWebhooks, WebhookCall, WebhookResponse

LONGEST_CALL_SECONDS = 600


class CallIdentity(NamedTuple):
    id: str  # the `message_key` of the receipt for this call
    number: str  # that was rung


@dataclass(frozen=True)
class Line:
    """A call in progress, as things stand at this turn."""

    notice: Notice | None  # None if the call is for a note
    # Gives the numbered option as the answer. Only the first of a call counts.
    answer: Callable[[int], Feedback]
    # The person has been told, and needs to decide nothing on this call.
    acknowledge: Callable[[], object]
    why_no_answer: str = ""  # why any answer would be refused
    why_no_approval: str = ""


class PlacesCalls(TakesWebhooks):
    """Each turn of a call, and its end, is posted to the notice's `status_url`.

    `failure` gives an error for every end, which counts unless the call was answered or
    acknowledged. It has a `detail` only if the provider is at fault.
    """

    @abstractmethod
    def identify(self, call: WebhookCall) -> CallIdentity: ...

    @abstractmethod
    def speak(self, call: WebhookCall, line: Line | None) -> WebhookResponse:
        """What to say next. With no line the call is not, or no longer, for this person."""
