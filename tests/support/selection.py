"""Which tests each run takes.

Plain `pytest` runs what it is given, on SQLite. With TEST_STORE=postgres it keeps the tests that
use the database in this process, or are marked `both_stores`. `make test` makes that run, and
then a second with `--after-postgres`, which takes the rest.

PYTEST_DONT_REWRITE
"""

import os

import pytest

from tests.support.programs import locate

ON_POSTGRES = os.environ.get("TEST_STORE") == "postgres"

# Tests whose ids start so are marked `slow`, and left to `make test-slow`.
SLOW = (
    # Clean installs
    "tests/packaging/",
    "tests/typescript/test_package.py::test_the_packed_client",
    # Fault trials
    "tests/chaos/",
    # Other people's programs
    "tests/service/test_behind_nginx.py",
    "tests/service/test_generated_input.py::test_no_generated_call",
)

# Tests whose ids start so are marked `both_stores`: their SQL differs most between the two.
ALSO_ON_SQLITE = (
    "tests/admin/test_insights.py",
    "tests/admin/test_retention.py",
    "tests/api/test_requests.py",
    "tests/core/test_outbox.py",
    "tests/core/test_promises.py",
    "tests/triage/test_search.py",
)


def pytest_addoption(parser):
    parser.addoption(
        "--after-postgres",
        action="store_true",
        help="leave out the tests for which the run on PostgreSQL is enough",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: a clean install, a fault trial or another's program")


@pytest.hookimpl(tryfirst=True)  # `-m` must see these marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)
        if item.nodeid.startswith(ALSO_ON_SQLITE):
            item.add_marker(pytest.mark.both_stores)
    if ON_POSTGRES:
        items[:] = [one for one in items if _uses_database(one) or _is_for_both(one)]
    elif config.getoption("--after-postgres") and locate("initdb"):
        items[:] = [one for one in items if not _uses_database(one) or _is_for_both(one)]


def _uses_database(item):
    return bool({"db", "transactional_db"} & set(item.fixturenames))


def _is_for_both(item):
    return item.get_closest_marker("both_stores") is not None
