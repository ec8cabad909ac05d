"""WhatsApp through Twilio: like SMS, but as a template when one is given."""

import json
import re
from typing import Any

from pydantic import Field

from adapters import content, http
from adapters.base import Note, Notice
from adapters.twilio.sms import SmsSettings, Texting, how_to_answer

# Of 1,024 in a filled-in template, less our own words and the template's.
_TEMPLATE_LIMIT = 480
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
    prefix = "whatsapp:"

    def wording(self, notice: Notice) -> tuple[dict[str, Any], bool]:
        if self.settings.content_sid:
            limit = max(_TEMPLATE_LIMIT - len(notice.reply_url or ""), 250)
            shown = content.compose(notice, limit, _size, is_garbled=_is_formatted_on_one_line)
            return self._template(shown.plain_text(), how_to_answer(notice, shown)), shown.complete
        shown = content.compose(notice, 900, is_garbled=_is_formatted)
        return {"body": shown.plain_text(how_to_answer(notice, shown))}, shown.complete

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
