from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.template.defaultfilters import pluralize

from inbox.management import base, checks


class Command(BaseCommand):
    """Not a `base.Command`, which would stop at a broken database, and migrate a sound one."""

    help = "Check the database, broker, worker, public URL and channels. Exits 1 on a problem."
    requires_system_checks = []
    suppressed_base_arguments = base.Command.suppressed_base_arguments

    def handle(self, *args: Any, **options: Any) -> None:
        style = self.style
        colours = {"ok": style.SUCCESS, "warning": style.WARNING, "problem": style.ERROR}
        problems = 0
        for level, subject, text in checks.everything():
            self.stdout.write(f"{colours.get(level, str)(f'{level:8}')} {subject}: {text}")
            self.stdout.flush()
            problems += level == "problem"
        if problems:
            raise CommandError(f"Found {problems} problem{pluralize(problems)}.")
