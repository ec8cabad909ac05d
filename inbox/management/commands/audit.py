import gzip
import re
import zlib
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from inbox.management import backups, base
from inbox.services.audit_chain import sealing, verifying
from inbox.services.operations import archive, exported_trail


def _checkpoint(text: str) -> tuple[int, str]:
    if found := re.fullmatch(r"([0-9]+):([0-9a-f]{64})", text):
        return int(found[1]), found[2]
    raise ArgumentTypeError("give NUMBER:HASH, as an earlier `audit verify` printed it")


class Command(base.Command):
    help = "Check that no audit event has been changed, removed or inserted."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["verify"])
        parser.add_argument(
            "file", type=Path, nargs="?", help="written by `export`; omit it to check the database"
        )
        parser.add_argument(
            "--checkpoint",
            type=_checkpoint,
            metavar="NUMBER:HASH",
            help="from an earlier check, the API or the webhook; the chain must still hold it",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if path := options["file"]:
            trail = _read(path)
            report = verifying.check(trail, options["checkpoint"])
        else:
            backups.prepare_existing()
            sealing.seal_all()
            with archive.snapshot():
                trail = verifying.stored()
                report = verifying.check(trail, options["checkpoint"])
        for problem in report.problems:
            self.stdout.write(problem)
        if report.problems:
            raise CommandError(f"The audit trail is not intact. Problems: {report.problem_count}.")
        self._describe(trail, report)

    def _describe(self, trail: verifying.Trail, report: verifying.Report) -> None:
        self.stdout.write(
            f"The audit trail is intact. Events: {report.sealed:,} sealed, "
            f"{report.waiting:,} too new to be, {report.pruned:,} deleted by retention."
        )
        if trail.key is None:
            self.stdout.write(
                "Only the hashes were checked. Set ASKHUMAN_SECRET_KEY to the service's to check "
                "its signatures too."
            )
        if chain := trail.chain:
            self.stdout.write(f"The chain was started at {chain.started_at:%Y-%m-%d %H:%M} UTC.")
            self.stdout.write(f"Checkpoint, to keep elsewhere: {chain.number}:{chain.hash}")


def _read(path: Path) -> verifying.Trail:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            return exported_trail.read(file)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, LookupError) as error:
        raise CommandError(f"{path} is not a whole file from `askhuman export`. {error}") from None
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
