"""MCP tool calls over HTTP: the first, which loads the SDK, then many at once in each era."""

import asyncio
import time

from benchmarks.support import driver
from benchmarks.support.harness import spread

STATELESS = "2026-07-28"
HANDSHAKE = "2025-11-25"


class Tools:
    def __init__(self, service, version):
        self.port, self._key, self._version = service.port, service.agent.key, version

    async def call(self, connection, name, **arguments):
        params = {"name": name, "arguments": arguments}
        headers = {"Accept": "application/json", "MCP-Protocol-Version": self._version}
        if self._version == STATELESS:
            headers |= {"Mcp-Method": "tools/call", "Mcp-Name": name}
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        header = "".join(f"{field}: {value}\r\n" for field, value in headers.items())
        reply = await connection.call("POST", "/mcp", self._key, body, header)
        result = reply["result"]["structuredContent"]
        assert result["status"] != "error", result
        return result

    async def create(self, connection):
        return (await self.call(connection, "ask_human", question="Go ahead?"))["id"]

    async def read(self, connection, request_id):
        await self.call(connection, "get_human_response", request_id=request_id)


def run(bench):
    count = bench.size(2000, 40)
    with bench.service() as service:
        tools = Tools(service, STATELESS)
        started = time.perf_counter()
        asyncio.run(driver.create_many(tools, 1))
        bench.report("first call, which loads the SDK", f"{time.perf_counter() - started:.2f} s")
        for version in (STATELESS, HANDSHAKE):
            tools = Tools(service, version)
            rate, seconds, ids = asyncio.run(driver.create_many(tools, count))
            bench.report(f"ask_human, protocol {version}", f"{rate:,.0f}/s, {spread(seconds)}")
            rate, seconds = asyncio.run(driver.reads(tools, ids, count))
            label = f"get_human_response, protocol {version}"
            bench.report(label, f"{rate:,.0f}/s, {spread(seconds)}")
