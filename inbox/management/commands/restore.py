from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from inbox.management import backups, base
from inbox.services.operations import restoring


class Command(base.Command):
    help = "Make a backup safe to run: void unused approvals, and cancel open requests."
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
        self.stdout.write(
            f"Approvals voided: {voided}. Open requests cancelled: {cancelled}.\n"
            "Keys, people and rules are as they were at the backup. Revoke again any of these "
            "keys that you have revoked since:"
        )
        call_command("token", "list", stdout=self.stdout)
