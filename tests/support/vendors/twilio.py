import base64
import json
import re
import secrets
from xml.etree import ElementTree

from twilio.request_validator import RequestValidator

from adapters.twilio.whatsapp import TEMPLATE
from tests.support.vendors.base import Message, Refused, Vendor, as_json, form_of, utf16

SHARED_NUMBER = "+12025550199"


def refuse(code, status=400):
    raise Refused(status, {"code": code, "message": "Refused.", "status": status})


class Twilio(Vendor):
    """`web` is an HTTP client for the service, and `public_url` is where Twilio thinks it is."""

    resource = "Messages"

    def __init__(self, channel_type="sms", **settings):
        super().__init__()
        self.channel_type, self._settings = channel_type, settings
        self.prefix = "whatsapp:" * (channel_type == "whatsapp")
        self.sid, self.token = f"AC{secrets.token_hex(16)}", secrets.token_hex(16)
        self.web, self.public_url = None, "http://testserver"
        self.forms = {}

    def channel(self, channel_id=None, **settings):
        usual = {"account_sid": self.sid, "auth_token": self.token, "api_url": self.url}
        usual |= {"from": "+12025550100", "to": SHARED_NUMBER, **self._settings}
        identity = {"id": channel_id or self.channel_type, "type": self.channel_type}
        return {**identity, "settings": {**usual, **settings}}

    def serve(self, call):
        credentials = base64.b64encode(f"{self.sid}:{self.token}".encode()).decode()
        if call.headers["authorization"] != f"Basic {credentials}":
            refuse(20003, 401)
        if call.path != f"/2010-04-01/Accounts/{self.sid}/{self.resource}.json":
            refuse(20404, 404)
        return self.create(call)

    def create(self, call):
        form = form_of(call)
        if not re.fullmatch(rf"{self.prefix}\+\d+", form["To"]):
            refuse(21211)
        if self.prefix and "From" in form and not form["From"].startswith(f"{self.prefix}+"):
            refuse(21910)
        if not 1 <= int(form.get("ValidityPeriod", 1)) <= 36_000:
            refuse(21652)
        message = Message(form["To"].removeprefix(self.prefix), _text_of(form))
        message.id = f"SM{secrets.token_hex(16)}"
        self.forms[message.id] = form
        self.messages.append(message)
        return as_json({"sid": message.id, "status": "queued"}, 201)

    def call_back(self, url, form, token=None, algorithm=None):
        signature = RequestValidator(token or self.token).compute_signature(url, form, algorithm)
        headers = {"X-Twilio-Signature": signature, "Host": "inside.example.com"}
        if algorithm:
            headers["X-Twilio-Webhooks-Signature-Settings"] = f"key=a_key,algorithm={algorithm}"
        return self.web.post(url.removeprefix(self.public_url), data=form, headers=headers)

    def text(self, body, sender=SHARED_NUMBER, **more):
        """Text the service, and give what it texts back."""
        form = {"MessageSid": f"SM{secrets.token_hex(16)}", "From": self.prefix + sender}
        url = f"{self.public_url}/api/twilio/{self.channel_type}"
        response = self.call_back(url, {**form, "Body": body, **more})
        assert response.status_code == 200, response.text
        return ElementTree.fromstring(response.text).findtext("Message")

    def code_in(self, message):
        return re.search(r"Reply (\w{5}) ", message.text)[1]

    def reply(self, message, text, user=None):
        return self.text(f"{self.code_in(message)} {text}", user or message.to)

    def press(self, message, number, user=None):
        return self.reply(message, str(number), user)

    def say(self, text):
        return self.text(text)

    def report(self, message, status, code=""):
        form = {"MessageSid": message.id, "MessageStatus": status, "ErrorCode": code}
        return self.call_back(self.forms[message.id]["StatusCallback"], form)


def _text_of(form):
    if "ContentSid" not in form:
        if utf16(form["Body"]) > 1600:
            refuse(21617)
        return form["Body"]
    variables = json.loads(form["ContentVariables"])
    if "Body" in form or any(re.search(r"^$|[\n\t]| {5}", one) for one in variables.values()):
        refuse(21656)
    text = re.sub(r"\{\{(\d)\}\}", lambda slot: variables[slot[1]], TEMPLATE)
    if utf16(text) > 1024:
        refuse(21658)
    return text
