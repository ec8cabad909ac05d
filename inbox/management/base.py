"""What every command shares."""

import os
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError

from askhuman.host import os_user
from inbox.services.common import outages, vault
from inbox.services.common.errors import Refusal
from inbox.services.operations import installation

_DJANGO_OPTIONS = {
    *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
    *("--no-color", "--force-color"),
}


def os_actor() -> str:
    """Who the audit trail says made a change from the command line."""
    return f"host:{os_user() or os.getuid()}"


class Command(BaseCommand):
    """Runs on a prepared database, and ends a refusal with its sentence, not a traceback."""

    prepares_database = True
    requires_system_checks = []
    suppressed_base_arguments = _DJANGO_OPTIONS

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.prepares_database:
                installation.prepare()
            return super().execute(*args, **options)
        except (Refusal, vault.WrongSecretKey) as error:
            raise CommandError(error) from None
        except OperationalError as error:
            raise CommandError(f"{outages.describe(error)}: {error}") from None
