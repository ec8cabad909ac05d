"""Prepared statements give what the ORM gives."""

import uuid

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction

from inbox.models import Agent, Request
from inbox.models.sql import batching, prepared
from inbox.services.lifecycle import settling


def values_of(row):
    """With their types, since 1 equals True, and related rows that need no query."""
    values = {name: value for name, value in vars(row).items() if not name.startswith("_")}
    return {name: (type(value), value) for name, value in values.items()}


@pytest.fixture
def requests(agent, admin, sink, tick):
    admin.configure(channels=[sink.channel()], default_channels=["hook"])
    answered = agent.ask_to_run("pay", {"to": "Zoë", "sum": 1.5}, timeout_seconds=60)
    tick()
    admin.answer(answered, approved=True)
    return [uuid.UUID(one["id"]) for one in (answered, agent.ask(metadata={"a": None}))]


def test_a_whole_request_is_read_in_one_query(requests, django_assert_num_queries):
    for pk in requests * 2:  # the first call in a process goes through the ORM
        expected = Request.objects.whole().get(pk=pk)
        with django_assert_num_queries(1):
            found = settling._whole(pk)
            assert values_of(found) == values_of(expected)
            assert values_of(found.agent) == values_of(expected.agent)
            if not found.is_open:
                assert values_of(found.response) == values_of(expected.response)
    assert settling._whole(uuid.uuid4()) is None


def test_every_stored_row_reads_as_the_orm_reads_it(requests, new_person):
    new_person("oncall@example.com")
    rows = [
        row for model in apps.get_app_config("inbox").get_models() for row in model.objects.all()
    ]
    assert len({type(row) for row in rows}) > 6

    for row in rows:
        lookup = prepared.Lookup(type(row).objects.all)
        assert [values_of(lookup(row.pk)) for _ in range(2)] == [values_of(row)] * 2


def test_a_lookup_keeps_its_filter_and_only_the_named_fields(requests):
    answered, pending = requests
    lookup = prepared.Lookup(lambda: Request.objects.filter(status="pending"), only=["kind"])

    assert lookup(answered) is None
    assert values_of(lookup(pending)).keys() == {"id", "kind"}
    assert lookup(answered) is None


def test_a_failure_is_raised_as_djangos_own(agent):
    with pytest.raises(IntegrityError), transaction.atomic():
        prepared.insert(Agent(name=agent.name))


def test_postgresql_keeps_only_these_statements_prepared(requests):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no prepared statements to list")
    Agent.objects.filter(name__endswith="marker").exists()
    with connection.cursor() as cursor:
        cursor.execute("SELECT string_agg(statement, ' ') FROM pg_prepared_statements")
        statements = cursor.fetchone()[0]

    assert 'INSERT INTO "inbox_request"' in statements
    assert "marker" not in statements


def test_a_repeat_among_batched_inserts_raises_djangos_error(requests):
    def store_again():
        stored = list(Request.objects.all())
        with transaction.atomic(), batching.batch():
            for request in stored:
                prepared.insert(request)

    with pytest.raises(IntegrityError):
        store_again()


def test_postgresql_finds_the_request_to_settle_by_its_id(requests):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite always prefers a unique index")
    plans = []

    def explain(execute, sql, parameters, many, context):
        if sql.startswith('UPDATE "inbox_request"'):
            execute(f"EXPLAIN {sql}", parameters, many, context)
            plans.append(str(context["cursor"].fetchall()))
        return execute(sql, parameters, many, context)

    with connection.execute_wrapper(explain):
        settling.cancel(settling.current(requests[1]), by="agent", actor="test")

    [plan] = plans
    assert "request_inbox" not in plan
    assert "request_open" not in plan
