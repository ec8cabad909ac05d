"""The database moves, or stops answering. Callers get 503, and nobody restarts the service."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.callers import body_of
from tests.support.hosting import Cluster, Network
from tests.support.programs import eventually
from tests.support.server import Service

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

_WAITING = "SELECT 1 FROM inbox_presence WHERE waiting_until IS NOT NULL"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def network(cluster):
    with Network(cluster.primary.port) as network:
        yield network


@pytest.fixture(scope="module")
def service(network, tmp_path_factory):
    url = f"postgresql://postgres@127.0.0.1:{network.port}/postgres"
    with Service(tmp_path_factory.mktemp("failover"), database_url=url) as service:
        service.serve()
        yield service


def succeeds(call):
    """Retries as a client does, and takes no failure but 503."""

    def attempt():
        reply = call()
        assert reply.is_success or reply.status_code == 503, reply.text
        return reply.is_success and reply.json()

    return eventually(attempt, 90)


def test_the_old_writer_comes_back_as_a_standby(cluster, network, service):
    agent, admin = service.agent, service.admin
    request = agent.ask()

    cluster.fail_over()

    eventually(lambda: "read-only" in body_of(agent.get("/ready"), 503)["detail"])
    assert body_of(agent.try_ask(), 503)["code"] == "unavailable"
    assert agent.get(f"/v1/requests/{request['id']}").status_code == 503  # it may be behind
    assert agent.get("/health").is_success
    assert "The database is read-only" in service.output
    assert "read-only" in service.run("doctor", check=False).stdout
    service.run("init", ASKHUMAN_DATABASE_URL=_standby_first(cluster))

    network.target = cluster.primary.port

    succeeds(lambda: agent.get("/ready"))
    assert succeeds(lambda: admin.try_answer(request, answer="yes"))["status"] == "answered"


def _standby_first(cluster):
    hosts = f"127.0.0.1:{cluster.standby.port},127.0.0.1:{cluster.primary.port}"
    return f"postgresql://postgres@{hosts}/postgres"


def test_open_connections_become_read_only(cluster, service):
    """As hosts make them when the disk is nearly full."""
    agent = service.agent

    def set_read_only(value):
        cluster.primary.sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        cluster.primary.sql("SELECT pg_reload_conf()")

    succeeds(agent.try_ask)
    set_read_only("on")
    try:
        refused = eventually(lambda: (reply := agent.try_ask()).is_error and reply)
        assert "read-only" in body_of(refused, 503)["detail"]
    finally:
        set_read_only("off")
    succeeds(agent.try_ask)


def test_a_commit_that_the_standby_lacks_is_not_acknowledged(cluster, service):
    agent = service.agent
    succeeds(agent.try_ask)

    cluster.standby.stop()
    try:
        # The second is a retry, which must not find the first one's row either.
        assert [agent.try_ask(key="unconfirmed").status_code for _ in range(2)] == [503, 503]
    finally:
        cluster.standby.start()

    succeeds(lambda: agent.try_ask(key="unconfirmed"))


def test_an_answer_that_was_committed_late_wakes_its_agent(cluster, service):
    """Whoever answered got 503, so nothing announces it."""
    agent, admin = service.agent, service.admin
    request = succeeds(agent.try_ask)
    path = f"/v1/requests/{request['id']}/wait?seconds=55"

    with ThreadPoolExecutor(1) as pool:
        wait = pool.submit(succeeds, lambda: agent.get(path))
        eventually(lambda: cluster.primary.sql(f"{_WAITING} AND request_id = '{request['id']}'"))
        cluster.standby.stop()
        try:
            assert admin.try_answer(request, answer="late").status_code == 503
        finally:
            cluster.standby.start()
        eventually(lambda: admin.try_answer(request, answer="late").status_code != 503, 90)

        assert wait.result()["status"] == "answered"


def test_silent_connections_are_replaced(network, service):
    agent = service.agent
    succeeds(agent.try_ask)

    network.silence()

    assert succeeds(lambda: agent.try_ask(key="once"))["status"] == "pending"
