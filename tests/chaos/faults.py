"""The things that go wrong. Each fault mends itself before it returns."""

import random
import signal
import time
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from tests.support.hosting import Cluster, PgBouncer
from tests.support.programs import Redis
from tests.support.sinks import HttpSink


class MoodySink(HttpSink):
    """A provider, and an agent's callback, that can hang or fail."""

    mood = "fine"

    def __init__(self):
        super().__init__()
        self.accepted = []

    def respond(self, call):
        if self.mood == "hang":
            time.sleep(20)  # past the sender's time-out
        # A sender that is killed can leave half a body.
        elif self.mood == "fine" and len(call.body) == int(call.headers.get("content-length", -1)):
            self.accepted.append(call)
            return 200, {}, b""
        return 500, {}, b""


class Stores(NamedTuple):
    cluster: Cluster
    pooler: PgBouncer
    redis: Redis


class Faults:
    def __init__(self, seed, service, sink, stores=None, *, long=False):
        self._choose = random.Random(seed)
        self._service, self._sink = service, sink
        self.done = []
        self.outages = []  # when each of the database's began and ended
        if stores:
            self._cluster, self._pooler, self._redis = stores
            self._server = service.serve("--workers", 2, "--no-worker")
            # One worker goes through the pooler, as the web processes do. The other has both hosts.
            self._urls = [service.environment["ASKHUMAN_DATABASE_URL"], self._cluster.url()]
            self._workers = [self._start_worker() for _ in self._urls]
            self.kinds = [self.kill_web, self.kill_worker, self.restart_postgres, self.fail_over]
            self.kinds += [self.restart_pooler, self.restart_redis, self.flush_redis]
            self.kinds += [self.freeze_redis, self.demote_redis]
            self.kinds += [self.freeze_pooler, self.fill_redis] if long else []
        else:
            self._server = service.serve()
            self.kinds = [self.kill_only_process, self.kill_only_process]
        self.kinds += [self.hang_provider, self.fail_provider]

    def run_until(self, finished):
        """Every kind at least once, in a seeded order, with a moment of calm between."""
        lasted = 0
        while True:
            for fault in self._choose.sample(self.kinds, len(self.kinds)):
                # On a slow machine, the work would otherwise get nowhere between restarts.
                calm = max(self._choose.uniform(0.2, 0.8), lasted / 3)
                if finished.wait(calm) and len(self.done) >= len(self.kinds):
                    return
                began = time.monotonic()
                fault()
                lasted = time.monotonic() - began
                self.done.append(fault.__name__)

    def _start_worker(self):
        self._urls.reverse()
        return self._service.start("worker", ASKHUMAN_DATABASE_URL=self._urls[0])

    @contextmanager
    def _outage(self):
        began = time.time()
        yield
        self.outages.append((began, time.time()))

    def _last_a_while(self):
        time.sleep(self._choose.uniform(0.5, 2.5))

    def kill_web(self):
        """`serve` starts another."""
        self._choose.choice(psutil.Process(self._server.pid).children()).kill()

    def kill_worker(self):
        """A worker keeps the timers too."""
        victim = self._workers.pop(0)
        assert victim.poll() is None, "a worker ended by itself"
        victim.kill()
        victim.wait()
        self._workers.append(self._start_worker())

    def kill_only_process(self):
        self._server.kill()
        self._server.wait()
        self._server = self._service.serve()

    def restart_postgres(self):
        with self._outage():
            self._cluster.primary.stop()
            self._last_a_while()
            self._cluster.primary.start()
            self._cluster.catch_up()

    def fail_over(self):
        """For a moment, the pooler still leads to the old writer, which is now a standby."""
        with self._outage():
            self._cluster.fail_over()
            self._last_a_while()
            self._pooler.point_at(self._cluster.primary)

    def restart_pooler(self):
        with self._outage():
            self._pooler.stop()
            self._pooler.start()

    def freeze_pooler(self):
        """For longer than an agent's statement may take."""
        with self._outage():
            self._pooler.process.send_signal(signal.SIGSTOP)
            time.sleep(7)
            self._pooler.process.send_signal(signal.SIGCONT)

    def restart_redis(self):
        self._redis.stop()
        self._last_a_while()
        self._redis.start()

    def flush_redis(self):
        self._redis.command("FLUSHALL")

    def demote_redis(self):
        self._redis.command("REPLICAOF", "127.0.0.1", self._redis.port)  # which never syncs
        self._last_a_while()
        self._redis.command("REPLICAOF", "NO", "ONE")

    def fill_redis(self):
        self._redis.command("CONFIG", "SET", "maxmemory", 1)
        self._last_a_while()
        self._redis.command("CONFIG", "SET", "maxmemory", 0)

    def freeze_redis(self):
        self._redis.process.send_signal(signal.SIGSTOP)
        self._last_a_while()
        self._redis.process.send_signal(signal.SIGCONT)

    def hang_provider(self):
        self._set_mood("hang")

    def fail_provider(self):
        self._set_mood("fail")

    def _set_mood(self, mood):
        self._sink.mood = mood
        self._last_a_while()
        self._sink.mood = "fine"
