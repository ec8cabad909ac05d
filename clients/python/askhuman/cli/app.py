"""Puts the commands together. Each module has a `register(app)`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from askhuman.cli import (
    SERVER_COMMANDS,
    agents,
    answering,
    asking,
    gateway,
    login,
    run_on_server,
    talk,
)
from askhuman.errors import AskHumanError
from askhuman.text import visible
from askhuman.transport.endpoints import Mode

app = typer.Typer(
    help="Gives an AI agent a person to ask.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib import metadata  # slow to load

        for package in ("askhuman", "askhuman-client"):
            for installed in metadata.distributions(name=package):
                print(package, installed.version)
        raise typer.Exit


@app.callback()
def _options(
    mode: Annotated[
        Mode | None,
        typer.Option(help="By default remote with a URL, a key or a login, else embedded."),
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="In place of ASKHUMAN_DATA_DIR, or of .askhuman.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _on_server(context: typer.Context) -> None:
    if data_dir := context.find_root().params["data_dir"]:
        os.environ["ASKHUMAN_DATA_DIR"] = str(data_dir)
    run_on_server(str(context.info_name), *context.args)


for _module in (asking, answering, agents, gateway, talk, login):
    _module.register(app)

for _name, _summary in SERVER_COMMANDS.items():
    app.command(
        _name,
        help=_summary,
        rich_help_panel="For operators",
        add_help_option=False,
        context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    )(_on_server)


def run(arguments: list[str]) -> None:
    try:
        app(arguments, prog_name="askhuman")
    except AskHumanError as error:
        sys.exit(f"askhuman: {visible(error.detail)}")
