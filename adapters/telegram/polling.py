"""Telegram, through a bot that also takes presses and replies, by long polling."""

import logging
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adapters import content
from adapters.base import DeliveryError
from adapters.content import Content
from adapters.replies import NOT_A_REPLY, Incoming, ListenerContext, Listens, UserIds, as_number
from adapters.telegram.bot import Bot, Json, TelegramSettings, literal, user_id

logger = logging.getLogger(__name__)

_POLL_SECONDS = 25
_ALLOW = "allow"
_START = re.compile(r"/start(@\w+)?(\s|$)")


class TelegramPollingSettings(TelegramSettings):
    allowed_user_ids: UserIds[Annotated[str, AfterValidator(user_id)]] = Field(
        [],
        title="Who may answer",
        description="Telegram user ids; the bot tells anyone who sends it /start their own. "
        "People whom a step names may answer as well.",
    )


class TelegramPolling(Bot[TelegramPollingSettings], Listens):
    label = "Telegram"
    description = "A bot with buttons and replies. Needs no open port."
    settings_model = TelegramPollingSettings
    command_name = "telegram"
    source = "telegram"
    source_in_words = "in Telegram"

    @property
    def allowed_senders(self) -> list[str]:
        return self.settings.allowed_user_ids

    @property
    def account(self) -> str:
        return f"telegram:{self.bot_id}"

    def ways_to_reply(self, shown: Content) -> tuple[str, list[Json]]:
        buttons = [
            {"text": content.cut(f"{number}. {label}", 64), "callback_data": str(number)}
            for number, label in shown.choices.items()
        ]
        if shown.allow_label:
            buttons.append({"text": shown.allow_label, "callback_data": _ALLOW})
        if buttons:
            return "To add a reason, reply with the number and then a new line.", buttons
        return "Reply to this message to answer." if shown.takes_text else "", []

    def listen(self, context: ListenerContext) -> None:
        offset, seconds = context.cursor(), 0
        while context.is_running():
            updates = self.call(
                "getUpdates",
                offset=int(offset or 0),
                timeout=seconds,
                allowed_updates=["message", "callback_query"],
            )
            context.connected()
            seconds = _POLL_SECONDS
            for update in updates:
                if not context.is_running():
                    return
                self._handle(update, context)
                context.save_cursor(offset := str(update["update_id"] + 1))
            if offset and not updates and context.is_running():
                # Telegram has taken note of it. After a quiet week its ids may start lower.
                context.save_cursor(offset := "")

    def _handle(self, update: Json, context: ListenerContext) -> None:
        if "message" in (press := update.get("callback_query", {})):
            self._on_press(press, context)
        elif (message := update.get("message")) and _is_first_hand(message):
            self._on_message(message, context)

    def _key_of(self, message: Json) -> str:
        return self.message_key(message["chat"]["id"], message["message_id"])

    def _on_press(self, press: Json, context: ListenerContext) -> None:
        key, sender = self._key_of(press["message"]), str(press["from"]["id"])
        allows = press.get("data") == _ALLOW
        choice = 1 if allows else as_number(press.get("data", ""))
        incoming = Incoming(press["id"], key, sender, choice=choice, allows=allows)
        if feedback := context.receive(incoming):
            self._tell(
                "answerCallbackQuery",
                callback_query_id=press["id"],
                text=content.cut(feedback.text, 200),
                show_alert=not feedback.accepted,
            )

    def _on_message(self, message: Json, context: ListenerContext) -> None:
        text, chat, sender = message.get("text", ""), message["chat"], str(message["from"]["id"])
        topic_id = message.get("message_thread_id") if message.get("is_topic_message") else None
        answered, words = message.get("reply_to_message"), None
        if _START.match(text):
            words = f"Your Telegram user id is {sender}. This chat's id is {chat['id']}."
            if topic_id:
                words += f" This topic's id is {topic_id}."
        # In a topic, a message that replies to nothing is given as a reply to the topic's start.
        elif answered and "forum_topic_created" not in answered:
            reply = Incoming(
                self._key_of(message), self._key_of(answered), sender, text, typed=True
            )
            words = feedback.text if (feedback := context.receive(reply)) else None
        elif chat["type"] == "private":
            words = NOT_A_REPLY.text
        if words:
            quoted = {"message_id": message["message_id"], "allow_sending_without_reply": True}
            topic = {"message_thread_id": topic_id} if topic_id else {}
            self._tell(
                "sendMessage",
                chat_id=chat["id"],
                **topic,
                reply_parameters=quoted,
                **literal(words),
            )

    def _tell(self, method: str, **arguments: Any) -> None:
        """The reply is already stored, so a failure here must not hold up the next one."""
        try:
            self.call(method, **arguments)
        except DeliveryError as error:
            logger.warning("Could not respond in Telegram: %s", error.summary)


def _is_first_hand(message: Json) -> bool:
    """Edits do not reach this, unless one was made while the message waited to be fetched."""
    passed_on = {"via_bot", "forward_origin", "sender_chat", "edit_date"} & message.keys()
    return "from" in message and not message["from"].get("is_bot") and not passed_on
