"""Inserts that travel together are still all or nothing, and seen by whatever follows them."""

from contextlib import nullcontext, suppress

import pytest
from django.db import IntegrityError, connection, transaction

from inbox.models import Agent, Event, EventType
from inbox.models.sql import joining, prepared
from inbox.services.common import audit

# With no test's transaction around them, as in the service.
pytestmark = [
    pytest.mark.both_stores,
    pytest.mark.django_db(transaction=True),
    pytest.mark.usefixtures("installation"),
]
after_a_read = pytest.mark.parametrize("reads", [False, True])


def store(name, *, reads=False, hooks=None, then=lambda: None):
    with joining.atomic():
        if reads:
            Agent.objects.exists()
        audit.record(EventType.AGENT_CHANGED, name)
        prepared.insert(Agent(name=name))
        if hooks is not None:
            transaction.on_commit(lambda: hooks.append(stored()))
        then()


def stored():
    return Agent.objects.count(), Event.objects.count()


def test_an_ask_is_one_statement_on_postgresql(agent):
    agent.ask()
    inserts = []

    def note(execute, sql, *rest):
        if "INSERT" in sql:
            inserts.append((sql.count("INSERT"), transaction.get_autocommit()))
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        agent.ask()

    assert inserts == ([(2, True)] if connection.vendor == "postgresql" else [(1, False)] * 2)


@after_a_read
@pytest.mark.parametrize("around", [nullcontext, transaction.atomic])
def test_a_refused_insert_stores_nothing_and_announces_nothing(reads, around):
    hooks = []
    with around():
        store("same", reads=reads, hooks=hooks)
        with pytest.raises(IntegrityError):
            store("same", reads=reads, hooks=hooks)

    assert hooks == [stored()] == [(1, 1)]


@after_a_read
@pytest.mark.parametrize("undo", [lambda: 1 / 0, lambda: transaction.set_rollback(True)])
def test_what_is_rolled_back_is_never_sent(reads, undo):
    with suppress(ZeroDivisionError):
        store("undone", reads=reads, then=undo)

    assert stored() == (0, 0)


def test_a_query_sees_earlier_inserts_and_events_keep_their_order():
    with joining.atomic():
        for actor in "abc":
            audit.record(EventType.AGENT_CHANGED, actor)
        assert list(Event.objects.order_by("pk").values_list("actor", flat=True)) == list("abc")
