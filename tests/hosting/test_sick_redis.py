"""A Redis that answers, but refuses to work, or that another installation uses too."""

import pytest
from redis import from_url

from tests.support.callers import body_of
from tests.support.hosting import Network
from tests.support.programs import Redis, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

_BROKER = """
from inbox.management import checks
print(next(one for one in checks.everything() if one.subject == "Broker"))
"""


def test_work_goes_on_through_a_failover_and_a_full_redis(new_service, redis, sink):
    with Redis() as other, Network(redis.port) as address:
        service = new_service(production=True, redis_url=f"redis://127.0.0.1:{address.port}/0")
        service.serve("--no-worker")
        agent = service.agent
        service.admin.configure(channels=[sink.channel()], default_channels=["hook"])
        assert "No worker is running" in body_of(agent.get("/ready"))["warnings"][0]
        worker = service.start("worker")

        def tasks_go_through(server):
            server.command("CONFIG", "RESETSTAT")

            def both_ends_work():
                sink.reply_url(agent.ask())
                counts = server.command("INFO", "commandstats")
                return all(
                    counts.get(f"cmdstat_{one}", {}).get("calls") for one in ("lpush", "brpop")
                )

            return eventually(both_ends_work, 90)

        def works_without_redis(named):
            sink.reply_url(agent.ask())
            assert named in service.shell(_BROKER)

        assert tasks_go_through(redis)
        eventually(lambda: "No worker" not in agent.get("/ready").text)

        redis.command("REPLICAOF", "127.0.0.1", other.port)
        works_without_redis("read-only replica")
        address.target = other.port
        assert tasks_go_through(other)

        other.command("CONFIG", "SET", "maxmemory", 1)
        works_without_redis("Redis is full")
        other.command("CONFIG", "SET", "maxmemory", 0)
        assert tasks_go_through(other)

        other.command("LPUSH", "askhuman", "not a task")  # Celery gives up at this
        eventually(lambda: "Celery stopped by itself" in service.output, 90)
        assert tasks_go_through(other)

        assert worker.poll() is None
        worker.terminate()
        assert worker.wait(60) == 0


def test_database_numbers_keep_announcements_apart(new_service, redis):
    script = """
import asyncio
from channels.layers import get_channel_layer
from inbox.runtime import events
asyncio.run(get_channel_layer().group_send(events.GROUP, {"type": "changes", "changes": []}))
"""
    with from_url(redis.url) as client, client.pubsub() as listener:
        listener.psubscribe("*")
        assert listener.get_message(timeout=30)["type"] == "psubscribe"
        for number in ("/0", "", "/1"):
            url = redis.url.removesuffix("/0") + number
            new_service(production=True, redis_url=url).shell(script)
        zero, unnumbered, one = (listener.get_message(timeout=30)["channel"] for _ in range(3))

    assert zero == unnumbered != one
