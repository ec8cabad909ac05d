"""Email at the default settings: how soon a reply wakes the agent, and how fast a burst leaves."""

import asyncio
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.support.harness import spread
from tests.mail.programs import ANA, reply_to
from tests.support.dovecot import Dovecot, write_certificate
from tests.support.programs import eventually
from tests.support.sinks import MailSink

_SLOW_SECONDS = 0.1
_EACH_PERSON = 8  # mails, which is under the flood limit


class _SlowMail(MailSink):
    def __init__(self, most_at_once):
        super().__init__()
        self._room, self.refusals = most_at_once, 0

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if not self._room:
            self.refusals += 1
            return "432 4.3.2 Concurrent connections limit exceeded"
        self._room -= 1
        await asyncio.sleep(_SLOW_SECONDS)
        self._room += 1
        self.messages.append(envelope)
        return "250 OK"


def _replies(bench, service, dovecot, old):
    address, seconds = dovecot.new_mailbox(), []
    dovecot.fill(address, old)
    with MailSink() as mail:
        channel = mail.channel(**dovecot.settings(address), to=ANA)
        service.admin.configure(channels=[channel], default_channels=["mail"])
        for number in range(bench.size(21, 3)):
            request = service.agent.ask(f"Refund {number}?", kind="approval")
            subject = f"[default] Refund {number}?"
            [notice] = eventually(lambda: [m for m in mail.messages if m["Subject"] == subject])  # noqa: B023
            time.sleep(random.uniform(0, 0.5))  # so as not to keep step with the polling
            dovecot.deliver(address, reply_to(notice, "Approve"))
            landed_at = time.perf_counter()
            assert service.agent.wait(request)["response"]["approved"]
            seconds.append(time.perf_counter() - landed_at)
        service.admin.configure()
    first, *rest = seconds
    bench.report(f"{old:,} old messages", f"{spread(rest)}; the first, connecting, {first:.1f} s")


def _burst(bench, service, most_at_once):
    count = bench.size(300, 24)
    people = [f"p{most_at_once}-{n}@example.com" for n in range(count // _EACH_PERSON + 2)]
    routes = {
        f"r{n}": {"steps": [{"channels": ["mail"], "people": [one]}]}
        for n, one in enumerate(people)
    }
    with _SlowMail(most_at_once) as mail, ThreadPoolExecutor(4) as clients:
        service.admin.configure(
            channels=[mail.channel()], people=[{"email": one} for one in people], routes=routes
        )

        def ask(number):
            return service.agent.ask(recipient=f"r{number % len(people)}")

        started = time.perf_counter()
        requests = list(clients.map(ask, range(count)))
        eventually(lambda: len(mail.messages) >= count, 120)
        rate = count / (time.perf_counter() - started)
        retried = sum(service.agent.read(one)["deliveries"][0]["attempts"] > 1 for one in requests)
        list(clients.map(service.agent.cancel, requests))
    words = f"{rate:,.0f}/s; {mail.refusals} refusals, {retried} left for a later attempt"
    bench.report(f"{count} mails, at most {most_at_once} at once", words)


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        certificate = write_certificate(Path(folder, "mail.pem"))
        with (
            Dovecot(certificate) as dovecot,
            bench.service(SSL_CERT_FILE=str(certificate)) as service,
        ):
            bench.heading("From landing in the mailbox to the agent's wake")
            for old in (0, bench.size(50_000, 500)):
                _replies(bench, service, dovecot, old)
            bench.heading("A burst, to a server that takes 100 ms")
            for most_at_once in (100, 3):
                _burst(bench, service, most_at_once)
