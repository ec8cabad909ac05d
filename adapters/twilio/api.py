"""Twilio's library, sending over the same bounded HTTP as every other provider."""

import logging
from typing import Any

import httpx
from twilio.http import HttpClient
from twilio.http.response import Response
from twilio.rest import Client

from adapters import http
from adapters.base import DeliveryError
from adapters.twilio.account import TwilioSettings

_REPLY_LOST = (httpx.ReadTimeout, httpx.ReadError, httpx.RemoteProtocolError)
_TRIAL = "A Twilio trial account cannot send messages such as these; upgrade the account."
_MEANINGS = {
    "20003": "Twilio did not accept the account SID and auth token.",
    "21210": "The calling number is not one of the account's, nor verified for it.",
    "21211": "The recipient's number is not valid.",
    "21212": "Twilio does not accept this sender; use one of the account's numbers.",
    "21215": "The Twilio account may not call this region; see its geographic permissions.",
    "21219": "A Twilio trial account calls only verified numbers.",
    "21408": "The Twilio account may not send to this region.",
    "21606": "The sending number cannot send this kind of message.",
    "21608": "A Twilio trial account sends only to verified numbers.",
    "21610": "The recipient has opted out; they can text START to opt in again.",
    "21612": "This sender cannot reach the recipient's country; some take no sender names.",
    "21614": "The recipient's number is not a mobile number.",
    "30003": "The recipient's phone could not be reached.",
    "30005": "The recipient's number is unknown to its carrier.",
    "30006": "The recipient's number is a landline.",
    "30007": "The carrier filtered the message out.",
    "30032": "The sending number needs toll-free verification.",
    "30034": "The sending number needs 10DLC registration.",
    "63016": "WhatsApp takes only a template outside its 24-hour window; set content_sid.",
    "572006": _TRIAL,
}


def _meaning(refusal: dict[str, Any]) -> str:
    code = str(refusal.get("code"))
    # A trial's limits come under several codes, among them that of wrong credentials.
    if code not in ("21219", "21608") and "trial account" in str(refusal.get("message")).lower():
        return _TRIAL
    if code.isdecimal() and len(code) <= 6:
        return _MEANINGS.get(code, f"Twilio refused the message, with its error {code}.")
    return ""


class _Transport(HttpClient):  # type: ignore[misc]
    def __init__(self, api_url: str, *, may_repeat: bool) -> None:
        """Unless `may_repeat`, a request that Twilio may have acted on fails for good."""
        super().__init__(logging.getLogger(__name__), is_async=False)
        self._api_url = api_url
        self._may_repeat = may_repeat

    def request(self, method: str, uri: str, **given: Any) -> Response:
        # The library would pick a host by the TWILIO_EDGE and TWILIO_REGION variables.
        url = f"{self._api_url}/{uri.split('/', 3)[3]}"
        arguments = {name: given[name] for name in ("data", "headers", "auth")}
        try:
            reply = http.call(method, url, **arguments)
        except DeliveryError as error:
            error.permanent |= not self._may_repeat and isinstance(error.__context__, _REPLY_LOST)
            raise
        if not reply.is_success:
            raise reply.error(_meaning(reply.data))
        if "sid" not in reply.data:
            unreadable = reply.unreadable()
            unreadable.permanent = not self._may_repeat
            raise unreadable
        return Response(reply.status, reply.text, reply.headers)


def _client(settings: TwilioSettings, *, may_repeat: bool) -> Client:
    transport = _Transport(settings.api_url, may_repeat=may_repeat)
    return Client(settings.account_sid, settings.auth_token, http_client=transport)


def create_message(settings: TwilioSettings, **fields: Any) -> None:
    _client(settings, may_repeat=True).messages.create(**fields)


def create_call(settings: TwilioSettings, **fields: Any) -> str:
    """Gives the call's SID."""
    return str(_client(settings, may_repeat=False).calls.create(**fields).sid)


def undelivered(code: str) -> DeliveryError:
    summary = _MEANINGS.get(code, "The message was accepted, but could not be delivered.")
    return DeliveryError(summary, detail=f"Twilio error {code or 'unknown'}", permanent=True)
