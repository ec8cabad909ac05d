import html
import itertools
import json
import re
import secrets
import threading

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View
from slack_sdk.socket_mode.request import SocketModeRequest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.vendors.base import Message, Refused, Vendor, as_json, form_of

_numbers = itertools.count(1)


def _next_ts():
    return f"1700000000.{next(_numbers):06}"


def _refuse(code):
    raise Refused(200, {"ok": False, "error": code})


def _objects(value):
    children = value.values() if isinstance(value, dict) else value
    for child in children if isinstance(value, dict | list) else ():
        yield from _objects(child)
    if isinstance(value, dict):
        yield value


def _read(fields, to):
    """Slack's own library holds the limits of each block."""
    blocks = fields["blocks"]
    try:
        for block in Block.parse_all(blocks):
            block.to_dict()
    except SlackObjectFormationError:
        _refuse("invalid_blocks")
    texts = [one for one in _objects(blocks) if one.get("type") in ("plain_text", "mrkdwn")]
    buttons = [one for one in _objects(blocks) if one.get("type") == "button"]
    ids = [button["action_id"] for button in buttons]
    if len(blocks) > 50 or len(set(ids)) < len(ids) or not all(one["text"] for one in texts):
        _refuse("invalid_blocks")
    if len(fields["text"]) > 4000 or sum(len(one["text"]) for one in texts) > 13_000:
        _refuse("msg_too_long")
    assert fields["unfurl_links"] is False
    live = [one["text"] for one in texts if one["type"] == "mrkdwn"]
    if fields.get("parse") != "none":
        live.append(fields["text"])
    every_text = " ".join([fields["text"], *(one["text"] for one in texts)])
    shown = [one for one in texts if not any(one is button["text"] for button in buttons)]
    text_links = [link for one in live for link in re.findall(r"<(http[^|>]*)\|", one)]
    return Message(
        to=to,
        text="\n".join(html.unescape(one["text"]) for one in shown),
        buttons={
            html.unescape(one["text"]["text"]): one["action_id"]
            for one in buttons
            if "url" not in one
        },
        links=[one["url"] for one in buttons if "url" in one] + text_links,
        pings=re.findall(r"<[!@][^>]*>", every_text) + re.findall(r"@\w+", " ".join(live)),
    )


class SlackWebhook(Vendor):
    def channel(self, channel_id="slack", **settings):
        settings = {"url": f"{self.url}/services/T1/B1/a-secret-path", **settings}
        return {"id": channel_id, "type": "slack", "settings": settings}

    def serve(self, call):
        try:
            self.messages.append(_read(call.json, "channel"))
        except Refused:
            return 400, {}, b"invalid_payload"
        return 200, {}, b"ok"


class SlackApp(Vendor):
    def __init__(self, socket_tls=None):
        super().__init__()
        self.bot_token, self.app_token = (f"{x}-{secrets.token_hex(8)}" for x in ("xoxb", "xapp"))
        self.sockets, self.acks, self.private, self.modals, self.threads = [], {}, [], [], {}
        self._triggers = set()
        self._socket_server = serve(self._hold, "127.0.0.1", 0, ssl=socket_tls)
        self.socket_port = self._socket_server.socket.getsockname()[1]
        self.socket_url = f"ws://127.0.0.1:{self.socket_port}/?t=1"
        threading.Thread(target=self._socket_server.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.hang_up()
        self._socket_server.shutdown()
        super().__exit__()

    def channel(self, channel_id="slack_socket", **settings):
        usual = {"bot_token": self.bot_token, "app_token": self.app_token, "api_url": self.url}
        usual |= {"channel_id": "C1", "allowed_user_ids": ["U1"]}
        return {"id": channel_id, "type": "slack_socket", "settings": {**usual, **settings}}

    def is_a_send(self, call):
        return call.path == "/chat.postMessage"

    def serve(self, call):
        token = self.app_token if call.path.startswith("/apps.") else self.bot_token
        if call.headers.get("authorization") != f"Bearer {token}":
            _refuse("invalid_auth")
        is_json = "json" in call.headers.get("content-type", "")
        fields = call.json if is_json else form_of(call)
        return as_json({"ok": True, **(getattr(self, call.path.split(".")[-1])(fields) or {})})

    def postMessage(self, fields):  # noqa: N802
        if fields["channel"][0] not in "CU":
            _refuse("channel_not_found")
        message = _read(fields, fields["channel"])
        message.id = _next_ts()
        self.messages.append(message)
        return {"channel": self._conversation(message), "ts": message.id}

    def _conversation(self, message):
        return message.to.replace("U", "D")

    def update(self, fields):
        if fields["channel"].startswith("U"):
            _refuse("channel_not_found")
        self.edit(fields["ts"], _read(fields, ""))

    def postEphemeral(self, fields):  # noqa: N802
        self.private.append(_read(fields, fields["user"]))

    def open(self, fields):
        if "view" not in fields:
            return {"url": self.socket_url}
        self._triggers.remove(fields["trigger_id"])
        View(**fields["view"]).validate_json()
        self.modals.append(fields["view"])
        return None

    def replies_page(self, fields):
        parent = {"ts": fields["ts"], "thread_ts": fields["ts"], "bot_id": "B1", "text": "Approve"}
        thread = [parent, *self.threads.get(fields["ts"], [])]
        start = int(fields.get("cursor", 0))
        more = {"next_cursor": str(start + 2) if thread[start + 2 :] else ""}
        return {"messages": thread[start : start + 2], "response_metadata": more}

    def respond(self, call):
        call.path = call.path.replace(".replies", ".replies_page")
        return super().respond(call)

    def _hold(self, socket):
        socket.send(json.dumps({"type": "hello"}))
        self.sockets.append(socket)
        try:
            for ack in map(json.loads, socket):
                self.acks[ack["envelope_id"]] = ack
        except ConnectionClosed:
            pass
        finally:
            self.sockets.remove(socket)

    def hang_up(self):
        for socket in list(self.sockets):
            socket.close()

    def push(self, kind, payload):
        """Send an envelope, and give the payload of its acknowledgement."""
        envelope = SocketModeRequest(kind, secrets.token_hex(8), payload).to_dict()
        self.until(lambda: self.sockets)[-1].send(json.dumps({**envelope, "type": kind}))
        return self.until(lambda: self.acks.get(envelope["envelope_id"])).get("payload")

    def _interact(self, user, **payload):
        self._triggers.add(trigger := secrets.token_hex(8))
        payload |= {"user": {"id": user}, "trigger_id": trigger}
        return self.push("interactive", payload)

    def _told(self, user, act):
        before = len(self.private)
        act()
        return self.until(lambda: [m for m in self.private[before:] if m.to == user])[0].text

    def click(self, message, action_id, user="U1"):
        self._interact(
            user,
            type="block_actions",
            channel={"id": self._conversation(message)},
            container={"message_ts": message.id},
            actions=[{"action_id": action_id}],
        )

    def press(self, message, number, user="U1"):
        """Press an option's button, and give what the person is told in private."""
        return self._told(user, lambda: self.click(message, f"choose:{number}", user))

    def fill_in(self, message, label, text, user="U1"):
        self.click(message, message.buttons[label], user)
        view = self.until(lambda: self.modals).pop()
        [field] = view["blocks"]
        values = {field["block_id"]: {field["element"]["action_id"]: {"value": text}}}
        return self._interact(
            user, type="view_submission", view={**view, "state": {"values": values}}
        )

    def write(self, message, text, user="U1", **more):
        """Put a reply in a thread, without telling the app."""
        reply = {"type": "message", "user": user, "text": html.escape(text, quote=False)}
        reply |= {"ts": _next_ts(), "thread_ts": message.id, **more}
        self.threads.setdefault(message.id, []).append(reply)
        return {**reply, "channel": self._conversation(message)}

    def announce(self, event):
        self.push("events_api", {"type": "event_callback", "event": event})

    def reply(self, message, text, user="U1"):
        return self._told(user, lambda: self.announce(self.write(message, text, user)))

    def say(self, text, user="U1"):
        """Write to the app directly, in no thread."""
        event = {"type": "message", "channel": "D1", "channel_type": "im", "ts": _next_ts()}
        return self._told(user, lambda: self.announce({**event, "user": user, "text": text}))
