"""Asking and reading through each protocol and client, a hook, the gateways and a batch."""

import asyncio
import json
import subprocess
import sys
import uuid
from pathlib import Path

from askhuman import AskHuman, SyncAskHuman
from benchmarks import conversations, hooks, mcp_calls
from benchmarks.sizes.cases import QUESTIONS, Case, arguments, prose, question
from benchmarks.support.driver import Connection
from tests.gateway import rig
from tests.support.node import node_command
from tests.support.server import ASKHUMAN

_CALLS = "no arguments; {1} arguments and {1} KB of text"


def _ask_and_read(site, ask, read):
    def turn():
        with site.timing("ask"):
            request_id = ask()
        with site.timing("read"):
            read(request_id)

    return turn


def _mcp(site, size):
    tools, fields = mcp_calls.Tools(site.service, mcp_calls.STATELESS), question(size)
    with asyncio.Runner() as runner, Connection(site.service.port) as connection:
        yield _ask_and_read(
            site,
            lambda: runner.run(tools.call(connection, "ask_human", **fields))["id"],
            lambda request_id: runner.run(tools.read(connection, request_id)),
        )


def _a2a(site, size):
    parts = [{"text": prose(size) + "Go ahead?"}]
    if size:
        parts.append({"data": arguments(size)})
    with asyncio.Runner() as runner, Connection(site.service.port) as connection:

        def call(method, **params):
            return runner.run(conversations.rpc(connection, site.agent.key, method, **params))

        def ask():
            message = {"messageId": uuid.uuid4().hex, "role": "user", "parts": parts}
            return call("message/send", message=message, configuration={"blocking": False})["id"]

        yield _ask_and_read(site, ask, lambda task_id: call("tasks/get", id=task_id))


def _run(site, *command, given=None):
    environment = rig.variables_of(site.service, site.agent)
    return json.loads(subprocess.check_output(command, input=given, text=True, env=environment))


def _command_line(site, size):
    words = ["create", "Go ahead?", "--kind", "approval"]
    if size:
        words += ["--context", prose(size), "--action", "refund"]
        words += ["--arguments", json.dumps(arguments(size))]
    yield _ask_and_read(
        site,
        lambda: _run(site, ASKHUMAN, *words)["id"],
        lambda request_id: _run(site, ASKHUMAN, "get", request_id),
    )


def _blocking_client(site, size):
    fields = question(size)
    with SyncAskHuman(site.service.url, site.agent.key) as human:
        yield _ask_and_read(site, lambda: human.create(**fields).id, human.get)


def _async_client(site, size):
    human, fields = AskHuman(site.service.url, site.agent.key), question(size)
    with asyncio.Runner() as runner:
        yield _ask_and_read(
            site,
            lambda: runner.run(human.create(**fields)).id,
            lambda request_id: runner.run(human.get(request_id)),
        )
        runner.run(human.aclose())


def _typescript(site, size):
    command = node_command(Path(__file__).with_name("client.mts"))
    environment = rig.variables_of(site.service, site.agent)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, **pipes) as node:

        def turn():
            print(json.dumps(question(size)), file=node.stdin, flush=True)
            for step, seconds in json.loads(node.stdout.readline()).items():
                site.seconds[step].append(seconds)

        yield turn


def _tool_input(size):
    return arguments(size) | {"content": prose(size)} if size else {}


def _hook(site, size):
    site.admin.configure(rules=[rig.rule("Read", "allow")])
    call = json.dumps(hooks.CALL | {"tool_input": _tool_input(size)})

    def turn():
        with site.timing("an allowed call"):
            said = _run(site, sys.executable, *hooks.HOOK, given=call)
        assert said["hookSpecificOutput"]["permissionDecision"] == "allow", said

    yield turn


def _gateways(site, size):
    shop, given = rig.Shop(site.service.folder), _tool_input(size)
    with shop.over_http() as url:
        upstreams = {"shop": {"url": url, "headers": rig.SHOP_HEADERS}}
        site.admin.configure(upstreams=upstreams, rules=[rig.rule("shop.*", "allow")])
        command = rig.gateway_command("shop", "--", *shop.command)
        stdio = rig.stdio_client(command, rig.variables_of(site.service, site.agent))
        http = rig.http_client(f"{site.service.url}/mcp/shop", site.agent.key)
        with rig.connected(stdio) as local, rig.connected(http) as hosted:

            def turn():
                for step, host in (("on stdio", local), ("hosted", hosted)):
                    with site.timing(f"an allowed call, {step}"):
                        result = host.call("look", **given)
                    assert not result.is_error, result

            yield turn


def _batch(site, size):
    with SyncAskHuman(site.service.url, site.agent.key) as human:

        def turn():
            items = [
                {"question": "Refund?", "kind": "approval", "action": action}
                for action in ({"name": "refund", "arguments": {"order": n}} for n in range(size))
            ]
            with site.timing("ask"):
                human.create_batch(items)

        yield turn


CASES = [
    Case("MCP", _mcp, 0, 100, QUESTIONS),
    Case("A2A", _a2a, 0, 100, QUESTIONS),
    Case("Command line", _command_line, 0, 100, QUESTIONS, times=3),
    Case("Blocking client", _blocking_client, 0, 100, QUESTIONS),
    Case("Async client", _async_client, 0, 100, QUESTIONS),
    Case("TypeScript client", _typescript, 0, 100, QUESTIONS),
    Case("Hook", _hook, 0, 100, _CALLS, times=7),
    Case("Gateway", _gateways, 0, 100, _CALLS),
    Case("Batch", _batch, 5, 500, "{}; {} requests", times=3),
]
