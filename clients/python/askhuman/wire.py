"""What travels between agents and the server. The server and the clients share these models."""

import json
import math
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

Kind = Literal[
    "ask",
    "clarification",
    "decision",
    "approval",
    "expertise",
    "verification",
    "exception",
    "notification",
]
Urgency = Literal["low", "normal", "high"]
Status = Literal["pending", "answered", "expired", "cancelled", "notified"]
DeliveryStatus = Literal["pending", "sending", "delivered", "failed", "skipped"]
Decision = Literal["approved", "rejected", "answered"]
# inbox, reply_link, admin, terminal, policy, or a channel's own, such as slack or sms
Source = str
JsonObject = dict[str, Any]

APPROVAL_OPTIONS = ["Approve", "Reject"]
MAX_BATCH_ITEMS = 500
MAX_BODY_BYTES = 1024 * 1024
MAX_DEPTH = 32
MAX_ATTACHMENT_BYTES = 10 * 1024 * 1024
MAX_MESSAGE_CHARACTERS = 32_000
MAX_WAIT_SECONDS = 120
MAX_GRANT_SECONDS = 86400
YEAR_SECONDS = 366 * 86400
GATEWAY_HOLD_SECONDS = 25.0  # many hosts give up on a call after 30 or 60
GATEWAY_TIMEOUT_SECONDS = 300.0
# With a dot in it, one server's tool could be the same action as another's.
UPSTREAM_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
UPSTREAM_NAME_ADVICE = "Use up to 64 letters, digits, dashes and underscores."


def storable(text: str) -> str:
    """PostgreSQL refuses NUL in text, so prose keeps it as its visible symbol, U+2400."""
    return text.replace("\0", "\u2400")


def canonical(value: Any) -> str:
    """JSON in which key order does not matter, and values and their types do."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def check_json(value: Any, depth: int = 1) -> None:
    """Raise ValueError if parsed JSON is too deep or holds a number that JSON cannot carry."""
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is out of range")
    if isinstance(value, dict | list):
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep")
        for child in value.values() if isinstance(value, dict) else value:
            check_json(child, depth + 1)


def _trimmed(max_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=max_length)


Storable = AfterValidator(storable)
Name = Annotated[str, _trimmed(200), Storable]
Option = Annotated[str, _trimmed(500), Storable]
MessageText = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_MESSAGE_CHARACTERS), Storable
]
Prose = Annotated[str, StringConstraints(max_length=200_000), Storable]


class Input(BaseModel):
    """What the server is sent: nothing is coerced, and unknown fields are refused."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Output(BaseModel):
    """What the server sends: every field is present, and clients ignore unknown ones.

    Where a field is one of some words or `str`, a later server may send a word that is new.
    """

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class Action(BaseModel):
    """The tool call that an approval is bound to."""

    model_config = ConfigDict(
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )

    name: Name
    arguments: JsonObject = {}
    editable: bool = Field(False, strict=True, description="The person may edit the arguments.")
    json_schema: JsonObject | None = Field(
        None, alias="schema", description="A JSON Schema that edited arguments must meet."
    )
    version: Name | None = Field(
        None, description="Changes with the tool's meaning. A standing approval holds for one."
    )


class ActionInput(Action):
    model_config = Input.model_config


class QuestionFields(BaseModel):
    question: Annotated[str, _trimmed(8000), Storable]
    kind: Kind = "ask"
    context: Prose = Field("", description="Markdown, shown under the question.")
    options: list[Option] = Field([], max_length=20)
    allow_other: bool = Field(False, description="The person may answer in their own words.")
    recipient: Name | None = Field(None, description="A route alias; null for the default route.")
    urgency: Urgency = "normal"
    timeout_seconds: float | None = Field(
        86400, gt=0, le=YEAR_SECONDS, description="Null means no deadline."
    )
    conversation: Name | None = Field(None, description="The agent's name for a run or chat.")
    metadata: JsonObject = Field({}, description="Returned untouched, never shown to the person.")
    form: JsonObject | None = Field(None, description="A JSON Schema for a typed answer.")
    attachments: list[Name] = Field([], max_length=10, description="Ids of uploaded files.")
    callback_url: Annotated[str, _trimmed(2000), Storable] | None = None
    requested_by: Annotated[str, _trimmed(254), Storable] | None = Field(
        None, description="The address of the known person whom the agent works for."
    )


class Question(QuestionFields, Input):
    """What an agent asks."""

    action: ActionInput | None = None
    follows: Name | None = Field(None, description="The id of the request that this one revises.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError("options must be unique")
        if self.kind == "approval":
            self._check_approval()
            self.options = list(APPROVAL_OPTIONS)
        elif self.action:
            raise ValueError("action is for approvals only; set kind to approval")
        if self.kind == "decision" and len(self.options) < 2:
            raise ValueError("a decision needs at least 2 options")
        if self.kind == "notification" and (self.options or self.form or self.callback_url):
            raise ValueError("a notification takes no options, form or callback_url")
        if self.form is not None and self.options:
            raise ValueError("form cannot be combined with options or an approval")
        return self

    def _check_approval(self) -> None:
        if self.options not in ([], APPROVAL_OPTIONS):
            raise ValueError("an approval's options are always Approve and Reject")
        if self.allow_other:
            raise ValueError("allow_other cannot be set on an approval")


class Allowance(Input):
    """Starts a standing approval, for the same agent and route."""

    scope: Literal["call", "tool"] = Field(description="These exact arguments, or any.")
    seconds: float = Field(gt=0, le=MAX_GRANT_SECONDS)
    conversation: bool = Field(False, description="Only in this request's conversation.")


class Reply(Input):
    """An answer as a person sends it."""

    answer: Prose = Field("", description="Free text, or the note or reason for a choice.")
    selected_option: Annotated[str, Storable] | None = None
    approved: bool | None = Field(None, description="Approvals only, and required there.")
    data: JsonObject | None = Field(None, description="The answer to a form.")
    arguments: JsonObject | None = Field(None, description="The action's arguments, edited.")
    allow: Allowance | None = Field(
        None, description="Beside `approved: true`, from a known person."
    )
    respondent: Annotated[str, StringConstraints(max_length=200), Storable] | None = None


def decision_of(approved: bool | None) -> Decision:
    """What an answer's `approved` amounts to."""
    if approved is None:
        return "answered"
    return "approved" if approved else "rejected"


class Answer(Output):
    """The one answer that a request got. A rejection is falsy."""

    request_id: str
    answer: str
    selected_option: str | None = None
    approved: bool | None = None
    data: Any = None
    arguments: JsonObject | None = Field(None, description="On an approved action, what may run.")
    edited: bool = Field(False, description="A person changed the arguments on purpose.")
    respondent: str
    approvers: list[str] = Field([], description="Everyone whose approval counted.")
    source: Source
    verified: bool
    repeat_of: str | None = Field(
        None, description="The rejected request that this one repeats; nobody was asked again."
    )
    grant_id: str | None = Field(None, description="The standing approval that passed it.")
    timestamp: datetime

    def __bool__(self) -> bool:
        return self.approved is not False


class Cancellation(Output):
    by: Literal["agent", "person", "system"] | str
    reason: str = ""
    question: bool = Field(
        False, description="A person sent it back, and `reason` is their question."
    )


class Delivery(Output):
    channel: str
    status: DeliveryStatus | str
    attempts: int
    error: str | None = None


class Request(QuestionFields, Output):
    """A question and what has become of it."""

    id: str
    status: Status | str
    agent: str = ""
    action: Action | None = None
    created_at: datetime
    expires_at: datetime | None = None
    response: Answer | None = None
    cancellation: Cancellation | None = None
    deliveries: list[Delivery] = []
    unreached: bool = Field(False, description="Nobody who can answer has been told.")
    quorum: int = Field(1, description="How many people must approve.")
    redeemed_at: datetime | None = None
    revoked_at: datetime | None = Field(None, description="The approval was taken back unspent.")
    follows: str | None = Field(None, description="The id of the request that this one revises.")

    @model_validator(mode="after")
    def _has_an_answer_only_if_answered(self) -> Self:
        # A later server may take an approval back under a status that this client does not know.
        if self.status != "answered" and self.response is not None:
            self.response = None
        return self


class RequestPage(Output):
    items: list[Request]
    next_cursor: str | None


class WithdrawnRequests(RequestPage):
    ids: list[str] = Field([], description="Of all that this call withdrew, oldest first.")


class BatchItem(Question):
    idempotency_key: Annotated[str, Field(min_length=1, max_length=200), Storable] | None = Field(
        None, description="As the Idempotency-Key of a single question."
    )


class QuestionBatch(Input):
    items: list[BatchItem] = Field(min_length=1, max_length=MAX_BATCH_ITEMS)


class RequestBatch(Output):
    items: list[Request] = Field(description="In the order of the questions.")


class Withdrawal(Input):
    reason: Annotated[str, StringConstraints(max_length=8000), Storable] = ""


class Redemption(Input):
    """The call that is about to run."""

    name: Name
    arguments: JsonObject = {}


class Recipient(Output):
    name: str
    description: str


class RecipientList(Output):
    items: list[Recipient]


class Attachment(Output):
    id: str
    name: str
    size: int


class Message(Output):
    """Something said in a conversation that is neither a request nor its answer."""

    id: str
    sequence: int = Field(description="Rises with each of this agent's messages, with gaps.")
    conversation: str
    author: Literal["person", "agent"]
    sender: str = Field(description="The person's email or given name, or the agent's name.")
    verified: bool
    text: str
    ends: bool = Field(False, description="The person ended the conversation.")
    reply_to: str | None = None
    created_at: datetime


class MessageBatch(Output):
    items: list[Message]
    next_after: int = Field(description="Send it as `after` once these are dealt with.")


class AgentMessage(Input):
    """What an agent says. It names its conversation, or the message that it answers."""

    text: Annotated[MessageText, Field(min_length=1, description="Markdown.")]
    conversation: Name | None = None
    reply_to: UUID | None = Field(None, strict=False, description="Also acknowledges it.")

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.conversation is None and self.reply_to is None:
            raise ValueError("conversation or reply_to is required")
        return self


class PersonMessage(Input):
    """What the holder of an admin token says to an agent."""

    agent: Name
    text: MessageText = ""
    conversation: Name | None = Field(None, description="Null begins a new one.")
    sender: Name | None = None
    ends: bool = Field(False, description="End the conversation.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.ends and self.conversation is None:
            raise ValueError("ends needs the conversation to end")
        if not self.ends and not self.text:
            raise ValueError("text must not be empty")
        return self


class Turn(Output):
    """Holds one of the two."""

    request: Request | None = None
    message: Message | None = None


class Transcript(Output):
    name: str
    ended: bool = Field(description="A person ended it, and nobody has written since.")
    items: list[Turn]
    next_cursor: str | None = Field(description="Leads to earlier turns.")


class Error(Output):
    detail: str = Field(description="One sentence that names the field or cause.")
    code: str
