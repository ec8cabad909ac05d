from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from inbox.management import base
from inbox.models import Key
from inbox.services.accounts import keys
from inbox.services.intake import a2a_urls

_PURPOSES = {
    Key.Scope.SCIM: "provision people and teams",
    Key.Scope.AUDIT: "read the audit trail",
}


class Command(base.Command):
    help = "Make, list, revoke or confirm agent keys and admin tokens. A new one is printed once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", nargs="?", choices=["list", "revoke", "confirm"])
        parser.add_argument("id", nargs="?", help="a key, as `token list` shows it")
        parser.add_argument(
            "--all", action="store_true", help="confirm every key that a restore suspended"
        )
        owner = parser.add_mutually_exclusive_group()
        owner.add_argument("--agent", default=keys.DEFAULT_AGENT, metavar="NAME")
        owner.add_argument("--admin", action="store_true", help="make an admin token")
        for scope, purpose in _PURPOSES.items():
            owner.add_argument(
                f"--{scope}",
                action="store_const",
                dest="scope",
                const=scope,
                help=f"make a token that can only {purpose}",
            )
        parser.add_argument(
            "--a2a-url",
            metavar="RECIPIENT",
            nargs="?",
            const=a2a_urls.DEFAULT_RECIPIENT,
            help="make a secret A2A URL that can only ask this route, or the default one",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["verb"] == "confirm" or options["all"]:
            if options["verb"] != "confirm" or options["all"] == bool(options["id"]):
                raise CommandError("Usage: askhuman token confirm ID | --all", returncode=2)
            self._confirm(options["id"])
        elif options["verb"] == "list":
            self._list()
        elif options["verb"] == "revoke":
            if not options["id"]:
                raise CommandError("Give the id of the key to revoke.", returncode=2)
            keys.revoke(options["id"], actor=base.os_actor())
            self.stdout.write(f"Revoked {options['id']}.")
        elif (recipient := options["a2a_url"]) is not None:
            if other := "admin" if options["admin"] else options["scope"]:
                raise CommandError(f"An A2A URL belongs to an agent; drop --{other}.", returncode=2)
            self.stdout.write(a2a_urls.issue(options["agent"], recipient, actor=base.os_actor()))
        else:
            agent = None if options["admin"] or options["scope"] else options["agent"]
            self.stdout.write(keys.issue(agent, actor=base.os_actor(), scope=options["scope"]))

    def _confirm(self, key_id: str | None) -> None:
        chosen = keys.with_id(key_id) if key_id else Key.objects.all()
        if key_id and chosen.get().revoked_at:
            raise CommandError(f"{key_id} has been revoked, for good.")
        self.stdout.write(f"Keys confirmed: {keys.confirm(chosen, actor=base.os_actor())}.")

    def _list(self) -> None:
        for key in Key.objects.select_related("agent").order_by("created_at"):
            owner = f"agent {key.agent.name}" if key.agent else key.scope or "admin"
            if key.a2a_recipient:
                owner += f", A2A URL for {key.a2a_recipient}"
            self.stdout.write(f"{key.id}  {key.created_at:%Y-%m-%d %H:%M}  {key.state:9}  {owner}")
