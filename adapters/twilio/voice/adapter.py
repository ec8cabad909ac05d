"""Places a call, and reads what Twilio posts about it."""

from typing import Annotated
from urllib.parse import urlencode

from pydantic import AfterValidator, Field

from adapters.base import DeliveryError, MaxPerMinute, Note, Notice, Receipt
from adapters.calls import LONGEST_CALL_SECONDS, CallIdentity, Line, PlacesCalls
from adapters.replies import Receive, WebhookCall, WebhookResponse
from adapters.twilio import account
from adapters.twilio.account import Form, TwilioChannel, TwilioSettings
from adapters.twilio.voice import dialogue, script

_RING_SECONDS = 30
_QUEUE_SECONDS = 60  # allowed for Twilio to start ringing
_XML = "text/xml; charset=utf-8"
_ENDINGS = {
    "completed": "The call ended with no decision, or reached voicemail.",
    "no-answer": "Nobody answered the call.",
    "busy": "The line was busy.",
    "canceled": "The call was cancelled at Twilio.",
    "failed": "The call could not be connected.",
}


class VoiceSettings(TwilioSettings):
    sender: Annotated[str, AfterValidator(account.number)] = Field(
        alias="from",
        min_length=1,
        title="From",
        description="A number of your Twilio account that can place calls.",
        examples=["+12025550100"],
    )
    max_per_minute: MaxPerMinute = 1


class Voice(TwilioChannel[VoiceSettings], PlacesCalls):
    label = "Phone call"
    description = "Rings through Twilio, reads the request out, and takes a key as the answer."
    settings_model = VoiceSettings
    source = "voice"
    source_in_words = "by phone"
    carries_links = False

    def send(self, notice: Notice) -> Receipt:
        self._check_reachable(notice.status_url if notice.reply_url else None)
        call_sid = self._call(notice, dialogue.greeting(notice.status_url))
        return Receipt(not script.of(notice).missing, message_key=call_sid)

    def send_note(self, note: Note) -> Receipt:
        if note.type not in ("test", "digest"):
            raise DeliveryError("A phone call cannot carry a link.", permanent=True)
        self._check_reachable(note.url)
        words = f"{note.subject}. {note.text}"
        if note.status_url:
            twiml = dialogue.greeting(f"{note.status_url}?{urlencode({'note': words})}")
        else:
            twiml = dialogue.announcement(words)
        return Receipt(message_key=self._call(note, twiml))

    def _check_reachable(self, url: str | None) -> None:
        if not (url and self.can_call_back(url)):
            raise DeliveryError(
                "Calls need a server that Twilio can reach.",
                detail="Set ASKHUMAN_PUBLIC_URL to an address on the internet.",
                permanent=True,
            )

    def _call(self, message: Notice | Note, twiml: str) -> str:
        from adapters.twilio import api  # slow to load

        report = {"status_callback": message.status_url + account.RETRIES}
        return api.create_call(
            self.settings,
            to=self.address(message.to),
            from_=self.settings.sender,
            twiml=twiml,
            timeout=_RING_SECONDS,
            time_limit=LONGEST_CALL_SECONDS - _RING_SECONDS - _QUEUE_SECONDS,
            **(report if message.status_url else {}),
        )

    def identify(self, call: WebhookCall) -> CallIdentity:
        form = Form(call)
        return CallIdentity(form.get("CallSid", ""), form.get("To", ""))

    def speak(self, call: WebhookCall, line: Line | None) -> WebhookResponse:
        return WebhookResponse(dialogue.turn(call.url, Form(call).get("Digits", ""), line), _XML)

    def failure(self, call: WebhookCall) -> DeliveryError | None:
        form = Form(call)
        if (status := form.get("CallStatus", "")) not in _ENDINGS:
            return None
        detail = f"Twilio error {form.get('ErrorCode') or 'unknown'}" if status == "failed" else ""
        return DeliveryError(_ENDINGS[status], detail=detail, permanent=True)

    def handle(self, call: WebhookCall, receive: Receive) -> WebhookResponse:
        """Someone has rung back. A caller's number is easily forged, so they hear no request."""
        return WebhookResponse(dialogue.announcement("Your requests are in the inbox."), _XML)
