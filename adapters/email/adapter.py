"""Email, as text and HTML. Reminders join the thread of their first notice."""

from email import policy
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import EmailMessage
from email.policy import Policy
from email.utils import formatdate
from functools import cache, cached_property, lru_cache
from html import escape
from typing import TYPE_CHECKING
from uuid import uuid4

from adapters import contacts, content
from adapters.base import Adapter, Note, Notice, Receipt, SetupStep
from adapters.content import Content
from adapters.email import connections, ids, quoting, smtp
from adapters.email.settings import EmailSettings, bare, with_ascii_domain
from adapters.replies import Feedback, ListenerContext, Listens

if TYPE_CHECKING:
    from adapters.email.incoming import Reply
    from adapters.email.listener import Listener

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
_MICROSOFT_STEPS = """\
# In Microsoft Entra, register an app and give it a client secret. Under API permissions, add
# SMTP.SendAsApp and IMAP.AccessAsApp of Office 365 Exchange Online, and grant admin consent.
# Then, in Exchange Online PowerShell, with the object ID from Enterprise applications:
New-ServicePrincipal -AppId CLIENT_ID -ObjectId OBJECT_ID
Add-MailboxPermission -Identity ask@example.com -User OBJECT_ID -AccessRights FullAccess
Set-CASMailbox ask@example.com -SmtpClientAuthenticationDisabled $false -ImapEnabled $true"""
_GOOGLE_STEPS = """\
1. In Google Cloud, make an OAuth client for a web application, with the redirect address
   https://developers.google.com/oauthplayground. Make the app Internal, or publish it.
2. Open that address, and enter the client's ID and secret in its settings.
3. Authorize the scope https://mail.google.com/ as the mailbox, and exchange the code for tokens."""


class _MessageIds(UnstructuredHeader):
    """As free text, an id too long for one line would be encoded, and then match no message."""

    def fold(self, *, policy: Policy) -> str:
        name = self.name  # type: ignore[attr-defined]
        return f"{name}: " + f"{policy.linesep} ".join(str(self).split()) + policy.linesep


class _Headers(HeaderRegistry):
    """Most headers are the same in every message, and parsing them was most of the work."""

    __getitem__ = cache(HeaderRegistry.__getitem__)
    __call__ = lru_cache(maxsize=256)(HeaderRegistry.__call__)


_headers = _Headers()
_headers.map_to_type("in-reply-to", _MessageIds)  # type: ignore[arg-type]
_headers.map_to_type("references", _MessageIds)  # type: ignore[arg-type]
_headers.map_to_type("message-id", _MessageIds)  # type: ignore[arg-type]
_SEVEN_BIT = policy.SMTP.clone(cte_type="7bit", header_factory=_headers)


def _markup(text: str) -> str:
    # Outlook ignores `white-space`.
    return escape(text).replace("\r\n", "\n").replace("\n", "<br>")


def _html(paragraphs: list[tuple[str, str]], url: str | None, label: str) -> str:
    body = [f'<p style="{_AS_TYPED}{css}">{_markup(text)}</p>' for text, css in paragraphs if text]
    if url:
        body.append(f'<a href="{escape(url)}" style="{_BUTTON}">{escape(label)}</a>')
    return _PAGE.format("\n".join(body))


class Email(Adapter[EmailSettings], Listens):
    label = "Email"
    description = "Sends by SMTP, to one address or to each person named. Can read replies too."
    settings_model = EmailSettings
    contact_kind = contacts.EMAIL
    source = "email"
    source_in_words = "by email"
    keys_are_ids = True
    can_be_forwarded = True
    most_responses = 5

    @property
    def max_in_flight(self) -> int:  # type: ignore[override]
        return connections.to_server_of(self.settings).limit

    @classmethod
    def setup_steps(cls, webhook_url: str) -> list[SetupStep]:
        return [
            SetupStep("For Microsoft 365 only: register an app", _MICROSOFT_STEPS),
            SetupStep("For Gmail with OAuth only: get a refresh token", _GOOGLE_STEPS),
        ]

    @property
    def allowed_senders(self) -> list[str]:
        return [bare(one) for one in (self.settings.to, *self.settings.allowed_senders) if one]

    @property
    def account(self) -> str:
        settings = self.settings
        server = ":".join(map(str, filter(None, (settings.imap_host, settings.imap_port))))
        return f"email:{settings.imap_user}:{server}/{settings.imap_folder}"

    @property
    def shortcoming(self) -> str:
        return "" if self.settings.receiver else "whose replies cannot approve; set its authserv_id"

    def send(self, notice: Notice) -> Receipt:
        shown = content.compose(notice, _BODY_BYTES, lambda text: len(_markup(text).encode()))
        subject = f"[{notice.request.agent}] {content.cut(shown.question, 120)}"
        if notice.reminder_of:
            subject = f"Re: {subject}"
        message = self._message(notice.id, self.address(notice.to), subject)
        if notice.reminder_of:
            first = ids.message_id(notice.reminder_of, _domain(message))
            message["In-Reply-To"] = message["References"] = first
        elif self.settings.imap_host:
            message["References"] = ids.thread_id(notice.id, _domain(message))
        if notice.request.urgency == "high":
            message["Importance"] = "high"
        how = self._how_to_reply(notice, shown)
        opening = quoting.OPENING if how else ""
        footer = how or ("Replies to this email are not read." if notice.reply_url else "")
        if notice.to and notice.reply_url:
            footer += " The link answers in your name, so do not forward it."
        link = notice.reply_url and f"{shown.link_label}: {notice.reply_url}"
        message.set_content(f"{opening}\n\n{shown.plain_text(link, footer)}".lstrip())
        paragraphs = [
            (opening, _QUIET),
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

    def _how_to_reply(self, notice: Notice, shown: Content) -> str:
        """Nothing, if a reply can do nothing."""
        request = notice.request
        if not self.settings.imap_host or request.form is not None:
            return ""
        if not shown.choices:
            return "Write your answer at the top of your reply." if shown.takes_text else ""
        if request.kind != "approval":
            wanted = "an option's number"
        elif 1 in shown.choices and self.settings.receiver:
            wanted = "Approve or Reject"
        else:
            return "A reply can only reject: write Reject alone on its first line."
        return f"Write {wanted} alone on the first line of your reply. A reason can follow."

    def send_note(self, note: Note) -> None:
        message = self._message(note.id, self.address(note.to), note.subject)
        message.set_content(note.plain_text)
        paragraphs = [(note.subject, _TITLE), (note.text, "")]
        message.add_alternative(_html(paragraphs, note.url, note.url_label), "html")
        smtp.submit(self.settings, message)
        if note.type == "test" and self.settings.imap_host:
            from adapters.email import imap  # slow to load

            with imap.opened(self.settings):
                pass

    def listen(self, context: ListenerContext) -> None:
        self._listener.run(context)

    @cached_property
    def _listener(self) -> "Listener":
        from adapters.email.listener import Listener  # slow to load

        return Listener(self.settings, self._respond)

    def _respond(self, reply: "Reply", feedback: Feedback) -> None:
        """To the From address, whatever Reply-To says. A reply to this finds the same notice."""
        subject = f"Re: {content.cut(reply.subject, 200)}"
        message = self._message(f"receipt.{uuid4()}", reply.incoming.sender, subject)
        message.replace_header("Auto-Submitted", "auto-replied")
        notice = ids.message_id(reply.incoming.message_key, _domain(message))
        message["In-Reply-To"] = reply.message_id or notice
        message["References"] = f"{notice} {reply.message_id}".strip()
        message.set_content(feedback.text)
        smtp.submit(self.settings, message)

    def _message(self, delivery_id: str, to: str, subject: str) -> EmailMessage:
        message = EmailMessage(_SEVEN_BIT)
        message["From"] = self.settings.sender
        message["To"] = str(with_ascii_domain(to))
        if self.settings.reply_to:
            message["Reply-To"] = self.settings.reply_to
        # `=?` would start an encoded word, which can decode to anything.
        message["Subject"] = " ".join(subject.split()).replace("=?", "= ?")
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = ids.message_id(delivery_id, _domain(message))
        message["Auto-Submitted"] = "auto-generated"
        # Not All, which would have Exchange keep its bounces back too.
        message["X-Auto-Response-Suppress"] = "OOF, AutoReply"
        # Outlook sends a thumbs-up as a reply, which would be taken for an answer.
        message["X-MS-Reactions"] = "disallow"
        return message


def _domain(message: EmailMessage) -> str:
    return str(message["From"].addresses[0].domain)
