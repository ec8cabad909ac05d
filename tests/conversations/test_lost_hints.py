"""A message whose announcement is lost still wakes its poll."""

from inbox.models import Agent
from inbox.runtime import events, waiting
from tests.conversations.talk import say, write


def test_one_sweep_finds_every_poll_to_wake(agent, admin, django_assert_max_num_queries):
    write(admin, agent, "Hello", conversation="a")
    say(agent, "Working", conversation="b")
    with django_assert_max_num_queries(3):
        _, changes = waiting._changes_since(None)
    agent_id = Agent.objects.get().pk
    assert set(changes) == {events.message_change(agent_id, name) for name in ("", "a", "b")}
