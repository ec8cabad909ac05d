"""Email, as text and HTML. Reminders join the thread of their first notice."""

from email import policy
from email.headerregistry import HeaderRegistry, MessageIDHeader
from email.message import EmailMessage
from email.utils import formatdate
from functools import cache, lru_cache
from html import escape

from adapters import contacts, content
from adapters.base import Adapter, Contact, Note, Notice, Receipt
from adapters.email import smtp

# Gmail hides whatever comes after about 100 KB of HTML, which would be the link.
_BODY_BYTES = 60_000
_PAGE = (
    '<!doctype html><html lang="en"><body style="margin:0;padding:24px;background:#f4f5f7">'
    '<div style="max-width:600px;margin:auto;padding:24px;border-radius:8px;background:#fff;'
    'color:#1b1f27;font:16px/1.5 system-ui,Segoe UI,Arial,sans-serif">{}</div></body></html>'
)
_AS_TYPED = "margin:0 0 16px;white-space:pre-wrap;overflow-wrap:anywhere;"
_QUIET = "color:#555d6b;font-size:14px"
_TITLE = "font-size:20px;font-weight:600"
_CODE = "padding:12px;border-radius:6px;background:#f4f5f7;font:14px/1.5 Menlo,Consolas,monospace"
_BUTTON = (
    "display:inline-block;padding:12px 20px;border-radius:6px;background:#1f4fd8;color:#fff;"
    "font-weight:600;text-decoration:none"
)


class _Headers(HeaderRegistry):
    """Most headers are the same in every message, and parsing them was most of the work."""

    __getitem__ = cache(HeaderRegistry.__getitem__)
    __call__ = lru_cache(maxsize=256)(HeaderRegistry.__call__)


_headers = _Headers()
# As free text, an id too long for one line would be encoded, and then match no message.
_headers.map_to_type("in-reply-to", MessageIDHeader)  # type: ignore[arg-type]
_headers.map_to_type("references", MessageIDHeader)  # type: ignore[arg-type]
_SEVEN_BIT = policy.SMTP.clone(cte_type="7bit", header_factory=_headers)


def _markup(text: str) -> str:
    # Outlook ignores `white-space`.
    return escape(text).replace("\r\n", "\n").replace("\n", "<br>")


def _html(paragraphs: list[tuple[str, str]], url: str | None, label: str) -> str:
    body = [f'<p style="{_AS_TYPED}{css}">{_markup(text)}</p>' for text, css in paragraphs if text]
    if url:
        body.append(f'<a href="{escape(url)}" style="{_BUTTON}">{escape(label)}</a>')
    return _PAGE.format("\n".join(body))


class Email(Adapter[smtp.EmailSettings]):
    label = "Email"
    description = "Sends a link by SMTP, to one address or to each person named."
    settings_model = smtp.EmailSettings
    contact_kind = contacts.EMAIL

    def __init__(self, settings: smtp.EmailSettings) -> None:
        super().__init__(settings)
        self.max_in_flight = settings.max_connections

    def send(self, notice: Notice) -> Receipt:
        shown = content.compose(notice, _BODY_BYTES, lambda text: len(_markup(text).encode()))
        subject = f"[{notice.request.agent}] {content.cut(shown.question, 120)}"
        if notice.reminder_of:
            subject = f"Re: {subject}"
        message = self._message(notice.id, notice.to, subject)
        if notice.reminder_of:
            first = _message_id(notice.reminder_of, message)
            message["In-Reply-To"] = message["References"] = first
        if notice.request.urgency == "high":
            message["Importance"] = "high"
        footer = "Replies to this email are not read."
        if notice.to:
            footer += " The link answers in your name, so do not forward it."
        message.set_content(shown.plain_text(f"{shown.link_label}: {notice.reply_url}", footer))
        paragraphs = [
            (f"{shown.heading}\n{shown.facts}", _QUIET),
            (shown.question, _TITLE),
            (shown.action, _CODE),
            (shown.context, ""),
            (shown.options, ""),
            (f"{shown.remark} {footer}".strip(), _QUIET),
        ]
        message.add_alternative(_html(paragraphs, notice.reply_url, shown.link_label), "html")
        smtp.submit(self.settings, message)
        return Receipt(shown.complete)

    def send_note(self, note: Note) -> None:
        message = self._message(note.id, note.to, note.subject)
        message.set_content(note.plain_text)
        paragraphs = [(note.subject, _TITLE), (note.text, "")]
        message.add_alternative(_html(paragraphs, note.url, note.url_label), "html")
        smtp.submit(self.settings, message)

    def _message(self, delivery_id: str, to: Contact | None, subject: str) -> EmailMessage:
        message = EmailMessage(_SEVEN_BIT)
        message["From"] = self.settings.sender
        message["To"] = str(smtp.with_ascii_domain(self.address(to)))
        # `=?` would start an encoded word, which can decode to anything.
        message["Subject"] = " ".join(subject.split()).replace("=?", "= ?")
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = _message_id(delivery_id, message)
        message["Auto-Submitted"] = "auto-generated"
        message["X-Auto-Response-Suppress"] = "OOF, AutoReply"
        return message


def _message_id(delivery_id: str, message: EmailMessage) -> str:
    return f"<{delivery_id}@{message['From'].addresses[0].domain}>"
