"""Text messages through Twilio. A reply names its request by a short code."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field

from adapters import contacts, content, http, network
from adapters.base import (
    Adapter,
    Advanced,
    DeliveryError,
    MaxPerMinute,
    Note,
    Notice,
    OwnAddress,
    Receipt,
    Secret,
    Settings,
    SetupStep,
)
from adapters.content import Content
from adapters.replies import Incoming, Receive, TakesWebhooks, WebhookCall, WebhookResponse
from adapters.twilio import numbers

# Twilio allows 1,600 characters, but each 153 of them, or 67 with an emoji, is charged for.
_BODY_LIMIT = 600
_LONGEST_QUEUE_SECONDS = 36_000
_MESSAGING_SERVICE = r"MG\w{32}"
_SENDER_NAME = r"(?=.*[A-Za-z])[\w &+-]{1,11}"
_MOST_FIELDS = 200
_CODE_FIRST = re.compile(r"\s*(\w*)[\s:,]*(.*)", re.DOTALL)
# Twilio acts on these itself, so none of them is an answer.
_KEYWORDS = {
    *("STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"),
    *("START", "YES", "UNSTOP", "HELP", "INFO"),
}


def _number(text: str) -> str:
    return text and contacts.e164(text.removeprefix("whatsapp:"))


def _sender(text: str) -> str:
    """A number, or else a Messaging Service, short code or sender name, as it was given."""
    is_name = re.fullmatch(rf"{_MESSAGING_SERVICE}|\d{{5,6}}|{_SENDER_NAME}", text)
    return text if is_name else _number(text)


class SmsSettings(Settings):
    account_sid: http.Token = Field(
        title="Account SID", description="From the Twilio console.", examples=["AC..."]
    )
    auth_token: Annotated[str, Secret] = Field(
        min_length=1,
        title="Auth token",
        description="The account's own, not an API key: Twilio signs replies with it.",
    )
    sender: Annotated[str, AfterValidator(_sender)] = Field(
        alias="from",
        min_length=1,
        title="From",
        description="Your Twilio number, a Messaging Service SID, or a sender name. "
        "Nobody can reply to a name, so its texts carry only a link.",
        examples=["+12025550100"],
    )
    to: Annotated[Annotated[str, AfterValidator(_number)] | None, OwnAddress] = Field(
        None,
        title="To",
        description="Gets the notices of steps that name no people, and may answer them.",
        examples=["+12025550101"],
    )
    max_per_minute: MaxPerMinute = 5
    signing_secret: Annotated[str | None, Secret, Advanced] = Field(
        None,
        title="Webhook signing secret",
        description="The secret of a shared key, if Twilio signs your webhooks with one.",
    )
    api_url: http.ApiUrl = "https://api.twilio.com"


SettingsT = TypeVar("SettingsT", bound=SmsSettings)


def how_to_answer(notice: Notice, shown: Content) -> str:
    code, words = notice.code, ""
    if code and notice.request.kind == "approval":
        ways = [f"{code} {number} to {label.lower()}" for number, label in shown.choices.items()]
        words = f"Reply {' or '.join(ways)}."
    elif code and (shown.choices or shown.takes_text):
        words = f"Reply {code} and then {'the number' if shown.choices else 'your answer'}."
    return f"{words} {shown.link_label}: {notice.reply_url}".strip()


class Texting(Adapter[SettingsT], TakesWebhooks):
    contact_kind = contacts.PHONE
    prefix: ClassVar[str] = ""  # of Twilio's addresses
    webhook_path = "twilio"

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self.uses_codes = not re.fullmatch(_SENDER_NAME, settings.sender)

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        title = "For replies by text, set this as the number's incoming-message webhook in Twilio"
        # Without the fragment, Twilio drops a reply that comes while the service is restarting.
        return [SetupStep(title, f"{webhook_url}#rc=3&rp=all")] if webhook_url else []

    @property
    def allowed_senders(self) -> list[str]:
        return [self.settings.to] if self.settings.to else []

    @property
    def account(self) -> str:
        return f"{self.source}:{self.settings.account_sid}"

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
        if self._can_call_back(message.status_url):
            fields["status_callback"] = message.status_url
        account = (settings.api_url, settings.account_sid, settings.auth_token)
        api.create_message(*account, to=self.prefix + number, **fields)
        return number

    def _can_call_back(self, url: str) -> bool:
        """Twilio refuses a whole message whose callback it could never reach."""
        host, twilio = (urlsplit(one).hostname or "" for one in (url, self.settings.api_url))
        is_public = "." in host and "_" not in host and not network.is_loopback(host)
        return bool(host) and (is_public or network.is_loopback(twilio))

    def is_authentic(self, call: WebhookCall) -> bool:
        from twilio.request_validator import RequestValidator, get_signature_algorithm

        signature = call.headers.get("x-twilio-signature", "")
        how = call.headers.get("x-twilio-webhooks-signature-settings")
        return any(
            RequestValidator(secret).validate(
                call.url, _Form(call), signature, get_signature_algorithm(how)
            )
            for secret in filter(None, (self.settings.auth_token, self.settings.signing_secret))
        )

    def handle(self, call: WebhookCall, receive: Receive) -> WebhookResponse:
        from twilio.twiml.messaging_response import MessagingResponse

        response = MessagingResponse()
        if (incoming := self._incoming(_Form(call))) and (feedback := receive(incoming)):
            response.message(feedback.text)
        return WebhookResponse(str(response), "text/xml; charset=utf-8")

    def _incoming(self, form: "_Form") -> Incoming | None:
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

        form = _Form(call)
        has_failed = form.get("MessageStatus") in ("undelivered", "failed")
        return api.undelivered(form.get("ErrorCode", "")) if has_failed else None


class _Form(dict[str, str]):
    """A call's fields. The signature covers every value of one that is repeated."""

    def __init__(self, call: WebhookCall) -> None:
        self._pairs = parse_qsl(call.body.decode(), True, max_num_fields=_MOST_FIELDS)
        super().__init__(self._pairs)

    def getall(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]


class Sms(Texting[SmsSettings]):
    label = "SMS"
    description = "Texts a link and a reply code through Twilio."
    settings_model = SmsSettings
    source = "sms"
    source_in_words = "by SMS"
