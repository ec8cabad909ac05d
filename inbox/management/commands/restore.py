from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from inbox.management import backups, base
from inbox.services.operations import restoring

_NEXT_STEPS = """
Every key and person is suspended, since the backup does not know whom you have locked out since.
  1. Revoke again the keys that you had revoked:   askhuman token revoke ID
  2. Disable again the people whom you had:        askhuman user list, askhuman user disable EMAIL
  3. Let the rest in:                              askhuman token confirm --all
                                                   askhuman user confirm --all
Roles, addresses, routes, rules and callback URLs are as they were at the backup, so check them too.
"""


class Command(base.Command):
    help = "Make a backup safe to run: void approvals, cancel requests, suspend keys and people."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", type=Path, nargs="?", help="an export; omit it if the database is already back"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["file"]:
            backups.load_export(options["file"])
        else:
            backups.prepare_existing()
        voided, cancelled = restoring.make_safe(actor=base.os_actor())
        self.stdout.write(f"Approvals voided: {voided}. Open requests cancelled: {cancelled}.\n\n")
        call_command("token", "list", stdout=self.stdout)
        self.stdout.write(_NEXT_STEPS)
