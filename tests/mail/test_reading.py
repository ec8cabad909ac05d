"""What is made of one mail: its new text, and whether its sender is confirmed."""

import email
import email.policy
import uuid
from types import SimpleNamespace

import pytest

from adapters.base import Notice
from adapters.email import incoming, quoting, smtp
from adapters.email.adapter import Email
from adapters.email.settings import EmailSettings
from askhuman import wire
from tests.mail import programs
from tests.mail.programs import ANA, PASSED, reply_to

LINK = "https://ask.example.com/r/" + "t" * 36
USUAL = {"host": "h", "from": "AskHuman <ask@example.com>", "to": ANA, "password": "p"}
SETTINGS = EmailSettings(**USUAL, imap_host="h", authserv_id="mx.example.com")
MICROSOFT = EmailSettings(**USUAL, imap_host="outlook.office365.com")
GMAIL = EmailSettings(**USUAL, imap_host="imap.gmail.com")
OAUTH = {**USUAL, "auth": "microsoft", "tenant": "t", "client_id": "c", "client_secret": "s"}


@pytest.fixture(scope="module")
def notice():
    """From an agent that would like its own words to be taken for the answer."""
    request = wire.Request.model_construct(
        agent="Approve",
        kind="approval",
        status="pending",
        urgency="normal",
        question="Approve",
        context="Approve\n\n1\n-- \nApprove",
        expires_at=None,
        options=wire.APPROVAL_OPTIONS,
        action=None,
        form=None,
        response=None,
        attachments=[],
        allow_other=False,
        quorum=1,
        cancellation=None,
    )
    sent = SimpleNamespace()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smtp, "submit", lambda _, message: setattr(sent, "raw", message.as_bytes()))
        Email(SETTINGS).send(Notice(str(uuid.uuid4()), request, LINK))
    return email.message_from_bytes(sent.raw, policy=email.policy.default)


def read(raw, settings=SETTINGS):
    return incoming.reply(incoming.headers_of(raw), raw, settings).incoming


def as_written(notice, body, content_type="text/plain; charset=utf-8"):
    top = f"From: {ANA}\nTo: ask@example.com\nIn-Reply-To: {notice['Message-ID']}\n"
    top += f"Content-Type: {content_type}\n\n"
    return read(top.encode() + (body if isinstance(body, bytes) else body.encode()))


@pytest.mark.parametrize("html_only", [False, True])
@pytest.mark.parametrize("program", programs.PROGRAMS)
def test_only_what_the_person_wrote_is_read(notice, program, html_only):
    for language in programs.LANGUAGES:
        for text in ("Reject\nReason: größer als 5 €\n- 在 10:30 之后", ""):
            raw = reply_to(notice, text, program=program, language=language, html_only=html_only)
            assert (read(raw).text, read(raw).problem) == (text, ""), language


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("Approve\n> a quote\nonly up to 50\n> more", "Approve\n\nonly up to 50"),
        ("Host: a\nPort: 5\nUser: ana", "Host: a\nPort: 5\nUser: ana"),
        ("Use these:\n> a quote", "Use these:"),
        ("Warning: it is live.\nThanks,\nAna", "Warning: it is live.\nThanks,\nAna"),
        ("Ja\n\nGet Outlook for iOS<https://aka.ms/o0ukef>", "Ja"),
        ("CAUTION: This email originated from outside. Do not click links.\n\nJa", "Ja"),
        ("This email is from outside.\nDelete it.", "This email is from outside.\nDelete it."),
        ("[You don't often get email from a@a.test. Learn why this is important ]\nJa", "Ja"),
        ("Ja\n\n\u202b4/1/2027 10:02 \u202aAskHuman\u202c\u200f:\u202c\n\n> a quote", "Ja"),
        (
            "Approve\nI am out of the office, so ask Ben.",
            "Approve\nI am out of the office, so ask Ben.",
        ),
        (f"Ja\n\n> {quoting.OPENING}\n> Begin forwarded message:", "Ja"),
        (f"See <{LINK}> first", "See [link removed] first"),
    ],
)
def test_a_persons_own_words_are_kept(notice, body, text):
    assert as_written(notice, body).text == text


def test_words_after_a_picture_are_kept(notice):
    parts = ("\nApprove", "Content-Type: image/png\n\n...", "\nbut only this part")
    body = "".join(f"--b\n{part}\n" for part in parts) + "--b--\n"
    reply = as_written(notice, body, "multipart/mixed; boundary=b")
    assert reply.text == "Approve\nbut only this part"


@pytest.mark.parametrize(
    ("other", "text"),
    [
        ("Content-Disposition: inline; filename=ids.txt\n\n1\n2", "Reject"),
        ("Content-Type: text/plain\n\nConfidential.", "Reject\nConfidential."),
    ],
)
def test_a_text_part_beside_an_html_reply_does_not_replace_it(notice, other, text):
    body = f"--b\nContent-Type: text/html\n\n<p>Reject</p>\n--b\n{other}\n--b--\n"
    assert as_written(notice, body, "multipart/mixed; boundary=b").text == text


@pytest.mark.parametrize(
    "body",
    [
        "I'm on annual leave until Monday.",
        "Hello,\n\nThank you for your email. I am currently out of the office.",
        "Guten Tag,\n\nich bin bis 11.01. nicht im Büro.",
        "Bonjour,\nJe suis actuellement absente.",
    ],
)
def test_an_out_of_office_reply_with_no_telling_header_is_no_answer(notice, body):
    reply = as_written(notice, body)
    assert (reply.text, "out-of-office" in reply.problem) == ("", True)


@pytest.mark.parametrize(
    ("before", "is_away"),
    [
        ("Back on 11 January Re:", True),
        ("OOO Re: Re:", True),
        ("Parental leave (until May) Re:", True),
        ("Back on 11/1 - Re:", True),
        ("On vacation 🌴 Re:", True),
        ("休暇中です。 Re:", True),
        ("Re: Re:", False),
        ("RE : Re:", False),
        ("(EXT) Re:", False),
        ("EKSTERN Re:", False),
        ("AW: Re:", False),
        ("[EXT] Re:", False),
        ("EXTERNAL EMAIL Re:", False),
        ("*** SPAM *** Re:", False),
    ],
)
def test_gmails_vacation_subject_marks_no_answer(notice, before, is_away):
    reply = read(reply_to(notice, "Please ask Ben.", Subject=f"{before} {notice['Subject']}"))
    assert (not reply.text, "out-of-office" in reply.problem) == (is_away, is_away)


@pytest.mark.parametrize("after", ["", quoting.OPENING + "\n"])
def test_a_quoted_line_that_wrapped_is_no_answer(notice, after):
    reply = as_written(notice, f"> the agent's long line ends in\nApprove\n{after}> the rest")
    assert (reply.text, "at the top" in reply.problem) == ("", True)


def test_an_original_that_is_not_marked_in_any_way_is_cut_off(notice):
    assert as_written(notice, notice.get_body("plain").get_content()).text == ""


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("text/plain; format=flowed", b"Approve \nnothing yet\n", "Approve nothing yet"),
        ("text/plain; charset=koi8-r", "Нет".encode("koi8-r"), "Нет"),
        ("text/plain; charset=gb2312", "喆".encode("gbk"), "喆"),
        ("text/plain; charset=unknown-8bit", "grün".encode(), "grün"),
    ],
)
def test_text_is_read_as_its_writer_saw_it(notice, content_type, body, text):
    assert as_written(notice, body, content_type).text == text


@pytest.mark.parametrize(
    "headers",
    [
        *({"Subject": f"{prefix} [a] Go?"} for prefix in ("Fwd:", "FW:", "WG:", "TR :", "转发:")),
        {"Subject": "[EXTERNAL] FW: [a] Go?"},
        {"Subject": "RE: [EXT] [Bulk] Fwd: Re: [a] Go?"},
        {"Subject": "[Fwd: [a] Go?]"},
        {"To": "ben@example.com"},
        {"Resent_From": "ben@example.com"},
        {"To": "ben@example.com", "Cc": "ask@example.com"},
    ],
)
def test_a_forward_holds_no_answer(notice, headers):
    reply = read(reply_to(notice, "Approve", **headers))
    assert (reply.text, "forward" in reply.problem) == ("", True)


@pytest.mark.parametrize("mark", ["----- Forwarded message -----", "> Begin forwarded message:"])
def test_a_forward_under_a_new_subject_holds_no_answer(notice, mark):
    assert "forward" in as_written(notice, f"Approve\n\n{mark}\n{quoting.OPENING}").problem


@pytest.mark.parametrize("subject", ["[EXTERNAL] RE: [a] Go?", "Re: [a] Fwd: the invoice?"])
def test_a_tag_or_the_agents_words_make_no_forward(notice, subject):
    assert read(reply_to(notice, "Approve", Subject=subject)).text == "Approve"


EXCHANGE = "spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=example.com; dkim=none; dmarc="
INSIDE = {"X_MS_Exchange_Organization_AuthAs": "Internal"}
FAILED = "mx.example.com; dkim=none; dmarc=none header.from=example.com"
SMUGGLED = "; dkim=pass header.d=example.com "


@pytest.mark.parametrize(
    ("settings", "results", "more", "confirmed"),
    [
        (SETTINGS, PASSED, {}, True),
        (SETTINGS, "MX.example.com 1;\r\n\tdkim=pass (2048-bit) header.d=example.com", {}, True),
        (SETTINGS, "mx.example.com; dmarc=pass (p=none) header.from=example.com", {}, True),
        (SETTINGS, PASSED, {"From": "ana@eu.example.com"}, True),
        (SETTINGS, None, {}, False),
        (SETTINGS, [FAILED, PASSED], {}, False),
        (SETTINGS, PASSED.replace("mx.", "other."), {}, False),
        (SETTINGS, "mx.example.com; spf=pass smtp.mailfrom=example.com", {}, False),
        (SETTINGS, "mx.example.com; dkim=pass header.d=ample.com", {}, False),
        (SETTINGS, "mx.example.com; dkim=pass header.d=a.test header.i=@example.com", {}, False),
        (SETTINGS, "mx.example.com; dmarc=pass header.from=other.example", {}, False),
        (SETTINGS, f"mx.example.com; spf=none (of {SMUGGLED})", {}, False),
        (SETTINGS, f'mx.example.com; spf=none smtp.mailfrom="{SMUGGLED}"@a.test', {}, False),
        (SETTINGS, f'mx.example.com; spf=none (of "){SMUGGLED}("@a.test)', {}, False),
        (SETTINGS, PASSED, {"Sender": "assistant@example.com"}, False),
        (SETTINGS, PASSED, {"From": f'"Doe, Ana (Ops)"\r\n <{ANA.upper()}>'}, True),
        (SETTINGS, PASSED, {"From": f"{ANA} (Ana)"}, True),
        (SETTINGS, PASSED, {"From": f"{ANA} (<ben@example.com>"}, False),
        (SETTINGS, PASSED, {"In_Reply_To": ["<new@example.com>", "<signed@example.com>"]}, False),
        (EmailSettings(**OAUTH, imap_host="h"), None, INSIDE, True),
        (EmailSettings(**OAUTH, imap_host="h", imap_password="p"), None, INSIDE, False),
        (SETTINGS, EXCHANGE + "pass header.from=example.com", INSIDE, False),
        (EmailSettings(**USUAL, imap_host="h"), PASSED, {}, False),
        (GMAIL, "mx.google.com; dkim=pass header.i=@example.com header.b=a/b+c", {}, True),
        (GMAIL, PASSED, INSIDE, False),
        (MICROSOFT, EXCHANGE + "pass action=none header.from=example.com;compauth=pass", {}, True),
        (MICROSOFT, EXCHANGE + "bestguesspass action=none header.from=example.com", {}, False),
        (MICROSOFT, [EXCHANGE + "fail", EXCHANGE + "pass header.from=example.com"], {}, False),
        (MICROSOFT, "dkim=none (message not signed) header.d=none;dmarc=none", INSIDE, True),
        (MICROSOFT, None, {**INSIDE, "X_MS_Exchange_Organization_AuthMechanism": "10"}, False),
        (MICROSOFT, None, {"X_MS_Exchange_Organization_AuthAs": ["Anonymous", "Internal"]}, False),
    ],
)
def test_only_the_receivers_own_word_confirms_a_sender(notice, settings, results, more, confirmed):
    raw = reply_to(notice, "Approve", Authentication_Results=results, **more)
    assert read(raw, settings).authenticated is confirmed


@pytest.mark.parametrize("sender", [[ANA, "x@a.test"], f"{ANA}, x@a.test", f"{ANA} <x@a.test>"])
def test_a_mail_with_several_senders_is_from_nobody(notice, sender):
    with pytest.raises(ValueError, match="no single From"):
        read(reply_to(notice, "Approve", From=sender))


@pytest.mark.parametrize(
    ("header", "automatic"),
    [
        ("Auto-Submitted: auto-replied (vacation)", True),
        ("Precedence: bulk", True),
        ("Return-Path: <>", True),
        ("Return-Path:", True),
        ("Return-Path: < >", True),
        ("Return-Path: <MAILER-DAEMON>", True),
        ("Return-Path: <ana@example.com>", False),
        ("Precedence: auto_reply", True),
        ("X-Autoreply: yes", True),
        ("X-Autorespond: Away", True),
        ("Subject: Out of Office AutoReply: [a] Go?", True),
        ("Subject: Automatisch antwoord: [a] Go?", True),
        ("Subject: Odpowiedź automatyczna: [a] Go?", True),
        ("Subject: Automaattinen vastaus: [a] Go?", True),
        ("Subject: 자동 회신: [a] Go?", True),
        ("X-Auto-Response-Suppress: All", True),
        ("Subject: =?utf-8?q?R=C3=A9ponse_automatique?= : [a] Go?", True),
        ("Subject: [EXTERNAL] Automatic reply: [a] Go?", True),
        ("Subject: Ana is out of the office", True),
        ("Subject: Re: [a] Out of office next week?", False),
        ("X-Auto-Response-Suppress: DR, OOF, AutoReply", False),
        ("Auto-Submitted: no", False),
    ],
)
def test_mail_from_a_machine_is_known_by_its_headers(header, automatic):
    assert incoming.is_automatic(incoming.headers_of(header.encode())) is automatic


def test_a_bounce_that_is_only_text_is_read_too(notice):
    top = f"X-Failed-Recipients: {ANA}\n\nNo such user.\n\n"
    raw = f"{top}------ This is a copy of the message, including all the headers. ------\n\n"
    raw = raw.encode() + notice.as_bytes()
    assert incoming.bounce(incoming.headers_of(raw), raw, SETTINGS).delivery_id in str(
        notice["Message-ID"]
    )
