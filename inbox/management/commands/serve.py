import socket
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from inbox.management import base, engine, processes, webserver
from inbox.services.accounts import people
from inbox.services.configuration import config


class Command(base.Command):
    help = "Run the service: the API, the inbox and a worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8765)
        parser.add_argument("--workers", type=int, default=1, help="how many web processes")
        parser.add_argument(
            "--no-worker", action="store_true", help="leave sending to `askhuman worker`"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host, port, count = options["host"], options["port"], options["workers"]
        if count < 1:
            raise CommandError("--workers must be at least 1.", returncode=2)
        if settings.REDIS_URL:
            self._supervise(webserver.listen(host, port, count), not options["no_worker"])
        elif count > 1 or options["no_worker"]:
            raise CommandError(processes.needs_redis("--workers" if count > 1 else "--no-worker"))
        else:
            with engine.taken_over():
                sockets = webserver.listen(host, port, 1)
                greet = partial(self._say, self._greeting(sockets))
                engine.run(sockets, engine.new_state(config.public_url()), on_ready=greet)

    def _supervise(self, sockets: list[socket.socket], with_worker: bool) -> None:
        greeting = self._greeting(sockets)
        connection.close()
        children = [
            processes.Child("web", "--fd", str(one.fileno()), inherits=[one.fileno()])
            for one in sockets
        ]
        if with_worker:
            children.append(processes.Child("worker"))
        self._say(greeting)
        processes.supervise(children)

    def _greeting(self, sockets: list[socket.socket]) -> str:
        listening_url = webserver.url_of(sockets[0])
        config.set_listening_url(listening_url)
        url, program = config.public_url(), processes.program_name()
        store = "PostgreSQL" if connection.vendor == "postgresql" else settings.DATA_DIR.database
        setup_token = people.setup_token()
        first_step = (
            f"Create the first admin (this link works once):\n       {url}/setup/{setup_token}"
            if setup_token
            else f"Open the inbox: {url}/"
        )
        return (
            f"AskHuman is listening on {listening_url}, with its data in {store}.\n\n"
            f"  1. {first_step}\n"
            f"  2. Make a key for your agent:\n       export ASKHUMAN_API_KEY=$({program} token)\n"
            "  3. Ask something:\n"
            f'       curl {url}/v1/requests -H "Authorization: Bearer $ASKHUMAN_API_KEY" \\\n'
            """         -d '{"question": "Deploy to production?", "kind": "approval"}'\n"""
        )

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()
