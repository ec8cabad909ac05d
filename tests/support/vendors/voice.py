"""Twilio's calls: takes one, and walks its TwiML as the person presses keys."""

import re
import secrets
from urllib.parse import urldefrag
from xml.etree import ElementTree

from tests.support.callers import Caller
from tests.support.vendors.base import Message, as_json, form_of
from tests.support.vendors.twilio import Twilio, refuse


class PhoneCall:
    def __init__(self, twilio, form):
        self.twilio, self.form, self.to = twilio, form, form["To"]
        self.sid = f"CA{secrets.token_hex(16)}"
        self.said = []  # of the latest turn: each voice, its words, and whether keys counted
        self.gather = None
        self.is_over = False

    @property
    def heard(self):
        return " ".join(words for _, words, _ in self.said)

    @property
    def menu(self):
        return " ".join(words for _, words, takes_keys in self.said if takes_keys)

    def pick_up(self):
        self._play(self.form["Twiml"])
        return self

    def post(self, url, status="in-progress", **fields):
        form = {"CallSid": self.sid, "To": self.to, "From": self.form["From"], "CallStatus": status}
        twilio = self.twilio
        return twilio.call_back(urldefrag(url).url, form | fields, algorithm=twilio.algorithm)

    def press(self, *entries):
        """Each entry answers one prompt; an empty one is silence. Gives what was heard last."""
        for digits in entries:
            assert self.gather is not None, f"Nothing listens for a key after: {self.heard}"
            assert len(digits) <= int(self.gather.get("numDigits"))
            assert digits or self.gather.get("actionOnEmptyResult") == "true"
            response = self.post(self.gather.get("action"), Digits=digits)
            assert response.status_code == 200, response.text
            assert response.headers["content-type"].startswith("text/xml")
            self._play(response.text)
        return self.heard

    def end(self, status="completed", **fields):
        self.is_over, self.gather = True, None
        if url := self.form.get("StatusCallback"):
            assert self.post(url, status, **fields).status_code == 204

    def _play(self, twiml):
        assert len(twiml.encode()) <= 64_000
        response, self.said = ElementTree.fromstring(twiml), []
        assert response.tag == "Response"
        for verb in response:
            assert verb.tag in ("Say", "Gather", "Hangup")
            for say in verb.iter("Say"):
                assert len(say) == 0
                assert len(say.text) <= 3000
                assert not re.search("[<>&]", say.text), "a speech engine may take it for SSML"
                self.said.append((say.get("voice"), say.text, verb.tag == "Gather"))
            if verb.tag == "Gather":
                self.gather = verb
                return
        self.end()


class Voice(Twilio):
    resource = "Calls"

    def __init__(self):
        self._messages, self.rung, self.algorithm = [], [], None
        super().__init__("voice", max_per_minute=10)
        self.web = Caller.in_process("none")

    def create(self, call):
        form = form_of(call)
        if not all(re.fullmatch(r"\+\d+", form[name]) for name in ("To", "From")):
            refuse(21211)
        if len(form["Twiml"]) > 4000:
            refuse(32018)
        self.rung.append(PhoneCall(self, form))
        return as_json({"sid": self.rung[-1].sid, "status": "queued"}, 201)

    @property
    def messages(self):
        """What someone hears who takes each call, and leaves the answer for the inbox."""
        for call in self.rung:
            if not call.is_over:
                heard = call.heard if call.pick_up().is_over else call.press("1")
                keys = {word.title(): key for key, word in re.findall(r"(\d) to (\w+)", call.menu)}
                self._messages.append(Message(call.to, heard, call.sid, keys))
                if not call.is_over:
                    call.press("0")
        return self._messages

    @messages.setter
    def messages(self, messages):
        self._messages = messages
