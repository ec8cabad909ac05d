"""Text messages through Twilio. A reply names its request by a short code."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, Field

from adapters import content
from adapters.base import (
    DeliveryError,
    Note,
    Notice,
    Receipt,
    SetupStep,
)
from adapters.content import Content
from adapters.replies import Incoming, Receive, WebhookCall, WebhookResponse
from adapters.twilio import account, numbers
from adapters.twilio.account import Form, TwilioChannel, TwilioSettings

# Twilio allows 1,600 characters, but each 153 of them, or 67 with an emoji, is charged for.
_BODY_LIMIT = 600
_LONGEST_QUEUE_SECONDS = 36_000
_MESSAGING_SERVICE = r"MG\w{32}"
_SENDER_NAME = r"(?=.*[A-Za-z])[\w &+-]{1,11}"
_CODE_FIRST = re.compile(r"\s*(\w*)[\s:,]*(.*)", re.DOTALL)
# Twilio acts on these itself, so none of them is an answer.
_KEYWORDS = {
    *("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"),
    *("START", "YES", "UNSTOP", "HELP", "INFO"),
}


def _sender(text: str) -> str:
    """A number, or else a Messaging Service, short code or sender name, as it was given."""
    is_name = re.fullmatch(rf"{_MESSAGING_SERVICE}|\d{{5,6}}|{_SENDER_NAME}", text)
    return text if is_name else account.number(text)


class SmsSettings(TwilioSettings):
    sender: Annotated[str, AfterValidator(_sender)] = Field(
        alias="from",
        min_length=1,
        title="From",
        description="Your Twilio number, a Messaging Service SID, or a sender name. "
        "Nobody can reply to a name, so its texts carry only a link.",
        examples=["+12025550100"],
    )


SettingsT = TypeVar("SettingsT", bound=SmsSettings)


def how_to_answer(notice: Notice, shown: Content) -> str:
    code, words = notice.code, ""
    if code and notice.request.kind == "approval":
        ways = [f"{code} {number} to {label.lower()}" for number, label in shown.choices.items()]
        words = f"Reply {' or '.join(ways)}."
    elif code and (shown.choices or shown.takes_text):
        words = f"Reply {code} and then {'the number' if shown.choices else 'your answer'}."
    return f"{words} {shown.link_label}: {notice.reply_url}".strip()


class Texting(TwilioChannel[SettingsT]):
    prefix: ClassVar[str] = ""  # of Twilio's addresses

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self.uses_codes = not re.fullmatch(_SENDER_NAME, settings.sender)

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        title = "For replies by text, set this as the number's incoming-message webhook in Twilio"
        return [SetupStep(title, webhook_url + account.RETRIES)] if webhook_url else []

    def send(self, notice: Notice) -> Receipt:
        fields, complete = self.wording(notice)
        if deadline := notice.request.expires_at:
            seconds = int((deadline - datetime.now(UTC)).total_seconds())
            fields["validity_period"] = min(max(seconds, 60), _LONGEST_QUEUE_SECONDS)
        number = self._create(notice, fields)
        return Receipt(complete, message_key=f"{number}:{notice.code}" if notice.code else None)

    def wording(self, notice: Notice) -> tuple[dict[str, Any], bool]:
        """The fields that carry the message, and whether they show everything."""
        shown = content.compose(notice, _BODY_LIMIT)
        return {"body": shown.plain_text(how_to_answer(notice, shown))}, shown.complete

    def send_note(self, note: Note) -> None:
        self._create(note, self.note_wording(note))

    def note_wording(self, note: Note) -> dict[str, Any]:
        return {"body": note.plain_text}

    def _create(self, message: Notice | Note, fields: dict[str, Any]) -> str:
        from adapters.twilio import api  # slow to load

        settings, number = self.settings, self.address(message.to)
        if re.fullmatch(_MESSAGING_SERVICE, settings.sender):
            fields["messaging_service_sid"] = settings.sender
        else:
            fields["from_"] = self.prefix + settings.sender
        if self.can_call_back(message.status_url):
            fields["status_callback"] = message.status_url
        api.create_message(settings, to=self.prefix + number, **fields)
        return number

    def handle(self, call: WebhookCall, receive: Receive) -> WebhookResponse:
        from twilio.twiml.messaging_response import MessagingResponse

        response = MessagingResponse()
        if (incoming := self._incoming(Form(call))) and (feedback := receive(incoming)):
            response.message(feedback.text)
        return WebhookResponse(str(response), "text/xml; charset=utf-8")

    def _incoming(self, form: Form) -> Incoming | None:
        body, sender = form.get("Body", ""), form.get("From", "")
        is_keyword = form.get("OptOutType") or body.strip().upper() in _KEYWORDS
        if is_keyword or not form.get("MessageSid") or not sender.startswith(f"{self.prefix}+"):
            return None
        code, text = _CODE_FIRST.findall(body)[0]

        def sent_by(number: str, *other_forms: Incoming) -> Incoming:
            key = f"{number}:{code.upper()}"
            return Incoming(
                form["MessageSid"], key, number, text, typed=True, other_forms=other_forms
            )

        number = sender.removeprefix(self.prefix)
        other = numbers.other_form(number)
        return sent_by(number, sent_by(other)) if other else sent_by(number)

    def failure(self, call: WebhookCall) -> DeliveryError | None:
        from adapters.twilio import api

        form = Form(call)
        has_failed = form.get("MessageStatus") in ("undelivered", "failed")
        return api.undelivered(form.get("ErrorCode", "")) if has_failed else None


class Sms(Texting[SmsSettings]):
    label = "SMS"
    description = "Texts a link and a reply code through Twilio."
    settings_model = SmsSettings
    source = "sms"
    source_in_words = "by SMS"
