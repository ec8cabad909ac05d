"""The `gateway` command."""

import asyncio
import os
import re
import shutil
from importlib.util import find_spec
from typing import Annotated

import typer

from askhuman import wire
from askhuman.cli.shared import AGENTS, client_options
from askhuman.client import AskHuman
from askhuman.errors import AskHumanError
from askhuman.transport.endpoints import variable

_RETRY_SECONDS = 5


def register(app: typer.Typer) -> None:
    # Options after the command's name are its own, with or without `--`.
    settings = {"allow_interspersed_args": False}
    app.command(rich_help_panel=AGENTS, context_settings=settings)(gateway)


def gateway(
    context: typer.Context,
    name: Annotated[str, typer.Option(help="The server's tool t is the action NAME.t.")],
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- COMMAND...", help="Starts the server.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="An HTTP server, in place of COMMAND.")] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(help="With --url: 'Name: value', or 'Name: env:VARIABLE'. Repeatable."),
    ] = None,
    recipient: Annotated[str | None, typer.Option(help="The route to ask.")] = None,
    hold: Annotated[
        float, typer.Option(min=0, max=86400, help="Seconds until a call is told it is pending.")
    ] = wire.GATEWAY_HOLD_SECONDS,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86400, help="Seconds that a running tool may be silent.")
    ] = wire.GATEWAY_TIMEOUT_SECONDS,
) -> None:
    """Serve another MCP server's tools, and run each call only as rules or a person allow."""
    if not re.fullmatch(wire.UPSTREAM_NAME, name):
        raise typer.BadParameter(wire.UPSTREAM_NAME_ADVICE, param_hint="--name")
    if bool(command) == bool(url):
        raise typer.BadParameter("Give either the server's command, after --, or its --url.")
    if url and not re.match(r"https?://[^/\s]", url):
        raise typer.BadParameter("It must start with https:// or http://.", param_hint="--url")
    if header and not url:
        raise typer.BadParameter("It goes with --url.", param_hint="--header")
    if command and not shutil.which(command[0]):
        raise AskHumanError(f"Cannot start the server {name}: there is no program {command[0]}.")
    headers = dict(map(_header, header or ()))
    if not find_spec("mcp"):
        raise AskHumanError("`gateway` needs the MCP SDK: install askhuman-client[mcp].")
    from askhuman.gateway import gate, stdio, upstream

    options = client_options(context)
    # Not embedded unless asked: nobody would see the request.
    options["mode"] = options["mode"] or variable("MODE") or "remote"
    client = AskHuman(**options, interactive=False, retry_seconds=_RETRY_SECONDS)
    transport = upstream.over_http(url, headers) if url else upstream.over_stdio(command or [])
    own_gate = gate.Gate(name, recipient=recipient or None, hold_seconds=hold)
    asyncio.run(stdio.serve(client, own_gate, transport, timeout))


def _header(given: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in given.partition(":"))
    if value.startswith("env:"):
        if (source := value.removeprefix("env:")) not in os.environ:
            raise AskHumanError(f"The variable {source} is not set.")
        value = os.environ[source].strip()
    if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch("[ -~]+", value)):
        raise typer.BadParameter("Write it as 'Name: value', in ASCII.", param_hint="--header")
    return name, value
