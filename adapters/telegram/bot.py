"""Telegram, through a bot that sends links."""

import re
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import Field

from adapters import content, http
from adapters.base import (
    Adapter,
    Contact,
    DeliveryError,
    MaxPerMinute,
    Note,
    Notice,
    OwnAddress,
    Receipt,
    Secret,
    Settings,
)
from adapters.contacts import ContactKind
from adapters.content import Content

Json = dict[str, Any]

_TEXT_LIMIT = 4096
_OWN_WORDS = 600
_MENTION = re.compile(r"(?<![A-Za-z0-9])@\w")
_MEANINGS = {
    401: "Telegram did not accept the bot's token.",
    403: "The bot may not write there: it was blocked, removed, or never started.",
    409: "Another program, or a webhook, is taking this bot's updates.",
}
_REFUSALS = {
    "chat not found": "Telegram does not know this chat, or the bot is not in it.",
    "thread not found": "The Telegram group has no topic with this id.",
    "TOPIC_CLOSED": "The Telegram topic is closed; reopen it, or set the id of an open one.",
}


def user_id(text: str) -> str:
    """A name in place of an id would match no reply, and nothing would say why."""
    if not re.fullmatch(r"[0-9]{1,64}", text):
        raise ValueError(f"{text[:80]!r} is not a Telegram user id, which is a number")
    return text


class TelegramSettings(Settings):
    bot_token: Annotated[http.Token, Secret] = Field(
        title="Bot token", description="From @BotFather.", examples=["123456:ABC..."]
    )
    chat_id: Annotated[str | None, OwnAddress] = Field(
        None,
        title="Chat id",
        description="Gets the notices of steps that name no people. A group's id is negative.",
    )
    topic_id: int | None = Field(
        None,
        ge=1,
        title="Topic id",
        description="In a group with topics, the one to post in. Without it, General is used.",
    )
    max_per_minute: MaxPerMinute = 10
    api_url: http.ApiUrl = "https://api.telegram.org"


SettingsT = TypeVar("SettingsT", bound=TelegramSettings)


def literal(*paragraphs: str, code: str = "") -> Json:
    """Text with no markup. Telegram still finds mentions in that, but not in a block of code."""
    text, entities = "", []
    for paragraph in filter(None, paragraphs):
        if text:
            text += "\n\n"
        if paragraph == code or _MENTION.search(paragraph):
            offset, length = map(content.utf16_size, (text, paragraph))
            entities.append({"type": "pre", "offset": offset, "length": length})
        text += paragraph
    return {"text": text, "entities": entities, "link_preview_options": {"is_disabled": True}}


def _link(url: str | None, label: str) -> tuple[str, list[Json]]:
    """As text or as a button. A button to a host with no dot would fail the whole message."""
    if url is None:
        return "", []
    if url.startswith("https:") and "." in (urlsplit(url).hostname or ""):
        return "", [{"text": label, "url": url}]
    return f"{label}: {url}", []


def _keyboard(buttons: list[Json]) -> Json:
    return {"reply_markup": {"inline_keyboard": [[button] for button in buttons]}}


class Bot(Adapter[SettingsT]):
    contact_kind = ContactKind(
        "telegram_id",
        "Telegram user id",
        "A number. The bot tells whoever sends it /start.",
        user_id,
    )
    rewrites = True

    @property
    def bot_id(self) -> str:
        return self.settings.bot_token.rpartition(":")[0]

    def message_key(self, chat_id: object, message_id: object) -> str:
        return f"{self.bot_id}:{chat_id}:{message_id}"

    def call(self, method: str, **arguments: Any) -> Any:
        url = f"{self.settings.api_url}/bot{self.settings.bot_token}/{method}"
        reply = http.call("POST", url, json=arguments, extra_seconds=arguments.get("timeout", 0))
        body = reply.data
        if body.get("ok") is True:
            return body.get("result")
        parameters = body.get("parameters", {})
        moved_to = parameters.get("migrate_to_chat_id")  # a group that became a supergroup
        if moved_to and arguments.get("chat_id") == self.settings.chat_id != moved_to:
            return self.call(method, **{**arguments, "chat_id": moved_to})
        if reply.is_success:
            raise reply.unreadable()
        description = str(body.get("description", ""))
        meanings = (meaning for words, meaning in _REFUSALS.items() if words in description)
        summary = next(meanings, _MEANINGS.get(reply.status, ""))
        error = reply.error(summary, retry_after=parameters.get("retry_after"))
        error.detail = description or error.detail
        raise error

    def send(self, notice: Notice) -> Receipt:
        message, complete = self._message(notice)
        sent = self.call("sendMessage", **self._place(notice.to), **message)
        reference = {"chat_id": sent["chat"]["id"], "message_id": sent["message_id"]}
        return Receipt(complete, reference, self.message_key(**reference))

    def send_note(self, note: Note) -> None:
        link, buttons = _link(note.url, note.url_label)
        message = literal(note.subject, note.text, link) | _keyboard(buttons)
        self.call("sendMessage", **self._place(note.to), **message)

    def _place(self, to: Contact | None) -> Json:
        place: Json = {"chat_id": self.address(to)}
        # General is topic 1 in its link, but Telegram refuses that id.
        if to is None and self.settings.topic_id not in (None, 1):
            place["message_thread_id"] = self.settings.topic_id
        return place

    def rewrite(self, notice: Notice, reference: Json) -> None:
        try:
            self.call("editMessageText", **reference, **self._message(notice)[0])
        except DeliveryError as error:
            if "message is not modified" not in error.detail:
                raise

    def _message(self, notice: Notice) -> tuple[Json, bool]:
        shown = content.compose(notice, _TEXT_LIMIT - _OWN_WORDS - len(notice.reply_url or ""))
        link, link_button = _link(notice.reply_url, shown.link_label)
        how, buttons = self.ways_to_reply(shown)
        top = f"{shown.heading}\n{shown.facts}"
        text = literal(top, *shown.parts, shown.remark, how, link, code=shown.action)
        return text | _keyboard(buttons + link_button), shown.complete

    def ways_to_reply(self, shown: Content) -> tuple[str, list[Json]]:
        """A sentence and buttons, for a bot that takes direct replies."""
        return "", []


class Telegram(Bot[TelegramSettings]):
    label = "Telegram (link only)"
    description = "A bot sends a link, to one chat or to each person named."
    settings_model = TelegramSettings
    command_name = "telegram_links"
