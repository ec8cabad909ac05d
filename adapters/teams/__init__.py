"""Microsoft Teams, as an Adaptive Card posted to a Workflows trigger."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from adapters import content, http
from adapters.base import Adapter, MaxPerMinute, Note, Notice, Receipt, Settings

# A larger card is accepted and then fails, unseen, inside the flow.
_BODY_BYTES = 14_000
_BETWEEN_BRACES = re.compile(r"(?<=\{)(?=\{)")
_TITLE: dict[str, object] = {"weight": "Bolder", "size": "Medium"}
_QUIET: dict[str, object] = {"isSubtle": True}


class TeamsSettings(Settings):
    url: http.SecretUrl = Field(
        title="Workflow URL",
        description='From the Workflows template "Send webhook alerts to a channel".',
    )
    max_per_minute: MaxPerMinute = 5

    @field_validator("url")
    @classmethod
    def _is_a_workflow(cls, url: str) -> str:
        if (urlsplit(url).hostname or "").endswith(".webhook.office.com"):
            raise ValueError("Office 365 connectors are retired; make a webhook in Workflows")
        return url


def _paragraph(text: str, **style: object) -> dict[str, Any]:
    """A TextRun reads no Markdown, and `{{DATE()}}` is not expanded across two of them."""
    runs = [{"type": "TextRun", "text": run, **style} for run in _BETWEEN_BRACES.split(text)]
    return {"type": "RichTextBlock", "inlines": runs}


def _size(text: str) -> int:
    bytes_a_run = 60
    quoted = json.dumps(text, ensure_ascii=False)
    return len(quoted.encode()) - 2 + bytes_a_run * len(_BETWEEN_BRACES.findall(text))


class Teams(Adapter[TeamsSettings]):
    label = "Microsoft Teams"
    description = "Posts a card with a link in one channel, through a workflow."
    settings_model = TeamsSettings
    max_in_flight = 2

    def send(self, notice: Notice) -> Receipt:
        shown = content.compose(notice, _BODY_BYTES, _size)
        paragraphs: list[tuple[str, dict[str, object]]] = [
            (shown.heading, _TITLE),
            (shown.facts, _QUIET),
            (shown.question, {}),
            (shown.action, {"fontType": "Monospace"}),
            (shown.context, {}),
            (shown.options, {}),
            (shown.remark, _QUIET),
        ]
        body = [_paragraph(text, **style) for text, style in paragraphs if text]
        self._post(body, notice.reply_url, shown.link_label)
        return Receipt(shown.complete)

    def send_note(self, note: Note) -> None:
        body = [_paragraph(note.subject, **_TITLE), _paragraph(note.text)]
        self._post(body, note.url, note.url_label)

    def _post(self, body: list[dict[str, Any]], url: str | None, label: str) -> None:
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.4",  # later versions have failed to display through Workflows
            "msteams": {"width": "Full"},
            "body": body,
            "actions": [{"type": "Action.OpenUrl", "title": label, "url": url}] if url else [],
        }
        attachment = {
            "contentType": "application/vnd.microsoft.card.adaptive",
            "contentUrl": None,
            "content": card,
        }
        http.post(self.settings.url, json={"type": "message", "attachments": [attachment]})
