"""Replies and bounces, shaped as mail programs and servers write them."""

import html
import textwrap
import uuid
from email import policy
from email.message import EmailMessage

ANA, BEN = "ana@example.com", "ben@example.com"
PASSED = "mx.example.com; dkim=pass header.d=example.com; dmarc=pass header.from=example.com"
_ATTRIBUTIONS = {
    "en": "On Mon, Jan 4, 2027 at 10:02\u202fAM {} wrote:",
    "de": "Am Mo., 4. Jan. 2027 um 10:02\xa0Uhr schrieb {}:",
    "fr": "Le lun. 4 janv. 2027 à 10:02, {} a écrit\xa0:",
    "ru": "пн, 4 янв. 2027 в 10:02, {}:",
    "ja": "2027年1月4日(月) 10:02 {}:",
    "zh": "{} 于2027年1月4日周一 10:02写道\uff1a",
}
_HEADERS = {
    "en": ("From", "Sent", "To", "Subject"),
    "de": ("Von", "Gesendet", "An", "Betreff"),
    "fr": ("De\xa0", "Envoyé\xa0", "À\xa0", "Objet\xa0"),
    "ru": ("Отправитель", "Отправлено", "Кому", "Тема"),
    "ja": ("差出人", "送信日時", "宛先", "件名"),
    "zh": ("发件人", "发送时间", "收件人", "主题"),
}
_PHONES = {
    "en": "Sent from my iPhone",
    "de": "Von meinem iPhone gesendet",
    "fr": "Envoyé de mon iPhone",
    "ru": "Отправлено \u0441 iPhone",
    "ja": "iPhoneから送信",
    "zh": "发自我的iPhone",
}
LANGUAGES = list(_ATTRIBUTIONS)


def _original(notice):
    page = notice.get_body("html")
    text = notice.get_body("plain").get_content().replace("\r\n", "\n")
    return text, page.get_content() if page else _lines(text)


def _quoted(text):
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _lines(text):
    return html.escape(text).replace("\n", "<br>")


def gmail(notice, text, language):
    plain, page = _original(notice)
    wrote = _ATTRIBUTIONS[language].format(notice["From"])
    return (
        f"{text}\n\n{textwrap.fill(wrote, 72, break_on_hyphens=False)}\n\n{_quoted(plain)}\n",
        f'<div dir="ltr">{_lines(text)}</div><br><div class="gmail_quote"><div class="gmail_attr">'
        f'{_lines(wrote)}<br></div><blockquote class="gmail_quote">{page}</blockquote></div>',
    )


def outlook(notice, text, language, sender=None):
    plain, page = _original(notice)
    values = (sender or notice["From"], "Monday, 4 January 2027 10:02", notice["To"])
    fields = list(zip(_HEADERS[language], (*values, notice["Subject"]), strict=True))
    block = "\n".join(f"{name}: {value}" for name, value in fields)
    bold = "<br>\n".join(f"<b>{name}:</b> {html.escape(value)}" for name, value in fields)
    written = "".join(f"<p>{_lines(line)}<o:p></o:p></p>\n" for line in text.splitlines())
    return (
        f"{text}\n\n{'_' * 32}\n{block}\n\n{plain}",
        f"<html><head><style><!-- p {{margin:0}} --></style></head><body>{written}"
        f'<p><o:p>&nbsp;</o:p></p><hr><div id="divRplyFwdMsg">{bold}</div>{page}</body></html>',
    )


def outlook_inside_a_company(notice, text, language):
    return outlook(notice, text, language, sender="AskHuman")


def apple_mail(notice, text, language):
    plain, page = _original(notice)
    wrote = _ATTRIBUTIONS[language].format(notice["From"])
    written = f"{text}\n\n{_PHONES[language]}"
    return (
        f"{written}\n\n> {wrote}\n>\n{_quoted(chr(0xFEFF) + plain)}\n",
        f'<html><body dir="auto">{_lines(written)}<div dir="ltr"><br><blockquote type="cite">'
        f'{_lines(wrote)}<br></blockquote></div><blockquote type="cite">{page}</blockquote></body>',
    )


def thunderbird(notice, text, language):
    """It puts the reply below the quotation."""
    plain, page = _original(notice)
    wrote = _ATTRIBUTIONS[language].format("AskHuman")
    return (
        f"{wrote}\n{_quoted(plain)}\n{text}\n\n-- \nAna\n",
        f'<div class="moz-cite-prefix">{_lines(wrote)}<br></div><blockquote type="cite">{page}'
        f'</blockquote><p>{_lines(text)}</p><pre class="moz-signature">-- \nAna</pre>',
    )


PROGRAMS = [gmail, outlook, outlook_inside_a_company, apple_mail, thunderbird]


def reply_to(notice, text, sender=ANA, *, program=gmail, language="en", html_only=False, **headers):
    """A header given as None is left out, and one given as a list is repeated."""
    usual = {
        "Authentication_Results": PASSED,
        "From": f"Someone <{sender}>",
        "To": notice["From"],
        "Subject": f"Re: {notice['Subject']}",
        "Message_ID": f"<{uuid.uuid4()}@example.com>",
        "In_Reply_To": notice["Message-ID"],
        "References": f"{notice.get('References', '')} {notice['Message-ID']}".strip(),
    }
    body = EmailMessage(policy.SMTP)
    plain, page = program(notice, text, language)
    if html_only:
        body.set_content(page, "html", cte="quoted-printable")
    else:
        body.set_content(plain, cte="base64")
        body.add_alternative(page, "html", cte="quoted-printable")
    top = "".join(
        f"{name.replace('_', '-')}: {value}\r\n"
        for name, values in (usual | headers).items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    )
    return top.encode() + body.as_bytes()


def bounce_of(notice, action="failed", *, recipient=None, whole=False):
    """As Postfix writes one."""
    status = "5.1.1" if action == "failed" else "4.4.1"
    returned = notice.as_string(policy=policy.default.clone(refold_source="none"))
    kind = "message/rfc822" if whole else "text/rfc822-headers"
    text = f"""\
From: Mail Delivery System <MAILER-DAEMON@mx.example.com>
Subject: Undelivered Mail Returned to Sender
Auto-Submitted: auto-replied
Content-Type: multipart/report; report-type=delivery-status; boundary="part"

--part
Content-Type: text/plain

Your message could not be delivered.

--part
Content-Type: message/delivery-status

Reporting-MTA: dns; mx.example.com

Final-Recipient: rfc822; {recipient or notice["To"]}
Action: {action}
Status: {status}
Diagnostic-Code: smtp; {status} User unknown

--part
Content-Type: {kind}

{returned if whole else returned.partition(chr(10) * 2)[0]}

--part--
"""
    return text.replace("\r\n", "\n").replace("\n", "\r\n").encode()
