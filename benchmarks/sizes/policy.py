"""Rules, standing approvals, and taking authority back."""

from benchmarks import grants
from benchmarks.sizes.cases import QUESTIONS, Case, question
from tests.gateway.rig import rule
from tests.support.callers import body_of


def _allowed_call(site, name, given):
    def turn():
        with site.timing("ask and redeem"):
            request = site.agent.ask_to_run(name, given)
            body_of(site.agent.redeem(request, name, given))

    return turn


def _ask_in_batches(site, count, action):
    item = {"question": "Run it?", "kind": "approval", "action": action}
    for start in range(0, count, 500):
        items = [item] * min(500, count - start)
        body_of(site.agent.post("/v1/requests/batch", json={"items": items}), 200, 201)


def _budget(site, size):
    limit = {"per_seconds": 86400, "count": 10**6, "sum": {"amount": 10**9}}
    when = {"amount": {"type": "number", "minimum": 0, "maximum": 50}}
    site.admin.configure(rules=[rule("refund", "allow", when=when, limit=limit)])
    _ask_in_batches(site, size, {"name": "refund", "arguments": {"amount": 12.5}})
    yield _allowed_call(site, "refund", {"amount": 12.5})


def _shell(site, size):
    patterns = [f"tool-{number} run *" for number in range(size)]
    site.admin.configure(rules=[rule("Bash", "allow", when={"command": {"shell": patterns}})])
    command = " && ".join(pattern.replace("*", "--fast 'a b'") for pattern in patterns)
    yield _allowed_call(site, "Bash", {"command": command})


def _many_rules(site, size):
    """A tenth are for the tool that is called, and only the last of those matches."""
    rules = [
        {"name": f"r{n}", "action": f"tool-{n}-*" if n % 10 else "pay", "effect": "allow"}
        | {"when": {"account": {"const": n}}}
        for n in reversed(range(size))
    ]
    site.admin.configure(rules=rules)
    yield _allowed_call(site, "pay", {"account": 0})


def _standing_approvals(site, size):
    site.admin.configure()
    site.service.shell(grants.script(site.agent.name, size))
    passed = _allowed_call(site, "granted", {"order": 1})

    def turn():
        passed()
        with site.timing("list"):
            newest = body_of(site.admin.get("/api/admin/grants", params={"limit": 5}))["items"][0]
        with site.timing("end one, then a call"):
            body_of(site.admin.delete(f"/api/admin/grants/{newest['id']}"))
            request = site.agent.ask_to_run("granted", {})
            body_of(site.agent.redeem(request, "granted", {}))

    yield turn


def _revoking(site, size):
    fields = question(size) if size else question(0) | {"action": {"name": "refund"}}

    def turn():
        request = site.agent.ask(**fields)
        site.admin.answer(request, approved=True)
        with site.timing("an approval"):
            body_of(site.admin.post(f"/api/admin/requests/{request['id']}/revoke"))

    yield turn


def _pausing(site, size):
    _ask_in_batches(site, size, {"name": "deploy"})

    def turn():
        for step in ("pause", "resume"):
            with site.timing(step):
                body_of(site.admin.post(f"/api/admin/agents/{site.agent.name}/{step}"))

    yield turn


CASES = [
    Case("Budget", _budget, 10, 1000, "{}; {:,} calls in its span"),
    Case("Shell condition", _shell, 1, 50, "{}; {} commands, and as many patterns"),
    Case("Many rules", _many_rules, 5, 2000, "{}; {:,} rules"),
    Case("Standing approvals", _standing_approvals, 10, 200, "{}; {} for one agent", times=7),
    Case("Revoking", _revoking, 0, 100, QUESTIONS, times=7),
    Case("Pausing", _pausing, 5, 2000, "{}; {:,} open requests", times=7),
]
