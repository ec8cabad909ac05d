"""WhatsApp through Twilio: like SMS, but as a template when one is given."""

import json
import re
from typing import Any

from pydantic import Field

from adapters import content, http
from adapters.base import Note, Notice, SetupStep
from adapters.twilio.sms import SmsSettings, Texting, how_to_answer

# WhatsApp rejects a template that does not say what it is for, or is mostly variables.
TEMPLATE = (
    "There is an update on a request in your organization's AskHuman account.\n\n"
    "Request details: {{1}}\n\n"
    "What to do next: {{2}}\n\n"
    "You receive this because your administrator listed you as a responder."
)
_MOST_IN_VARIABLES = 1024 - len(TEMPLATE)
_LEAST_SHOWN = 50
# WhatsApp has no escapes: it would take these marks as formatting, and hide them.
_FORMATTED = re.compile(r"(?<![^\W_])([*_~`])(?!\1)(?=\S)[^\n]*?(?<=\S)\1(?![^\W_])|```[\s\S]+?```")


class WhatsAppSettings(SmsSettings):
    content_sid: http.Token | None = Field(
        None,
        title="Template SID",
        description="An approved template with {{1}} for the question and {{2}} for how to answer. "
        "Without one, WhatsApp delivers only within 24 hours of the person's last message.",
        examples=["HX..."],
    )


def _on_one_line(text: str) -> str:
    """A template's variable may hold no line break, tab, or long run of spaces."""
    text = text.replace("\r", "").replace("\n", " \u21b5 ").replace("\t", "\u21e5")
    return re.sub(" {4,}", lambda spaces: "\xb7" * len(spaces[0]), text)


def _size(text: str) -> int:
    return content.utf16_size(_on_one_line(text))


class WhatsApp(Texting[WhatsAppSettings]):
    label = "WhatsApp"
    description = "Sends a link and a reply code through Twilio."
    settings_model = WhatsAppSettings
    source = "whatsapp"
    source_in_words = "on WhatsApp"
    prefix = "whatsapp:"
    last_resort = True

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        title = "Have this approved as a Utility template in Twilio, and give its SID below"
        return [SetupStep(title, TEMPLATE), *super().setup_steps(webhook_url)]

    def wording(self, notice: Notice) -> tuple[dict[str, Any], bool]:
        if self.settings.content_sid:
            return self._notice_as_template(notice)
        shown = content.compose(notice, 900, is_garbled=_is_formatted)
        return {"body": shown.plain_text(how_to_answer(notice, shown))}, shown.complete

    def _notice_as_template(self, notice: Notice) -> tuple[dict[str, Any], bool]:
        """Gives what the agent wrote all the room that our own words and the link leave."""
        limit = _MOST_IN_VARIABLES
        while True:
            shown = content.compose(notice, limit, _size, is_garbled=_is_formatted_on_one_line)
            variables = shown.plain_text(), how_to_answer(notice, shown)
            excess = sum(map(_size, variables)) - _MOST_IN_VARIABLES
            if excess <= 0 or limit == _LEAST_SHOWN:
                return self._template(*variables), shown.complete
            limit = max(min(limit, sum(map(_size, shown.parts))) - excess, _LEAST_SHOWN)

    def note_wording(self, note: Note) -> dict[str, Any]:
        if self.settings.content_sid:
            return self._template(f"{note.subject}. {note.text}", f"{note.url_label}: {note.url}")
        return super().note_wording(note)

    def _template(self, first: str, second: str) -> dict[str, Any]:
        variables = {"1": _on_one_line(first), "2": _on_one_line(second)}
        return {
            "content_sid": self.settings.content_sid,
            "content_variables": json.dumps(variables, ensure_ascii=False),
        }


def _is_formatted(text: str) -> bool:
    return _FORMATTED.search(text) is not None


def _is_formatted_on_one_line(text: str) -> bool:
    return _is_formatted(_on_one_line(text))
