"""Agents and people at work, and a ledger of what each was told."""

import asyncio
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp

CLIENTS = 24
POLL_SECONDS = 20
PATIENCE_SECONDS = 120


@dataclass
class Job:
    """One request's life. `plan` is race, answer, expire or leave."""

    number: int
    plan: str
    with_callback: bool
    id: str | None = None
    outcomes: list = field(default_factory=list)  # every ended Request that anyone was sent
    woken: bool = False
    slept_until: list = field(default_factory=list)  # when a poll ran its full time, in vain
    errors: list = field(default_factory=list)


def plan_jobs(seed, count):
    choose = random.Random(seed)
    plans = choose.choices(["race", "answer", "expire", "leave"], [3, 4, 1, 2], k=count)
    return [Job(number, plan, choose.random() < 0.5) for number, plan in enumerate(plans)]


class Workload:
    def __init__(self, service, callback_url, authority):
        self._authority = authority
        self._url, self._callback_url = service.url, callback_url
        self._agent, self._admin = (
            {"Authorization": f"Bearer {caller.key}"} for caller in (service.agent, service.admin)
        )

    async def run(self, jobs, least_seconds, all_begun):
        """Sets `all_begun` after the last job. What is then under way may need calm to end."""
        queue = iter(jobs)
        self._started, self._gap = time.monotonic(), least_seconds / len(jobs)
        rounds = self._authority.rounds
        self._round_at = {number * len(jobs) // rounds: number for number in range(rounds)}
        async with (
            aiohttp.ClientSession(self._url, connector=aiohttp.TCPConnector(limit=0)) as self._http,
            asyncio.TaskGroup() as self._tasks,
        ):
            await asyncio.gather(*(self._work_through(queue) for _ in range(CLIENTS)))
            all_begun.set()

    async def _work_through(self, jobs):
        for job in jobs:
            await asyncio.sleep(self._started + job.number * self._gap - time.monotonic())
            if job.number in self._round_at:
                playing = self._authority.play(self._http, self._round_at[job.number])
                self._tasks.create_task(playing)
            await self._create(job)
            if job.id is None or job.plan == "leave":
                continue
            self._tasks.create_task(self._wait(job))
            if job.plan == "answer":
                await self._answer(job, "only")
            elif job.plan == "race":
                cancel = self._call(job, "POST", f"/v1/requests/{job.id}/cancel", self._agent)
                await asyncio.gather(self._answer(job, "one"), cancel, self._answer(job, "two"))

    async def _create(self, job):
        question = {"question": f"Job {job.number}?", "timeout_seconds": 3600}
        if job.plan == "expire":
            question["timeout_seconds"] = 0.5
        if job.with_callback:
            question["callback_url"] = self._callback_url
        headers = {**self._agent, "Idempotency-Key": f"job-{job.number}"}
        job.id = (await self._call(job, "POST", "/v1/requests", headers, question)).get("id")

    async def _answer(self, job, text):
        path = f"/api/admin/requests/{job.id}/answer"
        await self._call(job, "POST", path, self._admin, {"answer": text})

    async def _wait(self, job):
        path = f"/v1/requests/{job.id}/wait?seconds={POLL_SECONDS}"
        while not job.errors and len(job.slept_until) * POLL_SECONDS < PATIENCE_SECONDS:
            started = time.time()
            if (await self._call(job, "GET", path, self._agent)).get("status") != "pending":
                job.woken = not job.errors
                return
            if time.time() - started >= POLL_SECONDS:
                job.slept_until.append(time.time())

    async def _call(self, job, method, path, headers, body=None):
        status, told = await call(self._http, method, path, headers, body)
        if status in (200, 201) and told["status"] != "pending":
            job.outcomes.append(told)
        if status in (200, 201) or (status == 409 and told["code"] == "already_ended"):
            return told
        job.errors.append(f"{method} {path.replace(str(job.id), '{id}')} gave {status}")
        return {}


async def call(http, method, path, headers, body=None):
    """The status and the body. Retries as our clients do, on a lost connection or a 503."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with http.request(method, path, headers=headers, json=body) as reply:
                if reply.status != 503:
                    is_json = reply.content_type == "application/json"
                    return reply.status, await reply.json() if is_json else {}
        await asyncio.sleep(0.1)
    return 503, {}
