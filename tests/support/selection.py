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
    "tests/channels/test_plug_ins.py::test_an_installed_package",
    "tests/typescript/test_package.py::test_the_packed_client",
    # Fault trials
    "tests/chaos/",
    "tests/admin/test_user_and_doctor.py::test_doctor",
    "tests/agents/test_deploys.py",
    "tests/client/test_scenarios.py::test_a_callback_is_repeated",
    "tests/service/test_processes.py::test_a_restart",
    "tests/channels/test_running.py::test_a_worker_killed",
    "tests/client/test_client.py::test_one_client_holds_a_thousand_waits",
    "tests/client/test_scenarios.py::test_a_wait_outlasts_a_killed_server",
    "tests/conversations/test_in_service.py::test_many_writers_and_a_killed_server",
    "tests/service/test_operating.py::test_a_database_outage",
    "tests/service/test_operating.py::test_everything_works_while_redis",
    "tests/service/test_processes.py::test_no_process_outlives_serve",
    "tests/triage/test_socket.py::test_an_inbox_keeps_up_while_redis_is_down",
    "tests/client/test_embedded.py::test_serve_takes_over",
    "tests/client/test_embedded.py::test_scripts_that_start_together",
    "tests/gateway/test_failures.py",
    "tests/gateway/test_both_gateways.py::test_a_hanging_tool",
    # Moves and upgrades, which each migrate a database from the start
    "tests/releases/test_stored_data.py::test_a_data_directory",
    "tests/releases/test_stored_data.py::test_a_postgresql_database",
    "tests/releases/test_stored_data.py::test_an_export",
    "tests/service/test_moving.py",
    "tests/admin/test_accounts_upgrade.py",
    # Journeys in the browser. Those on forms stay quick.
    "tests/admin/test_browser.py",
    "tests/admin/test_people_in_browser.py",
    "tests/admin/test_rule_builder.py::test_a_draft_is_reviewed",
    "tests/card/test_fields_in_browser.py",
    "tests/card/test_in_browser.py",
    "tests/conversations/test_in_browser.py",
    "tests/pages/test_chat_in_browser.py",
    "tests/pages/test_inbox_in_browser.py",
    "tests/pages/test_taking_back_in_browser.py",
    "tests/triage/test_bulk_in_browser.py",
    "tests/triage/test_in_browser.py",
    # Other people's programs
    "tests/agents/test_examples.py",
    "tests/agents/test_langchain.py",
    "tests/client/test_examples.py",
    "tests/company/test_scim.py::test_the_conformance_checks_pass",
    "tests/service/test_redis_tls.py",
    "tests/typescript/test_suite.py",
    "tests/service/test_behind_nginx.py",
    "tests/service/test_behind_pgbouncer.py",
    "tests/service/test_generated_input.py::test_no_generated_call",
)

# Tests whose ids start so are marked `both_stores`: their SQL differs most between the two.
ALSO_ON_SQLITE = (
    "tests/admin/test_insights.py",
    "tests/admin/test_retention.py",
    "tests/api/test_requests.py",
    "tests/core/test_outbox.py",
    "tests/service/test_prepared.py",
    "tests/triage/test_search.py",
)


def pytest_addoption(parser):
    parser.addoption(
        "--after-postgres",
        action="store_true",
        help="leave out the tests for which the run on PostgreSQL is enough",
    )


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: a clean install, a fault trial, a journey or another's program"
    )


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
