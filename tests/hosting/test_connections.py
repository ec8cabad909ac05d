"""The database connections of the service's long-lived threads."""

import pytest
from django.db import OperationalError, connection, connections

from inbox.models import Request
from inbox.runtime import threads


def test_a_thread_recovers_when_its_first_connection_dies_as_it_is_set_up(db, monkeypatch):
    """As behind a pooler, which lets a client in even while the database is away."""
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no server to lose")
    pool = threads.Pool("new", 0)

    def lose_the_server(wrapper):
        wrapper.connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with monkeypatch.context() as patch:
        patch.setattr(type(connections["default"]), "init_connection_state", lose_the_server)
        with pytest.raises(OperationalError):
            pool.call(Request.objects.count)

    assert pool.call(Request.objects.count) == 0
    pool.call(connections.close_all)
