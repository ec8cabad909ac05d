"""The commands that connect an agent: mcp, hook and install-skill."""

import asyncio
import json
import shlex
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from askhuman.cli.shared import AGENTS, client_options
from askhuman.client import AskHuman
from askhuman.datadir import DataDir
from askhuman.errors import AskHumanError
from askhuman.hooks import forwarder, hosts
from askhuman.transport.endpoints import login_in_use, variable


def register(app: typer.Typer) -> None:
    hooks = typer.Typer(help="Have a person decide an agent's prompts.", no_args_is_help=True)
    for host in hosts.HOSTS.values():
        summary = f"Have a person decide {host.title}'s tool calls."
        hooks.command(host.name, help=summary)(hook)
    app.command(rich_help_panel=AGENTS)(mcp)
    app.add_typer(hooks, name="hook", rich_help_panel=AGENTS)
    app.command(rich_help_panel=AGENTS)(install_skill)


def mcp(context: typer.Context) -> None:
    """Serve the tools over MCP, on standard input and output."""
    if not find_spec("mcp"):
        raise AskHumanError("`mcp` needs the MCP SDK: install askhuman-client with its mcp extra.")
    from askhuman.tools.mcp import serve_stdio

    # Standard input carries the protocol, so nobody can be prompted there.
    asyncio.run(serve_stdio(AskHuman(interactive=False, **client_options(context))))


def hook(
    context: typer.Context,
    timeout: Annotated[
        int,
        typer.Option(min=1, max=forwarder.MAX_TIMEOUT, help="The hook's time-out, in seconds."),
    ] = forwarder.DEFAULT_TIMEOUT,
    recipient: Annotated[str | None, typer.Option(help="The route to ask.")] = None,
    settings: Annotated[
        bool, typer.Option("--settings", help="Print the settings to paste, and ask nobody.")
    ] = False,
    before: Annotated[
        str | None,
        typer.Option(
            metavar="TOOLS",
            help="With --settings: ask before every use of these tools, such as 'Bash|Write', "
            "and not only where the agent would prompt.",
        ),
    ] = None,
) -> None:
    host, options = hosts.HOSTS[str(context.info_name)], client_options(context)
    if settings:
        command = _hook_command(host, options, timeout, recipient)
        print(json.dumps(hosts.settings(host, command, before, timeout), indent=2))
    elif before or sys.stdin.isatty():
        raise typer.BadParameter(f"{host.title} runs this command. Add --settings to set that up.")
    else:
        forwarder.forward(host, timeout, recipient, options["mode"], options["data_dir"])


def _hook_command(
    host: hosts.Host, options: dict[str, Any], timeout: int, recipient: str | None
) -> str:
    # Whole paths, since the agent seldom runs in this environment or directory.
    command = [sys.executable, "-P", "-m", "askhuman"]
    command += ["--mode", options["mode"]] if options["mode"] else []
    is_logged_in = login_in_use(None, None, options["mode"], options["data_dir"], None)
    if not (variable("BASE_URL") or is_logged_in):
        command += ["--data-dir", str(DataDir(options["data_dir"]).path)]
    command += ["hook", host.name, "--timeout", str(timeout)]
    command += ["--recipient", recipient] if recipient else []
    return shlex.join(command)


def install_skill(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of skills, such as .claude/skills.")
    ],
) -> None:
    """Write DIR/askhuman/SKILL.md, which teaches an agent to ask. It never overwrites one."""
    folder = directory.expanduser()
    path = (folder if folder.name == "askhuman" else folder / "askhuman") / "SKILL.md"
    skill = files("askhuman.integrations").joinpath("SKILL.md").read_bytes()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(skill)
    except OSError as error:
        if path.is_file():
            raise AskHumanError(f"{path} already exists; remove it to get a new copy.") from None
        raise AskHumanError(f"Cannot write {path}: {error.strerror}.") from None
    print(path)
