"""The turns of a call, as TwiML.

How far the call has come is in the URL that each key is posted to, which Twilio signs.
"""

from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from adapters.calls import Line
from adapters.twilio import account
from adapters.twilio.voice import script
from adapters.twilio.voice.script import Phrase, Script
from askhuman import wire

OUR_VOICE, AGENTS_VOICE = "Polly.Joanna", "Polly.Matthew"
_WAIT_SECONDS = 8
_MOST_TRIES = 3
_HEAR, _AGAIN, _LATER = "1", "*", "0"
_NOT_THEIRS = "There is nothing for you on this call. Look in your Ask Human inbox."
_UNDECIDED = "Nothing was recorded. You can answer in your Ask Human inbox."


@dataclass(frozen=True)
class _Prompt:
    words: str
    url: str
    digits: int = 1


def _twiml(phrases: list[Phrase], prompt: _Prompt | None = None) -> str:
    """Only the prompt listens for keys, so nobody can decide before hearing the rest."""
    response = Element("Response")
    for phrase in phrases:
        _say(response, phrase)
    if prompt:
        attributes = {"action": prompt.url + account.RETRIES, "actionOnEmptyResult": "true"}
        attributes |= {"numDigits": str(prompt.digits), "timeout": str(_WAIT_SECONDS)}
        _say(SubElement(response, "Gather", attributes), Phrase(prompt.words))
    else:
        _say(response, Phrase("Goodbye."))
        SubElement(response, "Hangup")
    return tostring(response, encoding="unicode")


def _say(parent: Element, phrase: Phrase) -> None:
    if text := script.speakable(phrase.text):
        voice = AGENTS_VOICE if phrase.by_agent else OUR_VOICE
        SubElement(parent, "Say", voice=voice).text = text


def greeting(url: str) -> str:
    """Says nothing of the request, since voicemail may be listening."""
    words = f"This is Ask Human, with a message for you. Press {_HEAR} to hear it."
    return _twiml([], _Prompt(words, url))


def announcement(words: str) -> str:
    return _twiml([Phrase(words)])


def turn(url: str, digits: str, line: Line | None) -> str:
    """What follows the keys that were posted to this URL."""
    if line is None:
        return announcement(_NOT_THEIRS)
    base, _, query = url.partition("?")
    state = dict(parse_qsl(query))
    tries = int(state.pop("tries", 1))
    if "heard" not in state and digits != _HEAR:
        if tries >= _MOST_TRIES:
            return _twiml([])
        return greeting(f"{base}?{urlencode({**state, 'tries': tries + 1})}")
    if line.notice is None:
        line.acknowledge()
        return announcement(f"{state.get('note', '')} They are in your Ask Human inbox.")
    if line.notice.request.status not in ("pending", "notified"):
        return announcement("This request has ended, and needs nothing more from you.")
    menu = _Menu(base, line, line.notice.request, script.of(line.notice))
    if "heard" not in state or digits == _AGAIN:
        return menu.read_out()
    if state["heard"] != menu.script.fingerprint:
        return menu.read_out("What I may tell you has changed. Here it is again.")
    if "choice" in state:
        return menu.after_confirming(int(state["choice"]), digits)
    return menu.after_choosing(digits, tries)


@dataclass(frozen=True)
class _Menu:
    url: str
    line: Line
    request: wire.Request
    script: Script

    @property
    def choices(self) -> dict[int, str]:
        """By number, the options that a key may pick."""
        if self.line.why_no_answer:
            return {}
        options = dict(enumerate(self.request.options, 1))
        if self.request.kind != "approval":
            return {} if self.script.missing else options
        return {2: options[2]} if self.script.missing or self.line.why_no_approval else options

    def read_out(self, preface: str = "") -> str:
        phrases = [Phrase(preface), *self.script.phrases, Phrase(self._limits())]
        if self.request.status == "notified":
            self.line.acknowledge()
            return _twiml(phrases)
        return _twiml(phrases, self._prompt())

    def after_choosing(self, digits: str, tries: int) -> str:
        if digits == _LATER:
            self.line.acknowledge()
            return announcement("It is waiting in your Ask Human inbox.")
        if digits in map(str, self.choices):
            return self._ask_to_confirm(int(digits))
        if tries >= _MOST_TRIES:
            return announcement(_UNDECIDED)
        remark = f"That key is not a choice. {self._limits()}" if digits else ""
        return _twiml([Phrase(remark)], self._prompt(tries=tries + 1))

    def after_confirming(self, choice: int, digits: str) -> str:
        if digits != _confirming_key(choice) or choice not in self.choices:
            return _twiml([Phrase(f"Nothing was recorded. {self._limits()}")], self._prompt())
        return announcement(self.line.answer(choice).text)

    def _ask_to_confirm(self, choice: int) -> str:
        label = self.choices[choice]
        if self.request.kind == "approval":
            phrases = [Phrase(f"You chose to {label.lower()}.")]
        else:
            phrases = [Phrase(f"You chose option {choice}:"), Phrase(label, by_agent=True)]
        words = f"Press {_confirming_key(choice)} to confirm, or any other key to go back."
        return _twiml(phrases, _Prompt(words, self._url(choice=choice)))

    def _limits(self) -> str:
        """What cannot be done on this call, why, and where to do it."""
        missing, inbox = self.script.missing, "open your Ask Human inbox."
        if self.request.status == "notified":
            return missing and f"{missing} To see it all, {inbox}"
        if not self.choices:
            return f"To answer, {inbox} {self.line.why_no_answer or missing}"
        if 1 not in self.choices:
            why = missing or self.line.why_no_approval
            return f"This cannot be approved by phone. To approve, {inbox} {why}"
        return ""

    def _prompt(self, **state: int) -> _Prompt:
        choices = self.choices
        if self.request.kind == "approval":
            keys = [f"Press {number} to {label.lower()}." for number, label in choices.items()]
        else:
            keys = [f"Press the number of your option, 1 to {len(choices)}."] if choices else []
        keys += [f"Press {_LATER} to answer in the inbox.", "Press star to hear it again."]
        return _Prompt(" ".join(keys), self._url(**state), digits=2 if len(choices) > 9 else 1)

    def _url(self, **state: int) -> str:
        return f"{self.url}?{urlencode({'heard': self.script.fingerprint, **state})}"


def _confirming_key(choice: int) -> str:
    """Never the key that chose, so that pressing one twice decides nothing."""
    return "5" if choice % 10 == 9 else "9"
