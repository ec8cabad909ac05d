"""5,000 members in 500 teams, over a large history. INBOX_REQUESTS sets its size.

A member's inbox should take at most 50 ms, and a settings page 100 ms.
"""

import os
import time
from statistics import median

import httpx
import psycopg

from benchmarks.pages import inbox, settings
from tests.support.browser import session_for

_TEAM_SIZE = 10
_LARGE = ("inbox_request", "inbox_assignment", "inbox_dailycount")
# Requests go to the teams in turn. Even teams are asked whole, and odd ones by rota.
_ROUTED = {
    "agent_id": "agent_id",
    "route_name": "'r' || n %% %(teams)s",
    "route": """replace(replace(route, '"t0"', '"t' || n %% %(teams)s || '"'),
        'teams', CASE n %% 2 WHEN 0 THEN 'teams' ELSE 'on_call' END)""",
}
_ASSIGNMENTS = f"""
    INSERT INTO inbox_assignment (request_id, person_id, reason, step)
    SELECT md5(n::text)::uuid, first_id + n %% %(teams)s * {_TEAM_SIZE} + seat, 'step', 0
    FROM (SELECT id AS first_id FROM inbox_person WHERE email = 'person-0@example.com') AS first,
        generate_series(%(count)s, 1, -1) AS n, generate_series(0, {_TEAM_SIZE - 1}) AS seat
    WHERE n %% 2 = 0 OR seat = n / 20000 %% {_TEAM_SIZE}"""


def _email(number):
    return f"person-{number}@example.com"


def _configuration(teams):
    def team(n):
        members = [_email(n * _TEAM_SIZE + seat) for seat in range(_TEAM_SIZE)]
        return {
            "members": members,
            "hours": {"timezone": "Europe/Berlin", "from": "09:00", "to": "17:00"},
            "rota": {"timezone": "Europe/Berlin", "people": members, "starts": "2020-01-06T09:00"},
        }

    return {
        "people": [{"email": _email(n), "role": "member"} for n in range(teams * _TEAM_SIZE)],
        "teams": {f"t{n}": team(n) for n in range(teams)},
        "routes": {
            f"r{n}": {"steps": [{"on_call" if n % 2 else "teams": [f"t{n}"]}]} for n in range(teams)
        },
    }


def seed(service, teams, count, pending):
    service.serve()
    service.shell(
        "from inbox.services.configuration import config\n"
        f"config.save({_configuration(teams)!r}, actor='benchmark')"
    )
    template = service.agent.ask(kind="approval", recipient="r0")
    service.stop()
    values = {"count": count, "open": pending, "teams": teams, "id": template["id"]}
    varied = {**inbox.VARIED, **_ROUTED}
    with psycopg.connect(service.environment["ASKHUMAN_DATABASE_URL"], autocommit=True) as db:
        db.execute("SET maintenance_work_mem = '256MB'; SET work_mem = '128MB'")
        db.execute("SET session_replication_role = replica")  # skips checks of foreign keys
        remake = _drop_indexes(db)
        columns = [one.name for one in db.execute("SELECT * FROM inbox_request").description]
        copies = f"""INSERT INTO inbox_request
            SELECT {", ".join(varied.get(name, name) for name in columns)}
            FROM ({inbox.NUMBERED}) AS numbered, inbox_request WHERE id = %(id)s"""
        for statement in (copies, inbox.ANSWERS, _ASSIGNMENTS, _daily_counts(db)):
            db.execute(statement, values)
        for definition in remake:
            db.execute(definition)
        db.execute("VACUUM ANALYZE")


def _drop_indexes(db):
    """Gives the statements that make them again, which is quicker than keeping them up."""
    indexes = db.execute(
        """SELECT indexname, indexdef FROM pg_indexes WHERE tablename = ANY(%s)
        AND indexname NOT IN (SELECT conname FROM pg_constraint)""",
        [list(_LARGE)],
    ).fetchall()
    db.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    db.execute("ALTER TABLE inbox_assignment DROP CONSTRAINT one_assignment")
    unique = "ADD CONSTRAINT one_assignment UNIQUE (request_id, person_id)"
    return [*(definition for _, definition in indexes), f"ALTER TABLE inbox_assignment {unique}"]


def _daily_counts(db):
    columns = [one.name for one in db.execute("SELECT * FROM inbox_dailycount").description]
    groups = ["day", "agent_id", "route_name", "assigned", "person_id"]
    counts = [name for name in columns if name not in ("id", *groups)]
    return f"""INSERT INTO inbox_dailycount ({", ".join(groups + counts)})
        SELECT settled_at::date, agent_id, route_name, true, person_id,
            {", ".join("count(*)" if name == "approved" else "0" for name in counts)}
        FROM inbox_request JOIN inbox_assignment ON request_id = inbox_request.id
        WHERE settled_at IS NOT NULL GROUP BY 1, 2, 3, 5"""


def _time_asking(bench, service, whom, **fields):
    seconds = []
    for _ in range(bench.size(200, 3)):
        started = time.perf_counter()
        service.agent.ask(**fields)
        seconds.append(time.perf_counter() - started)
    bench.report(f"Asking {whom}", f"median {median(seconds) * 1000:.1f} ms")


def measure(bench, service):
    for who, number in (("in a team that is asked whole", 20), ("on a rota", 10)):
        cookies = {"askhuman_session": session_for(service, _email(number), "member")}
        with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
            assert "Approve the" in browser.get("/").text
            meter = settings.Meter(bench, browser, service.processes[-1])
            for what, path in (("Inbox", "/"), ("History", "/history")):
                meter.measure(f"{what} of a member {who}", lambda _, p=path: lambda: browser.get(p))
    cookies = {"askhuman_session": session_for(service, "admin@example.com", "admin")}
    with httpx.Client(base_url=service.url, cookies=cookies, timeout=60) as browser:
        meter = settings.Meter(bench, browser, service.processes[-1])
        for path in ("teams", "teams/edit?name=t2", "teams/suggest?q=t1", "people/suggest?q=son-1"):
            meter.page(f"Settings: {path}", path)
        for path in ("routes", "routes/edit?name=r2"):
            meter.page(f"Settings: {path}", path)
        meter.post("Settings: add a team", "teams/edit", {"name": "new-{n}", "members": _email(1)})
    _time_asking(bench, service, "with no route")
    _time_asking(bench, service, "a team", recipient="r2")
    _time_asking(bench, service, "a rota", recipient="r3")


def run(bench):
    teams = bench.size(500, 4)
    count = int(os.environ.get("INBOX_REQUESTS") or bench.size(1_000_000, 3000))
    pending = min(10_000, count // 2)
    with bench.installation() as service:
        service.serve("--no-worker")
        _time_asking(bench, service, "with no route, in a new installation")
    with bench.installation() as service:
        seed(service, teams, count, pending)
        bench.heading(f"{teams} teams of {_TEAM_SIZE}, {count:,} requests, {pending:,} pending")
        service.serve("--no-worker")
        measure(bench, service)
