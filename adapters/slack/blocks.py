"""Slack's message format. An agent's text is `plain_text`, which formats and mentions nothing."""

import html
import re
from typing import Any

from adapters import content
from adapters.base import Note, Notice
from adapters.content import Content

Block = dict[str, Any]

_SECTION_LIMIT = 3000
_BODY_LIMIT = 8000
_BUTTON_LIMIT = 75
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
# Slack would fetch a link to preview it, and turn names into mentions.
_LITERAL = {"mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False}


def message_key(channel: str, ts: str) -> str:
    return f"{channel}:{ts}"


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _size(text: str) -> int:
    return content.utf16_size(_escaped(text))


def _unwrapped(token: re.Match[str]) -> str:
    target, label = token.groups()
    address = target.partition(":")[2].removeprefix("//")  # a mention has none
    # Slack labels a link with what was typed. One that a person put behind words keeps both.
    if address and label and label not in (target, address):
        return f"{label} ({target})"
    return label or target


def as_typed(text: str) -> str:
    """Undo what Slack does to a person's message."""
    unwrapped = _TOKEN.sub(_unwrapped, text)
    return unwrapped.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def plain(text: str, limit: int = _SECTION_LIMIT) -> Block:
    return {"type": "plain_text", "text": _escaped(content.cut(text, limit, _size)), "emoji": False}


def _section(text: str) -> Block:
    return {"type": "section", "text": plain(text)}


def _small_print(text: str) -> Block:
    return {"type": "context", "elements": [plain(text)]}


def button(action_id: str, label: str, **more: str) -> Block:
    return {"type": "button", "action_id": action_id, "text": plain(label, _BUTTON_LIMIT), **more}


def _message(preview: str, blocks: list[Block]) -> dict[str, Any]:
    return {"text": plain(preview, 300)["text"], "blocks": blocks, **_LITERAL}


def compose(notice: Notice) -> Content:
    return content.compose(notice, _BODY_LIMIT, _size, part_limit=_SECTION_LIMIT)


def link_button(url: str | None, label: str) -> list[Block]:
    return [button("open", label, url=url)] if url else []


def text_link(url: str | None, label: str) -> list[Block]:
    if not url:
        return []
    text = f"*<{_escaped(url)}|{_escaped(label)}>*"
    return [{"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}]


def actions(buttons: list[Block]) -> list[Block]:
    return [{"type": "actions", "elements": buttons}] if buttons else []


def notice_message(shown: Content, ending: list[Block]) -> dict[str, Any]:
    blocks = [{"type": "header", "text": plain(shown.heading, 150)}, _small_print(shown.facts)]
    blocks += map(_section, shown.parts)
    if shown.remark:
        blocks += [{"type": "divider"}, _section(shown.remark)]
    return _message(f"{shown.heading}: {shown.question}", blocks + ending)


def note_message(note: Note, ending: list[Block]) -> dict[str, Any]:
    return _message(note.subject, [_section(note.subject), _section(note.text), *ending])


def remark_message(text: str) -> dict[str, Any]:
    return _message(text, [_section(text)])


def text_modal(title: str, label: str, metadata: str) -> Block:
    field = {"type": "plain_text_input", "action_id": "text", "multiline": True}
    return {
        "type": "modal",
        "title": plain(title),
        "submit": plain("Send"),
        "private_metadata": metadata,
        "blocks": [{"type": "input", "block_id": "text", "label": plain(label), "element": field}],
    }
