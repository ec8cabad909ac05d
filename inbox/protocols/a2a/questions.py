"""Turns an A2A message into a request."""

import json
import mimetypes
import re
from typing import Any

from a2a.types import SendMessageRequest

from askhuman import wire
from askhuman.errors import AskHumanError
from askhuman.tools import intents
from askhuman.tracing import Trace
from inbox.models import Request
from inbox.protocols.a2a.caller import Caller
from inbox.services.common.errors import Invalid, validated
from inbox.services.intake import a2a_urls, asking, attachments

_SETTABLE = ("kind", "options", "allow_other", "urgency", "timeout_seconds", "form")
_HEADLINE_CHARACTERS = 1000
_NO_TEXT = "The agent sent this without a question."


def ask(
    caller: Caller, sent: SendMessageRequest, params: wire.JsonObject, trace: Trace | None
) -> Request:
    """`params` is `sent` as it came: protobuf rounds large integers and shuffles keys."""
    message, recipient = sent.message, caller.address.recipient
    # A message that is sent again is the same task.
    digest = caller.digest(recipient, message.context_id, message.message_id)
    files = [part for part in message.parts if part.HasField("raw")]
    if len(files) > 10:
        raise Invalid("A message may hold at most 10 files.")
    fields = {
        **_as_meant({**_settings(params), **_prose(sent, params["message"]["parts"])}),
        "recipient": a2a_urls.route_for(caller.agent, recipient) and recipient,
        "conversation": message.context_id or f"a2a-{digest[:16]}",
        "attachments": [
            attachments.upload(caller.agent, _name(part.filename, part.media_type), part.raw).pk
            for part in files
        ],
    }
    question = validated(wire.Question, fields)
    return asking.ask(caller.agent, question, caller.key_prefix + digest, trace)[0]


def _settings(params: wire.JsonObject) -> wire.JsonObject:
    """The question fields given under `askhuman` in the metadata of the call or its message."""
    settings: wire.JsonObject = {}
    for holder in (params, params["message"]):
        given = (holder.get("metadata") or {}).get("askhuman", {})
        if not isinstance(given, dict) or given.keys() - _SETTABLE:
            raise Invalid(f"metadata.askhuman is an object with any of: {', '.join(_SETTABLE)}.")
        settings |= given
    return settings


def _as_meant(fields: wire.JsonObject) -> wire.JsonObject:
    try:
        return intents.as_meant(fields)
    except AskHumanError as error:
        raise Invalid(f"metadata.askhuman.{error.detail}") from None


def _name(filename: str, media_type: str) -> str:
    name = re.split(r"[/\\]", filename)[-1][-200:].strip()
    return name or f"file{mimetypes.guess_extension(media_type) or ''}"


def _prose(sent: SendMessageRequest, exact_parts: list[Any]) -> dict[str, str]:
    parts = sent.message.parts
    text = "\n\n".join(part.text for part in parts if part.text).strip()
    extras = [
        _json_block(exact["data"] if part.HasField("data") else _link(part.filename, part.url))
        for part, exact in zip(parts, exact_parts, strict=True)
        if part.HasField("data") or part.url
    ]
    if not text and not extras and not any(part.raw for part in parts):
        raise Invalid("message.parts holds nothing to show.")
    headline = _headline(text) or _NO_TEXT
    context = [text] if text and text != headline else []
    return {"question": headline, "context": "\n\n".join(context + extras)}


def _link(filename: str, url: str) -> wire.JsonObject:
    """A file that is given by its URL is named, and never fetched."""
    return {"file": filename, "url": url} if filename else {"url": url}


def _json_block(value: Any) -> str:
    return f"```json\n{json.dumps(value, indent=2, ensure_ascii=False, sort_keys=True)}\n```"


def _headline(text: str) -> str:
    """A long reply is shown whole as context, under its last paragraph, where it tends to ask."""
    if len(text) <= _HEADLINE_CHARACTERS and "```" not in text:
        return text
    paragraphs = re.sub(r"(?s)```.*?(```|$)", "\n\n", text).strip().split("\n\n")
    last = paragraphs[-1].strip()
    return last if len(last) <= _HEADLINE_CHARACTERS else f"{last[:200]}…"
