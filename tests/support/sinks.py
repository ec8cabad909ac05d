"""Real servers on loopback that keep what they are sent."""

import base64
import email
import email.policy
import json
import re
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.programs import eventually, free_port

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"a webhook secret for tests").decode()


@dataclass
class Call:
    method: str
    path: str
    headers: dict  # names in lower case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, self.path, headers, body)
        self.server.calls.append(call)
        status, reply_headers, reply = self.server.respond(call)
        self.send_response(status)
        for name, value in {**reply_headers, "Content-Length": len(reply)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PATCH = do_POST  # noqa: N815

    def log_message(self, *_):
        pass


class HttpSink(ThreadingHTTPServer):
    """Answers with the statuses queued in `replies`, then with 200."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.replies = deque()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # callers are killed on purpose

    def respond(self, call):
        """The status, headers and body of the reply."""
        reply = self.replies.popleft() if self.replies else 200
        return reply if isinstance(reply, tuple) else (reply, {}, b"")

    def channel(self, channel_id="hook", **settings):
        settings = {"url": self.url, "secret": WEBHOOK_SECRET, **settings}
        return {"id": channel_id, "type": "webhook", "settings": settings}

    def events_for(self, request):
        events = [call.json for call in self.calls]
        return [one for one in events if one["data"].get("request", {}).get("id") == request["id"]]

    def reply_url(self, request):
        return eventually(lambda: self.events_for(request))[0]["data"]["reply_url"]


class MailSink:
    def __init__(self, **options):
        self.messages = []
        self.envelopes = []
        self.port = free_port()
        self._server = Controller(
            self, hostname="127.0.0.1", port=self.port, ready_timeout=30, **options
        )

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.envelopes.append(envelope)
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    def channel(self, channel_id="mail", **settings):
        usual = {"host": "127.0.0.1", "port": self.port, "security": "none"}
        addresses = {"from": "ask@example.com", "to": "team@example.com"}
        return {"id": channel_id, "type": "email", "settings": {**usual, **addresses, **settings}}

    def to(self, address):
        return [message for message in self.messages if address in message["To"]]

    def reply_url(self, address="team@example.com"):
        """The link in the latest message to this address."""
        text = eventually(lambda: self.to(address))[-1].get_body("plain").get_content()
        return re.findall(r"http\S+/r/[\w-]+", text)[-1]
