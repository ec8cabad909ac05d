from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from inbox.management import base
from inbox.services.delivery import callbacks, message_callbacks


class Command(base.Command):
    help = "Allow callback URLs for an agent, and print the secret that signs its callbacks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["set"])
        parser.add_argument("name")
        parser.add_argument(
            "--callback-url",
            action="append",
            metavar="URL",
            help="may be repeated; replaces the URLs allowed before",
        )
        parser.add_argument("--message-url", metavar="URL", help="post people's messages here")
        parser.add_argument("--no-callbacks", action="store_true", help="post nothing to it")

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        name, urls, message_url = options["name"], options["callback_url"], options["message_url"]
        clears = options["no_callbacks"]
        if clears == bool(urls or message_url):
            usage = "Give --callback-url, --message-url or both, or else --no-callbacks."
            raise CommandError(usage, returncode=2)
        if urls or clears:
            secret = callbacks.allow(name, urls or [], actor=base.os_actor())
        if message_url or clears:
            secret = message_callbacks.set_url(name, message_url or "", actor=base.os_actor())
        if not clears:
            self.stdout.write(secret)
