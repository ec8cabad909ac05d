"""Slack, through an app of one's own: buttons, thread replies and direct messages."""

import hashlib
import re
from dataclasses import replace
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from adapters import http
from adapters.base import (
    Adapter,
    MaxPerMinute,
    Note,
    Notice,
    OwnAddress,
    Receipt,
    Secret,
    Settings,
    SetupStep,
)
from adapters.contacts import ContactKind
from adapters.content import Content
from adapters.replies import ListenerContext, Listens, UserIds
from adapters.slack import blocks

if TYPE_CHECKING:
    from adapters.slack.api import Client

_STYLES = {1: "primary", 2: "danger"}


def _member_id(text: str) -> str:
    """A name in place of an id would match no reply, and nothing would say why."""
    if not re.fullmatch(r"[UW][A-Z0-9]{1,63}", text):
        raise ValueError(f"{text[:80]!r} is not a Slack member id, like U0123456789")
    return text


class SlackSocketSettings(Settings):
    bot_token: Annotated[http.Token, Secret] = Field(
        title="Bot token", description="From the app's OAuth & Permissions page; starts with xoxb-."
    )
    app_token: Annotated[http.Token, Secret] = Field(
        title="App-level token",
        description="From Basic Information, with the scope connections:write; starts with xapp-.",
    )
    channel_id: Annotated[str | None, OwnAddress] = Field(
        None,
        title="Channel id",
        description="Gets the notices of steps that name no people. Invite the app there.",
        examples=["C0123456789"],
    )
    allowed_user_ids: UserIds[Annotated[str, AfterValidator(_member_id)]] = Field(
        [],
        title="Who may answer",
        description="Slack member ids. People whom a step names may answer as well.",
        examples=["U0123456789"],
    )
    max_per_minute: MaxPerMinute = 10
    api_url: http.ApiUrl = "https://slack.com/api"

    @field_validator("bot_token", "app_token")
    @classmethod
    def _is_the_right_kind(cls, token: str, field: ValidationInfo) -> str:
        prefix = "xoxb-" if field.field_name == "bot_token" else "xapp-"
        if not token.startswith(prefix):
            raise ValueError(f"this kind of token starts with {prefix}")
        return token


class SlackSocket(Adapter[SlackSocketSettings], Listens):
    label = "Slack"
    description = "Buttons, thread replies and direct messages. Needs no open port."
    settings_model = SlackSocketSettings
    contact_kind = ContactKind(
        "slack_id", "Slack member id", "Such as U012AB3CD, from their profile.", _member_id
    )
    command_name = "slack"
    source = "slack"
    source_in_words = "in Slack"
    rewrites = True

    @property
    def allowed_senders(self) -> list[str]:
        return self.settings.allowed_user_ids

    @property
    def account(self) -> str:
        return f"slack:{hashlib.sha256(self.settings.bot_token.encode()).hexdigest()[:16]}"

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        manifest = files(__package__).joinpath("manifest.json").read_text()
        return [SetupStep("Create a Slack app from this manifest, at api.slack.com/apps", manifest)]

    def _client(self) -> "Client":
        from adapters.slack.api import Client  # slow to load

        return Client(self.settings.bot_token, self.settings.api_url)

    def send(self, notice: Notice) -> Receipt:
        shown = blocks.compose(notice)
        is_approval = notice.request.kind == "approval"
        buttons = _approval_buttons(shown) if is_approval else _buttons(shown)
        buttons += blocks.link_button(notice.reply_url, shown.link_label)
        message = blocks.notice_message(
            replace(shown, options="") if is_approval else shown, blocks.actions(buttons)
        )
        posted = self._client().chat_postMessage(channel=self.address(notice.to), **message)
        reference = {"channel": posted["channel"], "ts": posted["ts"]}
        return Receipt(shown.complete, reference, blocks.message_key(**reference))

    def send_note(self, note: Note) -> None:
        link = blocks.actions(blocks.link_button(note.url, note.url_label))
        message = blocks.note_message(note, link)
        self._client().chat_postMessage(channel=self.address(note.to), **message)

    def rewrite(self, notice: Notice, reference: dict[str, Any]) -> None:
        shown = blocks.compose(notice)
        link = blocks.actions(blocks.link_button(notice.reply_url, shown.link_label))
        self._client().chat_update(**reference, **blocks.notice_message(shown, link))

    def listen(self, context: ListenerContext) -> None:
        from adapters.slack.listener import Listener  # slow to load

        Listener(self._client(), self.settings.app_token, context).run()


def _approval_buttons(shown: Content) -> list[blocks.Block]:
    buttons = [
        blocks.button(f"choose:{number}", label, style=_STYLES[number])
        for number, label in shown.choices.items()
    ]
    buttons.append(blocks.button("write:2", "Reject with a reason"))
    if shown.allow_label:
        buttons.append(blocks.button("allow:1", shown.allow_label))
    return buttons


def _buttons(shown: Content) -> list[blocks.Block]:
    buttons = [
        blocks.button(f"choose:{number}", f"{number}. {label}")
        for number, label in shown.choices.items()
    ]
    if shown.takes_text:
        buttons.append(blocks.button("write:", "Something else" if buttons else "Answer"))
    return buttons
