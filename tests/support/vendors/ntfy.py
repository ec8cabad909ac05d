from tests.support.vendors.base import Message, Refused, Vendor, as_json


class Ntfy(Vendor):
    token, topic = "tk_a1b2c3d4e5f6g7h8i9j0k1l2m3n4o", "a-secret"

    def channel(self, channel_id="apprise", **settings):
        url = f"ntfy://{self.token}@127.0.0.1:{self.server_port}/{self.topic}"
        return {"id": channel_id, "type": "apprise", "settings": {"url": url, **settings}}

    def serve(self, call):
        if call.headers.get("authorization") != f"Bearer {self.token}":
            raise Refused(403, {"code": 40301, "http": 403, "error": "forbidden"})
        body = call.json
        if len(call.body) > 8192 or len(body["message"].encode()) > 4096:
            raise Refused(413, {"code": 41303, "http": 413, "error": "JSON body too large"})
        assert "x-markdown" not in call.headers
        links = [call.headers["x-click"]] if "x-click" in call.headers else []
        self.messages.append(Message(body["topic"], body["message"], links=links))
        return as_json({"id": "1", "event": "message"})
