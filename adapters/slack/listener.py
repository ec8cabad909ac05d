"""Reads presses and replies from Slack's Socket Mode."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from slack_sdk.errors import SlackClientNotConnectedError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from adapters import network
from adapters.base import DeliveryError
from adapters.replies import NOT_A_REPLY, Feedback, Incoming, ListenerContext, as_number
from adapters.slack import blocks
from adapters.slack.api import Client
from adapters.slack.blocks import message_key

logger = logging.getLogger(__name__)
# The library would log people's replies and a proxy's password.
_silent = logging.Logger("slack_sdk", logging.CRITICAL)

Json = dict[str, Any]
Acknowledge = Callable[..., None]

_WRITTEN_BY_A_PERSON = (None, "thread_broadcast", "file_share")
_CATCH_UP_TRIES = 5
_CHECK_SECONDS = 0.2


class Listener:
    def __init__(self, client: Client, app_token: str, context: ListenerContext) -> None:
        self._client = client
        self._app_token = app_token
        self._context = context
        self._ended = threading.Event()

    def run(self) -> None:
        """The library changes sockets when Slack asks. Losing one ends the run, to be reported."""
        errors: list[Exception] = []
        self._client.ssl = network.new_tls_context()
        socket = SocketModeClient(
            self._app_token,
            logger=_silent,
            web_client=self._client,
            auto_reconnect_enabled=False,
            on_error_listeners=[errors.append],
        )
        socket.socket_mode_request_listeners.append(self._handle)
        proxy = network.proxy_for(self._client.base_url)
        socket.proxy = proxy if proxy and proxy.startswith("http") else None
        try:
            socket.connect()
            if not _is_connected(socket):
                raise _failure("The connection to Slack could not be opened.", errors)
            self._context.connected()
            _in_background(self._catch_up)
            while self._is_running():
                if not _is_connected(socket):
                    raise _failure("The connection to Slack was lost.", errors)
                time.sleep(_CHECK_SECONDS)
        finally:
            self._ended.set()
            _in_background(socket.close)  # it takes seconds, in which no press would be read

    def _is_running(self) -> bool:
        return self._context.is_running() and not self._ended.is_set()

    def _handle(self, socket: BaseSocketModeClient, request: SocketModeRequest) -> None:
        """Acknowledges once the reply is stored, so that Slack knows of a failure."""

        def acknowledge(payload: Json | None = None) -> None:
            with suppress(SlackClientNotConnectedError):
                socket.send_socket_mode_response(SocketModeResponse(request.envelope_id, payload))

        handlers = {
            "block_actions": self._on_press,
            "view_submission": self._on_modal,
            "event_callback": self._on_event,
        }
        if handler := handlers.get(request.payload.get("type", "")):
            _logging_failure(handler, request.payload, acknowledge)
        else:
            acknowledge()

    def _on_press(self, payload: Json, acknowledge: Acknowledge) -> None:
        action, user = payload["actions"][0], payload["user"]["id"]
        verb, _, number = action["action_id"].partition(":")
        channel = payload["channel"]["id"]
        key = message_key(channel, payload["container"]["message_ts"])
        if verb == "choose":
            press = Incoming(payload["trigger_id"], key, user, choice=as_number(number))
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


def _is_connected(socket: SocketModeClient) -> bool:
    with socket.connect_operation_lock:  # held while it changes sockets
        return socket.is_connected()


def _failure(summary: str, errors: list[Exception]) -> DeliveryError:
    # Only the type, since the text may hold the socket's secret URL.
    return DeliveryError(summary, detail=type(errors[-1]).__name__ if errors else "")


def _logging_failure(function: Callable[..., object], *arguments: Any) -> None:
    try:
        function(*arguments)
    except DeliveryError as error:
        logger.warning("A call to Slack failed: %s", error.summary)
    except Exception:
        logger.exception("A reply from Slack could not be handled.")


def _in_background(function: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=_logging_failure, args=(function, *arguments), daemon=True).start()
