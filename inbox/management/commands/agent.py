from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from inbox.management import base
from inbox.services.accounts import keys, owners, people
from inbox.services.changing import changes
from inbox.services.delivery import callbacks, message_callbacks
from inbox.services.lifecycle import pausing


class Command(base.Command):
    help = "Pause or resume an agent, give it an owner, or allow its callback URLs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["set", "pause", "resume"])
        parser.add_argument("name")
        parser.add_argument(
            "--callback-url",
            action="append",
            metavar="URL",
            help="may be repeated; replaces the URLs allowed before",
        )
        parser.add_argument("--message-url", metavar="URL", help="post people's messages here")
        parser.add_argument("--no-callbacks", action="store_true", help="post nothing to it")
        owner = parser.add_mutually_exclusive_group()
        owner.add_argument("--owner", metavar="EMAIL", help="who gets its requests with no route")
        owner.add_argument("--team", metavar="NAME", help="the team that gets them")
        owner.add_argument("--no-owner", action="store_true", help="every responder gets them")

    def handle(self, *args: Any, **options: Any) -> None:
        name = options["name"]
        if options["verb"] == "pause":
            pausing.pause(pausing.find(name), actor=base.os_actor())
            self.stdout.write(f"Paused {name}. It can ask and redeem nothing until it is resumed.")
        elif options["verb"] == "resume":
            pausing.resume(pausing.find(name), actor=base.os_actor())
            self.stdout.write(f"Resumed {name}.")
        else:
            self._set(options)

    @transaction.atomic
    def _set(self, options: dict[str, Any]) -> None:
        name, urls, message_url = options["name"], options["callback_url"], options["message_url"]
        clears = options["no_callbacks"]
        sets_urls = bool(urls or message_url)
        sets_owner = options["owner"] or options["team"] or options["no_owner"]
        if (clears and sets_urls) or not (clears or sets_urls or sets_owner):
            usage = "Give --callback-url, --message-url or both, or else --no-callbacks."
            raise CommandError(f"{usage} For its owner, give --owner or --team.", returncode=2)
        if sets_owner:
            self._set_owner(name, options["owner"], options["team"])
        if urls or clears:
            secret = callbacks.allow(name, urls or [], actor=base.os_actor())
        if message_url or clears:
            secret = message_callbacks.set_url(name, message_url or "", actor=base.os_actor())
        if sets_urls:
            self.stdout.write(secret)

    def _set_owner(self, name: str, email: str | None, team: str | None) -> None:
        actor = base.os_actor()
        with changes.applying(actor, confirmed=True) as effects:
            owner = people.find(email) if email else None
            owners.set_owner(keys.agent_named(name), owner, team, actor=actor)
        for effect in effects:
            self.stderr.write(effect, style_func=str)
