"""Reads presses and replies from Slack's Socket Mode."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from adapters.base import DeliveryError
from adapters.replies import NOT_A_REPLY, Feedback, Incoming, ListenerContext, as_number
from adapters.slack import blocks, socket_mode
from adapters.slack.api import Client
from adapters.slack.blocks import message_key
from adapters.slack.socket_mode import Acknowledge

logger = logging.getLogger(__name__)

Json = dict[str, Any]

_WRITTEN_BY_A_PERSON = (None, "thread_broadcast", "file_share")
_CATCH_UP_TRIES = 5


class Listener:
    def __init__(self, client: Client, app_token: str, context: ListenerContext) -> None:
        self._client = client
        self._app_token = app_token
        self._context = context
        self._ended = threading.Event()

    def run(self) -> None:
        try:
            socket_mode.run(
                self._client,
                self._app_token,
                handle=self._handle,
                on_connected=self._on_connected,
                is_running=self._is_running,
            )
        finally:
            self._ended.set()

    def _on_connected(self) -> None:
        self._context.connected()
        threading.Thread(target=_logging_failure, args=[self._catch_up], daemon=True).start()

    def _is_running(self) -> bool:
        return self._context.is_running() and not self._ended.is_set()

    def _handle(self, payload: Json, acknowledge: Acknowledge) -> None:
        """Acknowledges once the reply is stored, so that Slack knows of a failure."""
        handlers = {
            "block_actions": self._on_press,
            "view_submission": self._on_modal,
            "event_callback": self._on_event,
        }
        if handler := handlers.get(payload.get("type", "")):
            _logging_failure(handler, payload, acknowledge)
        else:
            acknowledge()

    def _on_press(self, payload: Json, acknowledge: Acknowledge) -> None:
        action, user = payload["actions"][0], payload["user"]["id"]
        verb, _, number = action["action_id"].partition(":")
        channel = payload["channel"]["id"]
        key = message_key(channel, payload["container"]["message_ts"])
        if verb in ("choose", "allow"):
            choice, allows = as_number(number), verb == "allow"
            press = Incoming(payload["trigger_id"], key, user, choice=choice, allows=allows)
            feedback = self._context.receive(press)
            acknowledge()
            return self._tell(feedback, channel, user)
        acknowledge()
        if verb == "write":
            title, label = ("Reject", "Reason") if number else ("Answer", "Your answer")
            view = blocks.text_modal(title, label, f"{key} {number}")
            self._client.views_open(trigger_id=payload["trigger_id"], view=view)
        return None

    def _on_modal(self, payload: Json, acknowledge: Acknowledge) -> None:
        view = payload["view"]
        key, _, number = view["private_metadata"].partition(" ")
        text = view["state"]["values"]["text"]["text"]["value"] or ""
        feedback = self._context.receive(
            Incoming(payload["trigger_id"], key, payload["user"]["id"], text, as_number(number))
        )
        if feedback and not feedback.accepted:
            # The modal stays open, and so keeps what was typed.
            acknowledge(payload={"response_action": "errors", "errors": {"text": feedback.text}})
        else:
            acknowledge()

    def _on_event(self, payload: Json, acknowledge: Acknowledge) -> None:
        event = payload["event"]
        feedback = self._on_message(event) if event["type"] == "message" else None
        acknowledge()
        if feedback:
            self._tell(feedback, event["channel"], event["user"], event.get("thread_ts"))

    def _on_message(self, message: Json) -> Feedback | None:
        is_first_hand = not (message.get("bot_id") or message.get("edited"))
        if not is_first_hand or message.get("subtype") not in _WRITTEN_BY_A_PERSON:
            return None
        channel, ts = message["channel"], message["ts"]
        if message.get("thread_ts", ts) == ts:
            return NOT_A_REPLY if message.get("channel_type") == "im" else None
        text = blocks.as_typed(message.get("text", ""))
        key = message_key(channel, message["thread_ts"])
        return self._context.receive(
            Incoming(message_key(channel, ts), key, message["user"], text, typed=True)
        )

    def _tell(
        self, feedback: Feedback | None, channel: str, user: str, thread_ts: str | None = None
    ) -> None:
        if feedback:
            message = blocks.remark_message(feedback.text)
            post = partial(self._client.chat_postEphemeral, channel=channel, user=user)
            _logging_failure(partial(post, thread_ts=thread_ts, **message))

    def _catch_up(self) -> None:
        """Slack keeps no events for an app that was away, but the threads hold the replies."""
        for reference in self._context.open_messages():
            for attempt in range(_CATCH_UP_TRIES):
                if not self._is_running():
                    return
                try:
                    self._read_thread(**reference)
                    break
                except DeliveryError as error:
                    if error.permanent:
                        logger.warning("Could not read a thread in Slack: %s", error.summary)
                        break
                    time.sleep(min(max(error.retry_after or 0, 2**attempt), 60))

    def _read_thread(self, channel: str, ts: str) -> None:
        cursor = None
        while True:
            page = self._client.conversations_replies(
                channel=channel, ts=ts, limit=200, cursor=cursor
            )
            for message in page["messages"]:
                if feedback := self._on_message({**message, "channel": channel}):
                    self._tell(feedback, channel, message["user"], ts)
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return


def _logging_failure(function: Callable[..., object], *arguments: Any) -> None:
    try:
        function(*arguments)
    except DeliveryError as error:
        logger.warning("A call to Slack failed: %s", error.summary)
    except Exception:
        logger.exception("A reply from Slack could not be handled.")
