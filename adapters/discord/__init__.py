"""Discord, through a channel's webhook."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import Field

from adapters import content, http
from adapters.base import Adapter, MaxPerMinute, Note, Notice, Receipt, Settings

_DESCRIPTION_LIMIT = 4096
_OWN_WORDS = 500
_MARKUP = re.compile(
    r"[\\*_~`|<>\[\]@#]"
    r"|:(?=\S)"  # emoji and links
    r"|(?<!\S)-(?=[\s#])|(?<=\d)\.(?=\s)"  # lists, which Discord would renumber
)
_COLOURS = {"low": 0x8A93A3, "normal": 0x1F4FD8, "high": 0xD92D20}
_HEADERS = {"User-Agent": "DiscordBot (https://discord.com/developers, 1) AskHuman"}


class DiscordSettings(Settings):
    url: http.SecretUrl = Field(
        title="Webhook URL",
        description="From the channel's settings, under Integrations.",
        examples=["https://discord.com/api/webhooks/..."],
    )
    max_per_minute: MaxPerMinute = 10


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _embed(title: str, paragraphs: list[str], url: str | None, label: str) -> dict[str, Any]:
    link = [f"**[{label}]({url})**"] if url else []
    text = [_escaped(paragraph) for paragraph in paragraphs if paragraph]
    return {"title": _escaped(title), "description": "\n\n".join(text + link)}


class Discord(Adapter[DiscordSettings]):
    label = "Discord"
    description = "Posts a link in one channel, and later the outcome."
    settings_model = DiscordSettings
    rewrites = True
    max_in_flight = 2

    def send(self, notice: Notice) -> Receipt:
        embed, complete = _notice_embed(notice)
        posted = self._call("POST", "", embed).data
        return Receipt(complete, {"id": posted["id"]} if "id" in posted else {})

    def send_note(self, note: Note) -> None:
        self._call("POST", "", _embed(note.subject, [note.text], note.url, note.url_label))

    def rewrite(self, notice: Notice, reference: dict[str, Any]) -> None:
        self._call("PATCH", f"/messages/{reference['id']}", _notice_embed(notice)[0])

    def _call(self, method: str, path: str, embed: dict[str, Any]) -> http.Reply:
        url = urlsplit(self.settings.url)
        query = dict(parse_qsl(url.query))
        if method == "POST":
            query["wait"] = "true"  # or else it may say yes and post nothing
        url = url._replace(path=url.path.rstrip("/") + path, query=urlencode(query))
        body = {"embeds": [embed], "allowed_mentions": {"parse": []}}
        reply = http.call(method, url.geturl(), json=body, headers=_HEADERS)
        if not reply.is_success:
            raise reply.error(retry_after=reply.data.get("retry_after"))
        return reply


def _notice_embed(notice: Notice) -> tuple[dict[str, Any], bool]:
    limit = _DESCRIPTION_LIMIT - _OWN_WORDS - len(notice.reply_url or "")
    shown = content.compose(notice, limit, lambda text: content.utf16_size(_escaped(text)))
    embed = _embed(shown.heading, [*shown.parts, shown.remark], notice.reply_url, shown.link_label)
    embed |= {"footer": {"text": shown.facts}, "color": _COLOURS[notice.request.urgency]}
    return embed, shown.complete
