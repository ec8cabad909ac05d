"""Reads one mail from the mailbox as a person's reply, a bounce, or neither."""

import email
import email.policy
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from email.message import EmailMessage, Message, MIMEPart
from email.parser import HeaderParser
from email.utils import getaddresses

import idna

from adapters.base import DeliveryError
from adapters.email import authentication, ids, quoting
from adapters.email.settings import EmailSettings, bare
from adapters.replies import Incoming

_MOST_CHARACTERS = 400_000  # of a body; our own longest mail, quoted, is well within it
_ADDRESS = re.compile(r"[^\s\0-\x1f@<>\"(),;:\\\ufffd]{1,64}@[\w.-]{1,189}")
_AUTOMATIC_HEADERS = (
    "X-Autoreply",
    "X-Autorespond",
    "X-MS-Exchange-Inbox-Rules-Loop",
    "X-MS-Exchange-Generated-Message-Source",
)
_AUTOMATIC_SUBJECT = re.compile(
    r"\b(auto(matic)?[ -]?(reply|response)|auto:|autosvar|out of (the )?office|abwesen"
    r"|automatische? antw|réponse automatique|respuesta automática|risposta automatica"
    r"|resposta automática|automatiskt? svar|автоматический ответ|自動応答|自动答复|自动回复"
    r"|odpowiedź automatyczna|automatická odpově|automaattinen vastaus|automatikus válasz"
    r"|răspuns automat|otomatik yan|自動回覆|자동 회신)",
    re.IGNORECASE,
)
# Gmail puts its owner's own words before the subject, as in "Back in May Re: [agent] ...".
# A gateway's mark looks the same, and would refuse every reply.
_VACATION_SUBJECT = re.compile(
    r"(?i:(?!.*(\bext\b|extern|ekstern|spam|caution|warning|confidential)))"
    r".*\w[^\w:\uff1a\]]* (Re: )+"
)
# A gateway's, as in "[EXTERNAL] FW: [agent] ...". Our own tag comes after the last prefix.
_GATEWAY_TAG = re.compile(r"(\[[^\[\]]{1,40}\] ?){1,3}(?=([\w -]{1,25}[:\uff1a]){1,5} ?\[)")
# How an out-of-office reply starts, for those that no header marks.
_AWAY = re.compile(
    r"((hi|hello|dear|good|thanks?|many thanks|hallo|guten|sehr geehrte|vielen dank|danke|bonjour"
    r"|merci|hola|gracias)\b[^.,!\n]{0,60}[.,!]?\s+){0,3}"
    r"(i( am|['\u2019]m| will be) (currently |now )?"
    r"(out of (the )?office|away|on (\w+ )?(leave|vacation|holiday))|this is an automat"
    r"|ich bin .{0,60}(nicht im büro|nicht erreichbar|abwesend|im urlaub)"
    r"|je (suis|serai) .{0,30}(absent|en congé)"
    r"|est(oy|aré) .{0,30}(fuera de la oficina|de vacaciones))",
    re.IGNORECASE,
)
# A signature covers the last of each, so one added above it could aim old mail at a new request.
_ONLY_ONCE = ("To", "Subject", "In-Reply-To", "References", "Content-Type")
_FORWARD_PREFIX = re.compile(
    r"\b(fwd?|wg|tr|rv|enc|i|vb|vl|pd|doorst|ilt|továbbítás|пересл|转发|轉寄|転送|전달)\s*[:\uff1a]",
    re.IGNORECASE,
)
# Outlook names the first of each pair, and writes in the second.
_SUPERSETS = {
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "iso-8859-1": "cp1252",
    "us-ascii": "utf-8",
}
_TOO_LARGE = "Nothing was recorded, since the reply is too large. Send it again with no files."
_FORWARDED = "Nothing was recorded, since that was a forward or a copy. Reply to this email alone."
_SEEMS_AUTOMATIC = (
    "Nothing was recorded, since that reads like an out-of-office reply. "
    "If it is your answer, start it with other words and leave the subject as it is, "
    "or use the link."
)
_INTERLEAVED = "Nothing was recorded. Write your answer at the top, above the quoted text."


@dataclass(frozen=True)
class Reply:
    incoming: Incoming
    subject: str  # as our own mail had it
    message_id: str  # empty if it has none that can be repeated


@dataclass(frozen=True)
class Bounce:
    delivery_id: str
    error: DeliveryError


def headers_of(raw: bytes) -> Message:
    return HeaderParser().parsestr(raw.decode(errors="replace"))


def is_report(headers: Message) -> bool:
    return headers.get_content_type() == "multipart/report" or "X-Failed-Recipients" in headers


def answered_id(headers: Message) -> str | None:
    """The delivery that this mail replies to."""
    return ids.last_in(f"{headers.get('References', '')} {headers.get('In-Reply-To', '')}")


def is_automatic(headers: Message) -> bool:
    """RFC 3834, and the ways of those who do not follow it."""

    def word(name: str) -> str:
        return re.split(r"[;(]", headers.get(name, ""))[0].strip().lower()

    return bool(
        word("Auto-Submitted") not in ("", "no")
        or word("Precedence") in ("bulk", "junk", "list", "auto_reply")
        or ("Return-Path" in headers and word("Return-Path").strip("<> ") in ("", "mailer-daemon"))
        or word("X-Auto-Response-Suppress") == "all"
        or any(name in headers for name in _AUTOMATIC_HEADERS)
        or _AUTOMATIC_SUBJECT.search(_subject(headers).partition("[")[0])
    )


def reply(headers: Message, raw: bytes | None, settings: EmailSettings) -> Reply | None:
    """`raw` is the whole mail, or None if it is too large. Raises ValueError if it is broken."""
    delivery_id, senders = answered_id(headers), _addresses(headers, "From")
    assert delivery_id
    if len(senders) != 1 or not _ADDRESS.fullmatch(sender := senders[0]):
        raise ValueError("it has no single From address")
    message = None if raw is None else _parsed(raw)
    if message and _holds(message, "text/vnd.google.email-reaction+json"):
        return None
    prefixes, bracket, rest = _subject(headers).partition("[")
    text, problem = "", ""
    if message is None:
        problem = _TOO_LARGE
    elif _is_forward(headers, message, prefixes, settings):
        problem = _FORWARDED
    else:
        try:
            text = quoting.new_text(
                _body(message), our_address=settings.reply_address, our_subject=bracket + rest[:30]
            )
        except quoting.Interleaved:
            problem = _INTERLEAVED
        except quoting.Forwarded:
            problem = _FORWARDED
    if _AWAY.match(text) or (bracket and _VACATION_SUBJECT.fullmatch(prefixes)):
        text, problem = "", _SEEMS_AUTOMATIC
    message_id = headers.get("Message-ID", "").strip()
    identity = f"{sender} {message_id or headers.items()}"
    incoming = Incoming(
        hashlib.sha256(identity.encode()).hexdigest(),
        delivery_id,
        sender,
        text,
        typed=True,
        authenticated=_is_plainly_from(headers, sender)
        and authentication.is_authenticated(headers, sender, settings.receiver),
        problem=problem,
    )
    is_plain = re.fullmatch(r"<[\w.+=$%/-]{1,200}@[\w.-]{1,200}>", message_id, re.ASCII)
    subject = bracket + rest or prefixes
    return Reply(_with_unicode_domain(incoming), subject, message_id if is_plain else "")


def _is_plainly_from(headers: Message, sender: str) -> bool:
    """False for a delegate's mail, and for headers that a server may have read another way."""
    address = re.escape(sender)
    return bool(
        re.fullmatch(
            rf"(?is).*<\s*{address}\s*>|{address}\s*(\([^<@]*\))?", headers["From"].strip()
        )
        and _addresses(headers, "Sender") in ([], [sender])
        and all(len(headers.get_all(name, [])) < 2 for name in _ONLY_ONCE)
    )


def _with_unicode_domain(incoming: Incoming) -> Incoming:
    """A person's address may be stored as `a@bücher.example`."""
    user, _, domain = incoming.sender.rpartition("@")
    with suppress(UnicodeError):
        if (readable := idna.decode(domain)) != domain:
            return replace(incoming, other_forms=(replace(incoming, sender=f"{user}@{readable}"),))
    return incoming


def _parsed(raw: bytes) -> EmailMessage:
    return email.message_from_bytes(raw, policy=email.policy.default)


def _holds(message: Message, content_type: str) -> bool:
    return any(part.get_content_type() == content_type for part in message.walk())


def _subject(headers: Message) -> str:
    encoded = " ".join(headers.get("Subject", "").split())[:2000]
    subject = " ".join(str(email.policy.default.header_factory("Subject", encoded)).split())
    return _GATEWAY_TAG.sub("", re.sub(r"^\[(?=\w+: \[)", "", subject))  # as in "[Fwd: [agent]"


def _addresses(headers: Message, name: str) -> list[str]:
    return [address.lower() for _, address in getaddresses(headers.get_all(name, []))]


def _is_forward(headers: Message, message: Message, prefixes: str, settings: EmailSettings) -> bool:
    """Words that are meant for a colleague, with us in copy, are no answer either."""
    # A provider may put the account's own address in place of an alias.
    ours = {settings.reply_address, bare(settings.sender), settings.imap_user.lower()}
    return bool(
        _FORWARD_PREFIX.search(prefixes)
        or "Resent-From" in headers
        or "X-Forwarded-Message-Id" in headers
        or _holds(message, "message/rfc822")
        or ours.isdisjoint(_addresses(headers, "To"))
    )


def _body(message: EmailMessage) -> str:
    if message.get_content_maintype() == "multipart" and not message.is_multipart():
        raise ValueError("its parts cannot be told apart")
    texts, room = [], _MOST_CHARACTERS
    for part in _shown_parts(message):
        text = _text_of(part)[:room]
        room -= len(text)
        texts.append(quoting.text_of_html(text) if part.get_content_subtype() == "html" else text)
    return "\n".join(texts)


def _shown_parts(part: MIMEPart) -> list[MIMEPart]:
    """In order, without files. Apple Mail starts a new part after each picture."""
    if part.is_attachment() or part.get_filename():
        return []
    if not part.is_multipart():
        is_text = part.get_content_type() in ("text/plain", "text/html")
        return [part] if is_text and _decoded(part).strip() else []
    shown = (_shown_parts(one) for one in part.iter_parts())
    if part.get_content_subtype() == "alternative":
        return next(filter(None, shown), [])  # the plainest comes first
    return [one for parts in shown for one in parts]


def _text_of(part: Message) -> str:
    text = _decoded(part)[:_MOST_CHARACTERS].replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, drops_space=str(part.get_param("delsp")).lower() == "yes")
    return text


def _decoded(part: Message) -> str:
    content, charset = part.get_payload(decode=True), part.get_content_charset("utf-8")
    assert isinstance(content, bytes)
    try:
        return content.decode(_SUPERSETS.get(charset, charset), "replace")
    except LookupError:
        return content.decode(errors="replace")


def _unflowed(text: str, *, drops_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, unless that one is quoted."""
    lines: list[list[str]] = []
    goes_on = False
    for line in text.split("\n"):
        is_quoted, piece = line.startswith(">"), line.removeprefix(" ")
        if not goes_on or is_quoted:
            lines.append([])
        goes_on = line.endswith(" ") and line != "-- " and not is_quoted
        lines[-1].append(piece[:-1] if goes_on and drops_space else piece)
    return "\n".join(map("".join, lines))


def bounce(headers: Message, raw: bytes, settings: EmailSettings) -> Bounce | None:
    """None for a delay, a read receipt, and a report on anything but a notice or note of ours."""
    message = _parsed(raw)
    returned = _returned_headers(message)
    if returned.get("Auto-Submitted", "").strip() == "auto-replied":
        return None  # our receipt, which says nothing of the notice
    delivery_id = (
        ids.last_in(returned.get("Message-ID", "")) or answered_id(returned) or answered_id(headers)
    )
    failures = _failures(message) or dict.fromkeys(_addresses(headers, "X-Failed-Recipients"), "")
    if settings.to and _addresses(returned, "To") == [shared := bare(settings.to)]:
        # A list's other members were told, even if one of them was not.
        failures = {address: words for address, words in failures.items() if address == shared}
    if not (delivery_id and failures):
        return None
    detail = "; ".join(f"{address} {words}" for address, words in failures.items())
    return Bounce(delivery_id, DeliveryError("The mail bounced.", detail=detail, permanent=True))


def _returned_headers(message: EmailMessage) -> Message:
    for part in message.walk():
        kind = part.get_content_type()
        if kind in ("message/rfc822", "message/global", "text/rfc822-headers"):
            inner = part.get_payload(0) if part.is_multipart() else None
            if isinstance(inner, Message):
                return headers_of(inner.as_bytes(policy=email.policy.compat32))
            return headers_of(_decoded(part).lstrip().encode())
    # Exim may put a copy in the text.
    text = "" if message.is_multipart() else _decoded(message)
    return headers_of(re.split(r"(?m)^-+ This is a copy of .*\s+", text)[-1].encode())


def _failures(message: EmailMessage) -> dict[str, str]:
    """Why each recipient was given up on (RFC 3464)."""
    found = {}
    for part in message.walk():
        if part.get_content_type() != "message/delivery-status":
            continue
        for block in part.walk():
            if str(block.get("Action", "")).strip().lower().startswith("failed"):
                address = str(block.get("Final-Recipient", "")).rpartition(";")[2].strip(" <>")
                found[address.lower()] = str(block.get("Diagnostic-Code") or block.get("Status"))
    return found
