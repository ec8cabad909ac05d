"""Every settings page and save, with 2,000 people, 200 routes and 2,000 rules.

A hundred requests are open on one route. Each page and save should take under 100 ms, and
send under 200 KB.
"""

import statistics
import time

import httpx
import psutil

from tests.admin.pages import Controls
from tests.support.browser import session_for
from tests.support.programs import eventually
from tests.support.sinks import HttpSink, MailSink

_MOST_MS, _MOST_KB = 100, 200
_UNSENT = """
from inbox.models import Delivery
print(Delivery.objects.filter(status__in=["pending", "sending"]).count())
"""


def configuration(people, routes, rules, channels):
    emails = [f"person-{n}@example.com" for n in range(people)]
    ids = [one["id"] for one in channels]

    def step(n, **more):
        return {"channels": ids, "people": [emails[(n * 5 + k) % people] for k in range(5)], **more}

    def rule(n):
        when = {"amount": {"type": "number", "minimum": 0, "maximum": n}}
        given = ({"effect": "allow", "when": when}, {"effect": "ask", "route": f"r{n % routes}"})
        return {"name": f"rule-{n}", "action": f"tool{n // 2}.*", **given[n % 2]}

    return {
        "channels": channels,
        "default_channels": ids[:1],
        "people": [
            {"email": email, "name": f"Person {n}", "phone": f"+1202555{n:04}"}
            for n, email in enumerate(emails)
        ],
        "routes": {
            f"r{n}": {"steps": [step(2 * n), step(2 * n + 1, after_seconds=900)], "quorum": 2}
            for n in range(routes)
        },
        "rules": [rule(n) for n in range(rules)],
    }


class Meter:
    def __init__(self, bench, browser, server):
        self.bench, self.browser = bench, browser
        root = psutil.Process(server.pid)
        self.processes = [root, *root.children(recursive=True)]

    def _cpu(self):
        return sum(sum(one.cpu_times()[:2]) for one in self.processes)

    def measure(self, what, prepare, status=200):
        """`prepare(n)` is not timed, and gives the call that is. The first is a warm-up."""
        seconds, cpu, size = [], [], 0
        for n in range(1 + self.bench.size(15, 2)):
            call = prepare(n)
            started, cpu_before = time.perf_counter(), self._cpu()
            response = call()
            seconds.append(time.perf_counter() - started)
            cpu.append(self._cpu() - cpu_before)
            assert response.status_code == status, (what, response.status_code, response.text)
            size = max(size, len(response.content))
        ms, kb = statistics.median(seconds[1:]) * 1000, size / 1000
        figure = f"median {ms:.0f} ms, CPU {statistics.mean(cpu[1:]) * 1000:.0f} ms, {kb:.0f} KB"
        is_page = not response.url.path.startswith("/api/")
        is_over = is_page and (ms >= _MOST_MS or kb >= _MOST_KB)
        self.bench.report(what, f"{figure}  OVER" if is_over else figure)

    def page(self, what, path):
        self.measure(what, lambda _: lambda: self.browser.get(f"/settings/{path}"))

    def post(self, what, path, changes, status=302):
        """In `path` and the values of `changes`, `{n}` is the number of the round."""

        def prepare(n):
            url = f"/settings/{path}".format(n=n)
            forms = Controls(self.browser.get(url).text).forms
            sent = next((one for one in forms if "version" in one), None) or next(
                one for one in forms if "csrfmiddlewaretoken" in one
            )
            sent |= {name: str(value).format(n=n) for name, value in changes.items()}
            return lambda: self.browser.post(url, data=sent)

        self.measure(what, prepare, status)


def _pages(meter, person):
    for what, path in {
        "channels": "channels",
        "a channel": "channels/edit?name=hook",
        "kinds of channel": "channels/new",
        "a new channel": "channels/new?type=email",
        "routes": "routes",
        "routes that ask someone": "routes?q=person-12",
        "a route": "routes/edit?name=r1",
        "people suggested": "people/suggest?q=son+1",
        "people": "people",
        "people, searched": "people?q=person-12",
        "a person": f"people/{person}",
        "a new person": "people/new",
        "agents": "agents",
        "an agent": "agents/1",
        "rules": "rules",
        "rules, the last page": "rules?page=999",
        "rules, searched": "rules?q=tool1",
        "a rule": "rules/edit?name=rule-1",
        "lifetimes": "lifetimes",
    }.items():
        meter.page(what, path)


def _saves(meter, person, sink):
    hook = {f"settings-{name}": value for name, value in sink.channel()["settings"].items()}
    route = {"name": "new-{n}", "people-0": "person-{n}@example.com", "channels-0": "mail"}
    rule = {"name": "new-{n}", "action": "new", "effect": "deny", "position": 1}
    trial = {"action": "tool7.pay", "agent": "default", "arguments": '{{"amount": 5}}'}
    delete = {"do": "delete"}
    meter.post("add a channel", "channels/new?type=webhook", {**hook, "id": "new-{n}"})
    meter.post(
        "save a channel",
        "channels/edit?name=hook",
        {"settings-secret": "whsec_" + "A" * 30 + "{n:02}"},
    )
    meter.post("save the default channels", "routes", {"default_channels": "new-{n}"})
    meter.post("save them again", "routes", {"default_channels": "hook"})
    meter.post("delete a channel", "channels/edit?name=new-{n}", delete)
    meter.post("add a route", "routes/edit", route)
    meter.post("save a route", "routes/edit?name=r1", {"people-1": "person-9{n}@example.com"})
    meter.post("delete a route", "routes/edit?name=new-{n}", delete)
    meter.post("add a rule, at the top", "rules/edit", rule)
    meter.post("save a rule", "rules/edit?name=rule-2", {"action": "other-{n}"})
    meter.post("move a rule", "rules", {"swap": "{n}"})
    meter.post("delete a rule", "rules/edit?name=new-{n}", delete)
    meter.post("try an action", "rules", trial, 200)
    meter.post("add and invite a person", "people/new", {"email": "new-{n}@example.com"}, 200)
    meter.post("save a person", f"people/{person}", {"name": "Name {n}"})
    meter.post("add an agent", "agents", {"name": "new-{n}"}, 200)
    meter.post("save an agent", "agents/1", {"urls": "", "do": "save"})
    meter.post("save the lifetimes", "lifetimes", {"approval_valid_seconds": "1{n} hours"})


def _whole_configuration(meter, admin):
    meter.measure("GET the whole, by the API", lambda _: lambda: admin.get("/api/admin/config"))

    def one_rule_changed(n):
        whole = admin.get("/api/admin/config").json()
        whole["rules"][0]["action"] = f"changed-{n}"
        return lambda: admin.try_configure(**whole)

    meter.measure("PUT the whole, with one rule changed", one_rule_changed)


def _run_on(bench, *, production):
    sizes = bench.size((2000, 200, 2000), (120, 10, 120))
    with (
        bench.installation(production=production) as service,
        HttpSink() as sink,
        MailSink() as mail,
    ):
        server = service.serve()
        service.admin.configure(**configuration(*sizes, [sink.channel(), mail.channel()]))
        for _ in range(bench.size(100, 2)):
            service.agent.ask(recipient="r5")
        eventually(lambda: service.shell(_UNSENT).strip() == "0", 120)
        cookies = {"askhuman_session": session_for(service, "admin@example.com", "admin")}
        with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
            meter, person = Meter(bench, browser, server), sizes[0] // 2
            _pages(meter, person)
            _saves(meter, person, sink)
            _whole_configuration(meter, service.admin)


def run(bench):
    for store, production in (("PostgreSQL", True), ("SQLite", False)):
        bench.heading(f"settings, on {store}")
        _run_on(bench, production=production)
