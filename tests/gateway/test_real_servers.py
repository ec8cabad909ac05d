"""The filesystem and "everything" servers from npm, from both official clients."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from uuid import uuid4

import pytest
from mcp import MCPError, types

from tests.gateway.rig import (
    SERVERS,
    asked,
    connected,
    gateway_command,
    http_client,
    listening,
    node,
    npm_server,
    open_requests,
    rule,
    stdio_client,
    text_of,
    variables_of,
)
from tests.support.programs import eventually, free_port

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def commands(folder):
    return {
        "files": node(npm_server("filesystem"), folder),
        "everything": node(npm_server("everything"), "stdio"),
    }


@pytest.fixture(scope="module")
def upstreams(commands):
    servers = {
        "files": node(SERVERS / "over-http.js", *commands["files"]),
        "everything": node(npm_server("everything"), "streamableHttp"),
    }
    with ExitStack() as stack:
        yield {
            name: {"url": stack.enter_context(listening(command, free_port()))}
            for name, command in servers.items()
        }


@contextmanager
def python_host(target, variables):
    is_url = isinstance(target, str)
    key = variables["ASKHUMAN_API_KEY"]
    with connected(http_client(target, key) if is_url else stdio_client(target, variables)) as host:

        def call(name, arguments, seconds=50):
            try:
                return text_of(host.do("call_tool", name, arguments, read_timeout_seconds=seconds))
            except MCPError as error:
                host.do("list_tools", cursor="")  # so that the cancellation has arrived
                return str(error)

        yield call


@contextmanager
def typescript_host(target, variables):
    command = node(SERVERS / "host.js", *([target] if isinstance(target, str) else target))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=variables, **pipes) as process:

        def call(name, arguments, seconds=50):
            line = json.dumps({"name": name, "arguments": arguments, "timeout": seconds * 1000})
            print(line, file=process.stdin, flush=True)
            return text_of(types.CallToolResult.model_validate_json(process.stdout.readline()))

        yield call


class Files:
    name, tool = "files", "write_file"

    def __init__(self, folder):
        self._folder = folder

    def arguments(self, mark):
        return {"path": str(self._folder / mark), "content": mark}

    def ran(self, mark, reply):
        return (self._folder / mark).exists()


class Everything:
    name, tool = "everything", "echo"

    def arguments(self, mark):
        return {"message": mark}

    def ran(self, mark, reply):
        return f"Echo: {mark}" in reply


@pytest.mark.parametrize("new_host", [python_host, typescript_host])
@pytest.mark.parametrize("gateway", ["stdio", "hosted"])
@pytest.mark.parametrize("name", ["files", "everything"])
def test_a_call_runs_only_as_decided(
    new_host, gateway, name, service, caller, tidy, folder, commands, upstreams
):
    server = Files(folder) if name == "files" else Everything()
    allowed, denied, rejected, proposed, edited, late = (uuid4().hex for _ in range(6))
    target = gateway_command(name, "--", *commands[name])
    if gateway == "hosted":
        target = f"{service.url}/mcp/{name}"

    def configure(*rules):
        service.admin.configure(upstreams=upstreams, rules=list(rules))

    configure(rule(f"{name}.*", "allow"))
    with new_host(target, variables_of(service, caller)) as call, ThreadPoolExecutor() as pool:

        def answered(mark, **reply):
            result = pool.submit(call, server.tool, server.arguments(mark))
            service.admin.answer(asked(caller), **reply)
            return result.result()

        assert server.ran(allowed, call(server.tool, server.arguments(allowed)))

        configure(rule(f"{name}.*", "deny"))
        reply = call(server.tool, server.arguments(denied))
        assert "Denied by the rule" in reply
        assert not server.ran(denied, reply)

        configure()
        reply = answered(rejected, approved=False, answer="Not today.")
        assert "Not today." in reply
        assert not server.ran(rejected, reply)

        reply = answered(proposed, approved=True, arguments=server.arguments(edited))
        assert (server.ran(proposed, reply), server.ran(edited, reply)) == (False, True)

        assert "timed out" in call(server.tool, server.arguments(late), seconds=1)
        request = service.admin.answer(asked(caller), approved=True)
        assert "timed out" in call(server.tool, server.arguments(uuid4().hex), seconds=0.5)
        assert not caller.read(request)["redeemed_at"]
        assert not server.ran(late, "")
        assert server.ran(late, call(server.tool, server.arguments(late)))
        assert "timed out" in call(server.tool, server.arguments(late), seconds=0.5)
        assert eventually(lambda: len(open_requests(caller)) == 2)


@pytest.mark.parametrize("gateway", ["stdio", "url", "hosted"])
def test_everything_else_is_as_it_is_directly(gateway, service, caller, commands, upstreams):
    service.admin.configure(upstreams=upstreams, rules=[rule("everything.*", "allow")])
    url, variables = upstreams["everything"]["url"], variables_of(service, caller)
    target = ["--url", url] if gateway == "url" else ["--", *commands["everything"]]

    def seen_by(new_client):
        progress, notices = [], []

        async def note_progress(*values):
            progress.append(values)

        async def note(message):
            notices.append(getattr(message, "method", None))

        with connected(new_client(message_handler=note)) as host:
            resources = host.do("list_resources")
            slow = {"duration": 0.2, "steps": 2}
            seen = [
                host.do("list_tools").tools,
                resources,
                host.do("read_resource", resources.resources[0].uri),
                host.do("list_resource_templates"),
                host.do("list_prompts"),
                host.do("get_prompt", "simple-prompt"),
                host.call("get-tiny-image"),
                host.call("trigger-elicitation-request"),
                host.do("call_tool", "trigger-long-running-operation", slow, None, note_progress),
            ]
            host.call("gzip-file-as-resource", data="data:text/plain;base64,aGk=")
            eventually(lambda: "notifications/resources/list_changed" in notices)
        assert len(progress) == 2
        return seen, progress

    def through_gateway(**options):
        if gateway == "hosted":
            return http_client(f"{service.url}/mcp/everything", caller.key, **options)
        return stdio_client(gateway_command("everything", *target), variables, **options)

    assert seen_by(through_gateway) == seen_by(lambda **options: http_client(url, **options))
