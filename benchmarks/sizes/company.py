"""Teams, provisioning, single sign-on and the audit trail."""

import itertools
from datetime import UTC, datetime, timedelta

import httpx

from benchmarks.sizes.cases import Case, addresses, question, team, wait_for
from tests.company.directory import Provider as Directory
from tests.company.directory import members
from tests.sign_in.provider import Provider
from tests.support.callers import body_of
from tests.support.sinks import MailSink

_PEOPLE = "{}; {} people"
_MORE_EVENTS = """
from django.db import transaction
from inbox.models import Event, EventType
from inbox.services.common import audit
with transaction.atomic():
    for _ in range({size} - Event.objects.count()):
        audit.record(EventType.AGENT_RESUMED, "benchmark", agent="default")
"""


class _CountingSink(MailSink):
    """Parsing a mail takes about as long as sending it."""

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.envelopes.append(envelope)
        return "250 OK"


def _audit(site, size):
    site.service.shell(_MORE_EVENTS.format(size=size))

    def turn():
        page = {"next": 0, "more": True}
        with site.timing("follow it all"):
            while page["more"]:
                query = {"after": page["next"], "limit": 1000}
                page = body_of(site.admin.get("/api/admin/events", params=query))
        with site.timing("`audit verify`"):
            site.service.run("audit", "verify")

    yield turn


def _team(site, size):
    with _CountingSink() as sink:
        site.admin.configure(**team(addresses(size), [sink.channel(max_per_minute=1000)]))

        def turn():
            sink.envelopes.clear()
            with site.timing("until the last mail"):
                with site.timing("ask"):
                    request = site.agent.ask(**question(1), recipient="team")
                wait_for(lambda: len(sink.envelopes) >= size)
            with site.timing("read"):
                site.agent.read(request)
            with site.timing("cancel"):
                body_of(site.agent.cancel(request))
            site.finish_sending()

        yield turn


def _quiet_hours(site, size):
    start, end = (f"{datetime.now(UTC) + timedelta(hours=n):%H:%M}" for n in (-1, 2))
    hours = {"timezone": "UTC", "from": start, "to": end}
    with _CountingSink() as sink:
        channels = [sink.channel(max_per_minute=1000)]
        site.admin.configure(**team(addresses(size, "asleep"), channels, quiet_hours=hours))

        def turn():
            with site.timing("until all are held"):
                with site.timing("ask"):
                    request = site.agent.ask(recipient="team")
                site.finish_sending()
            body_of(site.agent.cancel(request))
            assert not sink.envelopes

        yield turn


def _scim(site, size):
    name, everyone = f"group-{size}", addresses(size + 1, f"provisioned-{size}")
    site.admin.configure(people=[{"email": email} for email in everyone])
    directory = Directory.over_http(site.service.url, site.service.token("--scim"))
    joiner, *users = [directory.add(email) for email in everyone]
    group = directory.group(name, *users)
    settings = body_of(site.admin.get("/api/admin/config"))
    site.admin.configure(**settings | {"routes": {"team": {"steps": [{"teams": [name]}]}}})
    requests = [site.agent.ask(recipient="team") for _ in range(10)]

    def turn():
        for step in ("add", "remove"):
            with site.timing(f"{step} a member"):
                directory.change(group, {"op": step, "path": "members", "value": members(joiner)})
        with site.timing("read"):
            body_of(directory.get(f"/scim/v2/{group}"))

    yield turn
    for request in requests:
        site.agent.cancel(request)


def _single_sign_on(site, size):
    groups, numbers = [f"group-{number}" for number in range(size)], itertools.count()
    with Provider() as provider:
        site.admin.configure(
            teams={f"of-{group}": {} for group in groups},
            sso=provider.settings(groups={group: {"teams": [f"of-{group}"]} for group in groups}),
        )

        def turn():
            email = f"new-{size}-{next(numbers)}@example.com"
            for step in ("the first time", "again"):
                browser = httpx.Client(base_url=site.service.url, verify=False, timeout=60)
                with browser, site.timing(step):
                    sent_to = browser.get("/sso/start").headers["location"]
                    query = provider.consent(sent_to, email, groups=groups)
                    assert browser.get("/sso/callback", params=query).headers["location"] == "/"

        yield turn


CASES = [
    Case("Audit trail", _audit, 100, 20_000, "{}; {:,} events", times=1),
    Case("Team", _team, 5, 500, _PEOPLE, times=3),
    Case("Quiet hours", _quiet_hours, 5, 500, _PEOPLE, times=3),
    Case("SCIM group", _scim, 5, 500, _PEOPLE + ", and 10 open requests", times=3),
    Case("Single sign-on", _single_sign_on, 2, 200, "{}; {} groups, each with a team", times=3),
]
