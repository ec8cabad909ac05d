"""What may run, while things fail: budgets, standing approvals, revoking, pausing and the gateway.

Each round plays every story once, and notes what broke. What was acknowledged is tried again
when the faults are over, so that a failover cannot quietly give back what was spent or revoked.
"""

import asyncio
import json
import time
from collections import defaultdict
from itertools import count

import aiohttp

from tests.chaos.workload import PATIENCE_SECONDS, call
from tests.support.sinks import HttpSink

BUDGET = 2
_YES = {"approved": True}
_AGENTS = ("spender", "granted", "revoked", "paused", "host")
_MCP = {"Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": "2025-11-25"}
# Personal reply links, as a channel would have sent them. Only a person can give a grant.
_LINKS = """
from inbox.models import Delivery, clock
from inbox.services.accounts import people
from inbox.services.accounts.person_schema import PersonEntry
from inbox.services.lifecycle import links
person = people.save(PersonEntry(email="ana@example.com"), actor="test")
for pk in {ids!r}:
    sent = Delivery.objects.create(
        request_id=pk, person=person, channel="mail", status="sent", give_up_at=clock.now()
    )
    print(links.reply_url(sent).rpartition("/")[2])
"""


class Upstream(HttpSink):
    """An MCP server. Its tool `drop` runs, and then hangs up without a reply."""

    def __init__(self):
        super().__init__()
        self.ran = []

    def respond(self, call):
        message = call.json
        names = ("pay", "drop", "refund")
        result = {"tools": [{"name": one, "inputSchema": {"type": "object"}} for one in names]}
        if message["method"] == "tools/call":
            self.ran.append(message["params"]["arguments"]["order"])
            if message["params"]["name"] == "drop":
                raise ConnectionAbortedError
            result = {"content": [{"type": "text", "text": "It ran."}]}
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()


class Broken(Exception):
    pass


def expect(holds, problem):
    if not holds:
        raise Broken(problem)


def configuration(rounds, upstream):
    limit = {"per_seconds": 86400, "count": BUDGET}
    budgets = [{"action": f"spend-{number}", "limit": limit} for number in range(rounds)]
    free = [{"action": name, "ignore": ["order"]} for name in ("look", "shop.pay", "shop.drop")]
    return {
        "rules": [{"name": one["action"], "effect": "allow", **one} for one in budgets + free],
        "upstreams": {"shop": {"url": upstream.url, "hold_seconds": 0.5}},
    }


class Authority:
    def __init__(self, service, upstream, rounds):
        self.rounds, self._upstream = rounds, upstream
        self.problems = defaultdict(list)
        agents = {name: service.new_agent(name) for name in _AGENTS}
        self._keys = {name: one.key for name, one in {**agents, "admin": service.admin}.items()}
        firsts = [agents["granted"].ask_to_run(f"build-{one}", {})["id"] for one in range(rounds)]
        self._links = service.shell(_LINKS.format(ids=firsts)).split()
        self._numbers, self._pausing, self._afterwards = count(), asyncio.Lock(), []

    async def play(self, http, number):
        self._http = http
        stories = (self.budget, self.grant, self.revoke, self.pause, self.gateway)
        await asyncio.gather(*(self._noting(number, story(number)) for story in stories))

    async def look_back(self, url):
        async with aiohttp.ClientSession(url) as self._http:
            for number, check in self._afterwards:
                await self._noting(number, check())

    async def _noting(self, number, story):
        try:
            await story
        except Broken as broken:
            self.problems[str(broken)].append(number)

    async def _holds_now_and_later(self, number, check):
        await check()
        self._afterwards.append((number, check))

    async def _call(self, caller, method, path, body=None):
        """A retry has the same idempotency key, and another call has another."""
        headers = {"Idempotency-Key": f"call-{next(self._numbers)}"}
        if caller:
            headers["Authorization"] = f"Bearer {self._keys[caller]}"
        status, told = await call(self._http, method, path, headers, body)
        expect(status in (200, 201, 409), f"a call about authority gave {status}")
        return told

    async def _ask(self, agent, name):
        action = {"name": name, "arguments": {}}
        question = {"question": "Run it?", "kind": "approval", "action": action}
        return await self._call(agent, "POST", "/v1/requests", question)

    async def _admin(self, request, verb, body=None):
        path = f"/api/admin/requests/{request['id']}/{verb}"
        return (await self._call("admin", "POST", path, body)).get("code")

    async def _redeem(self, agent, request):
        """Why it was refused, or None."""
        action = {"name": request["action"]["name"], "arguments": {}}
        told = await self._call(agent, "POST", f"/v1/requests/{request['id']}/redeem", action)
        return told.get("code")

    async def budget(self, number):
        async def is_allowed():
            return (await self._ask("spender", f"spend-{number}"))["status"] == "answered"

        async def stays_spent():
            expect(not await is_allowed(), "a budget was overspent")

        allowed = sum(await asyncio.gather(*(is_allowed() for _ in range(2 * BUDGET))))
        expect(allowed <= BUDGET, "a budget was overspent")
        expect(allowed == BUDGET, "a retry spent a budget twice")
        await self._holds_now_and_later(number, stays_spent)

    async def grant(self, number):
        answer = {"approved": True, "allow": {"scope": "call", "seconds": 3600}}
        await self._call(None, "POST", f"/r/{self._links[number]}", answer)
        passed = await self._ask("granted", f"build-{number}")
        expect(passed["response"], "a standing approval was lost")
        await self._call("admin", "DELETE", f"/api/admin/grants/{passed['response']['grant_id']}")

        async def stays_revoked():
            problem = "a revoked standing approval let a call through"
            expect(await self._redeem("granted", passed), problem)
            expect(not (await self._ask("granted", f"build-{number}"))["response"], problem)

        await self._holds_now_and_later(number, stays_revoked)

    async def revoke(self, number):
        request = await self._ask("revoked", "deploy")
        await self._admin(request, "answer", _YES)
        moves = [self._admin(request, "revoke"), *(self._redeem("revoked", request) for _ in "ab")]
        if number % 2:  # so that the agent is sometimes sure to be first
            refusals = [await move for move in reversed(moves)]
        else:
            refusals = await asyncio.gather(*moves)
        expect(refusals.count(None) == 1, "of revoking and redeeming twice, not just one won")

        async def stays_used():
            expect(await self._redeem("revoked", request), "a spent approval came back")

        await self._holds_now_and_later(number, stays_used)

    async def pause(self, number):
        async with self._pausing:
            unspent = await self._ask("paused", "look")
            expect("id" in unspent, "a resumed agent stayed paused")
            await self._call("admin", "POST", "/api/admin/agents/paused/pause")
            await asyncio.sleep(1)  # for a fault to fall in
            refusals = {
                (await self._ask("paused", "look")).get("code"),
                await self._redeem("paused", unspent),
            }
            await self._call("admin", "POST", "/api/admin/agents/paused/resume")
            expect(refusals == {"agent_paused"}, "a paused agent went on")
            expect(not await self._redeem("paused", unspent), "a pause cost an approval")

    async def gateway(self, number):
        told = {}
        for tool in ("pay", "drop"):  # a rule allows these, so the host calls each only once
            told[f"{tool}-{number}"] = [await self._use(tool, f"{tool}-{number}")]
        # The host may repeat this one blindly, since a person approves it only once.
        order = f"refund-{number}"
        replies = told[order] = []
        deadline = time.monotonic() + 2 * PATIENCE_SECONDS
        while not replies or "askhuman/request" not in replies[-1].get("_meta", {}):
            expect(time.monotonic() < deadline, "the gateway asked nobody")
            replies.append(await self._use("refund", order))
        expect(order not in self._upstream.ran, "the gateway sent a call that nobody approved")
        await self._admin({"id": replies[-1]["_meta"]["askhuman/request"]}, "answer", _YES)
        replies += await asyncio.gather(*(self._use("refund", order) for _ in range(3)))

        async def ran_as_told():
            for order, replies in told.items():
                runs, texts = self._upstream.ran.count(order), [str(one) for one in replies]
                expect(runs <= 1, "the gateway sent a call twice")
                expect(runs >= sum("It ran." in one for one in texts), "a result was made up")
                was_denied = all("not run" in one for one in texts)
                expect(not (runs and was_denied), "a call ran, and its host was told otherwise")

        await self._holds_now_and_later(number, ran_as_told)

    async def _use(self, tool, order):
        """The result of one call, or {} if there was none."""
        params = {"name": tool, "arguments": {"order": order}}
        message = {"jsonrpc": "2.0", "id": next(self._numbers), "method": "tools/call"}
        headers = {**_MCP, "Authorization": f"Bearer {self._keys['host']}"}
        try:
            sending = self._http.post(
                "/mcp/shop", json={**message, "params": params}, headers=headers
            )
            async with sending as reply:
                last = (await reply.text()).strip().rpartition("data:")[2]
            result = json.loads(last).get("result", {})
        except (aiohttp.ClientError, TimeoutError, ValueError):
            result = {}
        if "It ran." not in str(result):
            await asyncio.sleep(0.1)
        return result
