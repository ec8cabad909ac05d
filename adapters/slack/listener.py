"""Reads presses and replies from Slack's Socket Mode."""

import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from adapters import http
from adapters.base import DeliveryError
from adapters.listening import NOT_A_REPLY, Desk, Feedback, Incoming, as_number
from adapters.slack import blocks

logger = logging.getLogger(__name__)

Json = dict[str, Any]
Acknowledge = Callable[..., None]

_WRITTEN_BY_A_PERSON = (None, "thread_broadcast", "file_share")
_CATCH_UP_TRIES = 5


def message_key(channel: str, ts: str) -> str:
    return f"{channel}:{ts}"


class Listener:
    def __init__(self, call: Callable[..., Json], desk: Desk) -> None:
        self._call = call
        self._desk = desk
        self._handlers = ThreadPoolExecutor(8, "slack")
        self._ended = threading.Event()

    def run(self) -> None:
        try:
            socket = self._connect()
            self._desk.connected()
            _in_background(self._catch_up)
            while self._read(socket):
                # Slack warns before it closes a socket. With both open, no press is lost.
                _in_background(self._read_to_its_end, socket)
                socket = self._connect()
        except (WebSocketException, OSError) as error:
            detail = type(error).__name__  # its text may hold the socket's secret URL
            raise DeliveryError("The connection to Slack was lost.", detail=detail) from None
        finally:
            self._ended.set()
            self._handlers.shutdown(wait=False)

    def _is_running(self) -> bool:
        return self._desk.is_on_duty() and not self._ended.is_set()

    def _connect(self) -> ClientConnection:
        url = self._call("apps.connections.open")["url"]
        return connect(url, close_timeout=1, max_size=http.MAX_REPLY_BYTES).__enter__()

    def _read(self, socket: ClientConnection) -> bool:
        """True, with the socket still open, when Slack is about to close it."""
        try:
            while self._is_running():
                with suppress(TimeoutError):
                    envelope = json.loads(socket.recv(timeout=0.5))
                    if envelope.get("type") == "disconnect":
                        return True
                    if "envelope_id" in envelope:
                        self._handlers.submit(self._handle, socket, envelope)
        except BaseException:
            socket.close()
            raise
        socket.close()
        return False

    def _read_to_its_end(self, socket: ClientConnection) -> None:
        with suppress(WebSocketException, OSError):
            while self._read(socket):
                pass

    def _handle(self, socket: ClientConnection, envelope: Json) -> None:
        """Acknowledges once the reply is stored, so that Slack knows of a failure."""

        def acknowledge(**more: Json) -> None:
            with suppress(WebSocketException):
                socket.send(json.dumps({"envelope_id": envelope["envelope_id"], **more}))

        handlers = {
            "block_actions": self._on_press,
            "view_submission": self._on_modal,
            "event_callback": self._on_event,
        }
        payload = envelope.get("payload", {})
        if handler := handlers.get(payload.get("type")):
            _logging_failure(handler, payload, acknowledge)
        else:
            acknowledge()

    def _on_press(self, payload: Json, acknowledge: Acknowledge) -> None:
        action, user = payload["actions"][0], payload["user"]["id"]
        verb, _, number = action["action_id"].partition(":")
        channel = payload["channel"]["id"]
        key = message_key(channel, payload["container"]["message_ts"])
        if verb == "choose":
            press = Incoming(payload["trigger_id"], key, user, choice=as_number(number))
            feedback = self._desk.receive(press)
            acknowledge()
            return self._tell(feedback, channel, user)
        acknowledge()
        if verb == "write":
            title, label = ("Reject", "Reason") if number else ("Answer", "Your answer")
            view = blocks.text_modal(title, label, f"{key} {number}")
            self._call("views.open", trigger_id=payload["trigger_id"], view=view)
        return None

    def _on_modal(self, payload: Json, acknowledge: Acknowledge) -> None:
        view = payload["view"]
        key, _, number = view["private_metadata"].partition(" ")
        text = view["state"]["values"]["text"]["text"]["value"] or ""
        feedback = self._desk.receive(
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
        return self._desk.receive(
            Incoming(message_key(channel, ts), key, message["user"], text, typed=True)
        )

    def _tell(
        self, feedback: Feedback | None, channel: str, user: str, thread_ts: str | None = None
    ) -> None:
        if feedback:
            message = blocks.remark_message(feedback.text)
            where = {"channel": channel, "user": user, "thread_ts": thread_ts}
            _logging_failure(partial(self._call, "chat.postEphemeral", **where, **message))

    def _catch_up(self) -> None:
        """Slack keeps no events for an app that was away, but the threads hold the replies."""
        for reference in self._desk.open_messages():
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
            page = self._call(
                "conversations.replies", channel=channel, ts=ts, limit=200, cursor=cursor
            )
            for message in page["messages"]:
                if feedback := self._on_message({**message, "channel": channel}):
                    self._tell(feedback, channel, message["user"], ts)
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return


def _logging_failure(function: Callable[..., object], *arguments: Any) -> None:
    try:
        function(*arguments)
    except DeliveryError as error:
        logger.warning("A call to Slack failed: %s", error.summary)
    except Exception:
        logger.exception("A reply from Slack could not be handled.")


def _in_background(function: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=_logging_failure, args=(function, *arguments), daemon=True).start()
