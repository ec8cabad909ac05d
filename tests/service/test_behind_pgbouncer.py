"""Transaction mode, where each transaction may get another server connection."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.support.hosting import PgBouncer
from tests.support.programs import eventually
from tests.support.server import Service

# A cursor on the server would outlast its transaction here.
_READ_IN_CHUNKS = """
from inbox.services.configuration.config_schema import Rule
from inbox.services.reports import evidence
print(evidence.try_rule(Rule(name="all", action="refund", effect="allow"), []).covered)
evidence.drafts()
"""


@pytest.fixture(scope="module")
def pooler(postgres):
    with PgBouncer(postgres, size=2) as pooler:
        yield pooler


@pytest.fixture(scope="module")
def database_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def pooled(pooler, database_url, tmp_path_factory):
    url = pooler.in_front_of(database_url) + "?pgbouncer=true&connection_limit=1"
    with Service(tmp_path_factory.mktemp("pooled"), database_url=url) as service:
        with ThreadPoolExecutor(3) as pool:  # each process takes the lock for migrating
            list(pool.map(lambda _: service.run("init"), range(3)))
        service.serve()
        yield service


def test_agents_ask_and_are_answered(pooled, sink):
    agent, admin = pooled.agent, pooled.admin
    admin.configure(channels=[sink.channel()], default_channels=["hook"])

    def round_trip(number):
        request = agent.ask()
        sink.reply_url(request)
        admin.answer(request, answer=str(number))
        return agent.wait(request)["response"]["answer"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(round_trip, range(8))) == list("01234567")


def test_long_reads_and_moving_need_no_session(pooled, pooler, postgres):
    request = pooled.agent.ask_to_run("refund", {})
    pooled.admin.configure(rules=[{"name": "ask", "action": "refund", "effect": "ask"}])
    assert pooled.shell(_READ_IN_CHUNKS).strip() == "1"

    pooled.run("audit", "verify")
    pooled.run("export", "all.gz")
    elsewhere = {"ASKHUMAN_DATABASE_URL": pooler.in_front_of(postgres.new_database())}
    pooled.run("import", "all.gz", **elsewhere)

    with psycopg.connect(elsewhere["ASKHUMAN_DATABASE_URL"]) as moved:
        assert (request["id"],) in moved.execute("SELECT id::text FROM inbox_request")
    assert not postgres.sql(
        "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory'"
    )


def test_a_locked_write_gives_503_and_leaves_nothing_waiting(pooled, database_url):
    agent = pooled.agent
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'inbox_request'::regclass"
    with psycopg.connect(database_url) as holder:
        holder.execute("LOCK inbox_request IN EXCLUSIVE MODE")

        assert agent.try_ask().status_code == 503
        eventually(lambda: not holder.execute(waiting).rowcount)

    assert eventually(lambda: agent.try_ask().is_success)
