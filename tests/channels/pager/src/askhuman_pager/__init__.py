"""An adapter for a made-up paging service, as another package would add one."""

import hmac
import json
from typing import Annotated

from pydantic import Field

from adapters import content, http
from adapters.base import Adapter, MaxPerMinute, Receipt, Secret, Settings, SetupStep
from adapters.contacts import ContactKind
from adapters.replies import Incoming, TakesWebhooks, WebhookResponse


def pager_id(text):
    if not text.removeprefix("#").isdecimal():
        raise ValueError("a pager id is a number")
    return text.removeprefix("#")


class PagerSettings(Settings):
    api_url: http.ApiUrl = "https://pager.example.com"
    key: Annotated[http.Token, Secret] = Field(title="API key")
    max_per_minute: MaxPerMinute = 10


class Pager(Adapter[PagerSettings], TakesWebhooks):
    label = "Pager"
    description = "Pages each person named, and takes their reply."
    settings_model = PagerSettings
    contact_kind = ContactKind("pager_id", "pager id", "On the back of the pager.", pager_id)
    source = "pager"
    source_in_words = "by pager"
    webhook_path = "pager"
    account = "pager"
    allowed_senders = ()

    @classmethod
    def setup_steps(cls, webhook_url):
        return [SetupStep("Have replies posted here", webhook_url)] if webhook_url else []

    def send(self, notice):
        shown = content.compose(notice, 1000)
        page_id = self._page(notice.to, shown.plain_text(notice.reply_url))
        return Receipt(shown.complete, message_key=page_id)

    def send_note(self, note):
        self._page(note.to, note.plain_text)

    def _page(self, to, text):
        page = {"to": self.address(to), "text": text}
        headers = {"Authorization": self.settings.key}
        return http.post(f"{self.settings.api_url}/pages", json=page, headers=headers).data["id"]

    def is_authentic(self, call):
        signature = hmac.digest(self.settings.key.encode(), call.body, "sha256").hex()
        return hmac.compare_digest(signature.encode(), call.headers.get("signature", "").encode())

    def handle(self, call, receive):
        reply = json.loads(call.body)
        incoming = Incoming(reply["id"], reply["page"], reply["from"], reply["text"], typed=True)
        feedback = receive(incoming)
        return WebhookResponse(feedback.text if feedback else "")
