"""Push, a reply by mail, a phone call and Apprise, each against a server on loopback."""

import itertools
import ssl

import httpx

from benchmarks.sizes.cases import QUESTIONS, Case, addresses, prose, question, team, wait_for
from tests.mail.programs import ANA, reply_to
from tests.support.callers import body_of
from tests.support.dovecot import Dovecot
from tests.support.sinks import MailSink
from tests.support.vendors.ntfy import Ntfy
from tests.support.vendors.voice import Voice

_ADD_DEVICES = """
from adapters.devices import Subscription
from inbox.models import Person, clock
from inbox.services.configuration import devices
for email, fields in {subscriptions!r}:
    person, subscription = Person.objects.get(email=email), Subscription(*fields)
    devices.add(person, subscription, label="Phone", session_key=fields[0], until=clock.after(3600))
"""
_PHONES = itertools.count(12025550101)
_SERVER_KEY = "from inbox.services.configuration import devices; print(devices.public_key())"


def _apprise(site, size):
    with Ntfy() as ntfy:
        channel = ntfy.channel(max_per_minute=1000)
        site.admin.configure(channels=[channel], default_channels=[channel["id"]])

        def turn():
            ntfy.messages.clear()
            with site.timing("ask to notice"):
                request = site.agent.ask(**question(size))
                wait_for(lambda: ntfy.messages)
            body_of(site.agent.cancel(request))
            site.finish_sending()

        yield turn


def _voice(site, size):
    with Voice() as twilio, httpx.Client(base_url=site.service.url) as web:
        twilio.web, twilio.public_url = web, site.service.url
        channels = [twilio.channel(max_per_minute=1000)]

        def turn():
            number = next(_PHONES)  # one phone would not be rung so often
            site.admin.configure(**team([f"{number}@example.com"], channels, phone=f"+{number}"))
            twilio.rung.clear()
            with site.timing("ask to ring"):
                request = site.agent.ask(**question(size), recipient="team")
                wait_for(lambda: twilio.rung)
            site.finish_sending()
            call = twilio.rung[0].pick_up()
            with site.timing("the first prompt"):
                call.press("1")
            body_of(site.agent.cancel(request))
            call.end()

        yield turn


def _mail_reply(site, size):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(site.certificate)
    with Dovecot(site.certificate) as dovecot, MailSink(tls_context=tls) as sink:
        mailbox = dovecot.new_mailbox()
        channel = sink.channel(
            security="starttls", max_per_minute=1000, **dovecot.settings(mailbox)
        )
        site.admin.configure(**team([ANA], [channel]))

        def turn():
            sink.messages.clear()
            request = site.agent.ask(**question(0), recipient="team")
            wait_for(lambda: sink.messages)
            mail = reply_to(_with_thread(sink.messages[0], size), "Approve")
            with site.timing("to wake, with a 0.5 s poll"):
                dovecot.deliver(mailbox, mail)
                assert site.agent.wait(request)["response"], sink.messages[-1].as_string()[:900]
            wait_for(lambda: len(sink.messages) > 1)  # the receipt

        yield turn
        site.admin.configure()


def _with_thread(notice, length):
    """The notice, with that many earlier mails of a kilobyte quoted under it."""
    earlier = f"On Mon, Jan 4, 2027 at 10:02 AM Ben <ben@example.com> wrote:\n{prose(1)}"
    plain, page = notice.get_body("plain"), notice.get_body("html")
    lines = [
        f"{'>' * depth} {line}\n" for depth in range(1, length + 1) for line in earlier.splitlines()
    ]
    plain.set_content(plain.get_content() + "".join(lines))
    nested = f"<blockquote>{earlier}" * length + "</blockquote>" * length
    page.set_content(page.get_content() + nested, "html")
    return notice


def _push(site, size):
    members, key = addresses(size, f"of-{size}"), site.service.shell(_SERVER_KEY).strip()
    site.admin.configure(**team(members, [site.pushes.channel(max_per_minute=1000)]))
    browsers = [(email, site.pushes.subscribe(key)) for email in members * 2]
    subscriptions = [(email, list(browser.fields.values())) for email, browser in browsers]
    site.service.shell(_ADD_DEVICES.format(subscriptions=subscriptions))

    def turn():
        site.pushes.messages.clear()
        site.pushes.calls.clear()
        with site.timing("ask to the last device"):
            site.agent.ask(recipient="team")
            wait_for(lambda: len(site.pushes.calls) >= len(browsers))
        site.finish_sending()

    yield turn


CASES = [
    Case("Apprise", _apprise, 0, 100, QUESTIONS, times=7),
    Case("Voice", _voice, 0, 100, QUESTIONS, times=3),
    Case("Mail reply", _mail_reply, 0, 50, "one word; that above a thread of {1} mails", times=3),
    Case("Push", _push, 5, 100, "{}; {} people with two devices each", times=3),
]
