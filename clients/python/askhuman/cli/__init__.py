"""The `askhuman` program. Server commands and hooks start before typer or httpx is loaded."""

import os
import sys
from typing import NoReturn

from askhuman.server_tree import manage_command

SERVER_COMMANDS = {
    "serve": "Run the service: the API, the inbox and a worker.",
    "worker": "Run a worker, which sends notices and keeps the timers.",
    "init": "Prepare the data directory and the database.",
    "configure": "Set up channels, routes, people and rules.",
    "token": "Make, list or revoke agent keys and admin tokens.",
    "user": "Add and manage people.",
    "agent": "Pause or resume an agent, give it an owner, or allow its callback URLs.",
    "audit": "Check that the audit trail has not been tampered with.",
    "doctor": "Check the installation.",
    "demo": "Try the inbox on sample requests.",
    "export": "Write the installation's data to a file.",
    "import": "Load an export into an empty installation.",
    "sso": "Vouch for the single sign-on provider, or stop requiring it.",
    "restore": "Make a restored backup safe to run.",
}


def run_on_server(*arguments: str) -> NoReturn:
    command = manage_command(*arguments)
    if command is None:
        sys.exit(
            f"askhuman: `{arguments[0]}` needs the server. Install askhuman in place of "
            "askhuman-client."
        )
    os.execv(command[0], command)


def main() -> None:
    if sys.argv[1:] and sys.argv[1] in SERVER_COMMANDS:
        run_on_server(*sys.argv[1:])
    if "hook" in sys.argv[1::2]:
        from askhuman.hooks.forwarder import run_if_hook

        if run_if_hook(sys.argv[1:]):
            return
    from askhuman.cli.app import run

    run(sys.argv[1:])


def mcp_main() -> None:
    from askhuman.cli.app import run

    run(["mcp", *sys.argv[1:]])
