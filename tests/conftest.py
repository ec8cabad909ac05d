"""Fixtures for every test. `support/selection.py` says which run takes which tests."""

import gc
import sqlite3
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from django.conf import settings
from django.db import connections
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from inbox.models import clock
from inbox.runtime import events, threads
from inbox.services.accounts import keys, people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.common import vault
from inbox.services.intake import quotas
from inbox.services.operations import timers
from tests.support.callers import Admin, Agent
from tests.support.migrated import MigratedPostgres
from tests.support.programs import Redis
from tests.support.selection import ON_POSTGRES
from tests.support.server import TEMPLATE, Service
from tests.support.sinks import HttpSink, MailSink
from tests.support.write_schema import SCHEMA

pytest_plugins = ["tests.support.browser", "tests.support.selection"]

_WITHDRAW_OPEN_REQUESTS = """
from contextlib import suppress
from inbox.models import Request
from inbox.services.lifecycle import settling
for request in Request.objects.open():
    with suppress(settling.Ended):
        settling.cancel(request, by="system", actor="test")
"""

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

# The frameworks under test load millions of objects, which each full collection would walk.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def postgres():
    with MigratedPostgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def sink():
    with HttpSink() as server:
        yield server


@pytest.fixture
def mail():
    with MailSink() as server:
        yield server


# Django in this process: quick, and the clock can be moved.


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, tmp_path_factory):
    database = settings.DATABASES["default"]
    if ON_POSTGRES:
        database["PORT"] = request.getfixturevalue("postgres").port
        database["TEST"]["TEMPLATE"] = TEMPLATE
    else:
        database["TEST"]["NAME"] = str(tmp_path_factory.mktemp("store") / "test.sqlite3")
        database["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
        with closing(sqlite3.connect(database["TEST"]["NAME"])) as store:
            store.executescript(f"BEGIN; {SCHEMA.read_text()} COMMIT;")
    yield
    connections.close_all()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Or Django would throw away the tables that are there, and run every migration."""
    return True


@pytest.fixture
def installation(db, monkeypatch):
    """An empty installation. Nothing is sent until a test calls `tick`."""
    monkeypatch.setattr(events, "queue_task", lambda *_: None)
    monkeypatch.setattr(
        events, "run_task", lambda name, *args: events.celery_app().tasks[name](*args)
    )
    monkeypatch.setattr(threads.Pool, "call", lambda _, function, *args: function(*args))
    monkeypatch.setattr(quotas, "_allowances", {})
    vault.data_key.cache_clear()
    vault.data_key()


@pytest.fixture
def tick(installation, monkeypatch):
    """Moves the clock on by some seconds, then does all that a worker would find due."""
    real_now, skipped = clock.now, timedelta()
    monkeypatch.setattr(clock, "now", lambda: real_now() + skipped)

    def tick(seconds=0, *, work=True):
        nonlocal skipped
        skipped += timedelta(seconds=seconds)
        for job in timers.JOBS if work else ():
            job()

    return tick


@pytest.fixture
def new_agent(installation):
    return lambda name: Agent.in_process(keys.issue(name, actor="test"), name)


@pytest.fixture
def agent(new_agent):
    return new_agent("default")


@pytest.fixture
def admin(installation):
    return Admin.in_process(keys.issue(None, actor="test"))


@pytest.fixture
def new_person(installation):
    return lambda email, **fields: people.save(PersonEntry(email=email, **fields), actor="test")


# The real service: one process on SQLite or, in the run on PostgreSQL, with Redis and a worker.


def _service(request, stack, folder, production, variables):
    if production:
        variables["database_url"] = request.getfixturevalue("postgres").new_database()
        if "redis_url" not in variables:
            variables["redis_url"] = stack.enter_context(Redis()).url
    return stack.enter_context(Service(folder, **variables))


@pytest.fixture
def new_service(request, tmp_path_factory):
    """Makes installations of a test's own. Call `serve` on one to start it."""
    with ExitStack() as stack:
        yield lambda production=ON_POSTGRES, **variables: _service(
            request, stack, tmp_path_factory.mktemp("service"), production, variables
        )


@pytest.fixture(scope="session")
def _shared_service(request, tmp_path_factory):
    with ExitStack() as stack:
        variables = {"ASKHUMAN_RATE_LIMIT": "1000000"}
        service = _service(
            request, stack, tmp_path_factory.mktemp("shared"), ON_POSTGRES, variables
        )
        service.serve()
        yield service


@pytest.fixture
def service(_shared_service):
    """A running service that tests share, since starting one takes seconds. Do not stop it."""
    yield _shared_service
    # Or the next test's channels would be told of them, as it changes the routes.
    if _shared_service.admin.requests(status="pending", limit=1):
        _shared_service.shell(_WITHDRAW_OPEN_REQUESTS)
    _shared_service.admin.configure()
