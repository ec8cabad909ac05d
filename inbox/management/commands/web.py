import socket
from argparse import ArgumentParser
from typing import Any

from inbox.management import base, processes, webserver
from inbox.services.operations import health


class Command(base.Command):
    help = "One web process on an inherited socket. `serve` starts these; use that instead."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--fd", type=int, required=True)
        processes.add_supervised_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        processes.prepare(supervised=options["supervised"])
        health.watch_for_workers()
        webserver.run([socket.socket(fileno=options["fd"])])
