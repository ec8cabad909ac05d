from argparse import ArgumentParser
from typing import Any

from inbox.management import base
from inbox.services.changing import changes
from inbox.services.common.errors import Conflict
from inbox.services.configuration import config, sso_settings


class Command(base.Command):
    help = "Vouch for the single sign-on provider, or stop requiring it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        confirm = verbs.add_parser("confirm", help="let it sign people in to accounts in use")
        confirm.add_argument("issuer", help="the provider that you mean")
        verbs.add_parser("optional", help="turn the other ways of signing in back on")

    def handle(self, *args: Any, **options: Any) -> None:
        actor = base.os_actor()
        with changes.applying(actor, confirmed=True):
            if (sso := config.current().sso) is None:
                raise Conflict("Single sign-on is not set up.")
            if options["verb"] == "optional":
                with config.editing(actor=actor, on_host=True) as draft:
                    draft["sso"]["required"] = False
                done = "Passwords, sign-in links, passkeys and admin tokens sign people in again."
            elif options["issuer"] == sso.issuer:
                sso_settings.confirm(sso, actor=actor)
                done = f"Confirmed {sso.issuer}, with the client id {sso.client_id!r}."
            else:
                raise Conflict(f"The settings name another issuer, {sso.issuer!r}.")
        self.stdout.write(done)
