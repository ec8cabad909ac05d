"""What every Twilio channel shares: the account's settings, and its signed webhooks."""

from typing import Annotated, TypeVar
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, Field

from adapters import contacts, http, network
from adapters.base import Adapter, Advanced, MaxPerMinute, OwnAddress, Secret, Settings
from adapters.replies import TakesWebhooks, WebhookCall

# Ends a webhook's URL. Without it, Twilio drops a call that comes while the service is restarting.
RETRIES = "#rc=3&rp=all"
_MOST_FIELDS = 200


def number(text: str) -> str:
    return text and contacts.e164(text.removeprefix("whatsapp:"))


class TwilioSettings(Settings):
    account_sid: http.Token = Field(
        title="Account SID", description="From the Twilio console.", examples=["AC..."]
    )
    auth_token: Annotated[str, Secret] = Field(
        min_length=1,
        title="Auth token",
        description="The account's own, not an API key: Twilio signs its webhooks with it.",
    )
    sender: str = Field(alias="from")
    to: Annotated[Annotated[str, AfterValidator(number)] | None, OwnAddress] = Field(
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


SettingsT = TypeVar("SettingsT", bound=TwilioSettings)


class TwilioChannel(Adapter[SettingsT], TakesWebhooks):
    contact_kind = contacts.PHONE
    webhook_path = "twilio"

    @property
    def allowed_senders(self) -> list[str]:
        return [self.settings.to] if self.settings.to else []

    @property
    def account(self) -> str:
        return f"{self.source}:{self.settings.account_sid}"

    def can_call_back(self, url: str) -> bool:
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
                call.url, Form(call), signature, get_signature_algorithm(how)
            )
            for secret in filter(None, (self.settings.auth_token, self.settings.signing_secret))
        )


class Form(dict[str, str]):
    """A call's fields. The signature covers every value of one that is repeated."""

    def __init__(self, call: WebhookCall) -> None:
        self._pairs = parse_qsl(call.body.decode(), True, max_num_fields=_MOST_FIELDS)
        super().__init__(self._pairs)

    def getall(self, name: str) -> list[str]:
        return [value for key, value in self._pairs if key == name]
