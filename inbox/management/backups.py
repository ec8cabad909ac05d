"""The files and databases of `export`, `import` and `restore`."""

import gzip
import zlib
from pathlib import Path

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from inbox.models import EventType
from inbox.services.audit_chain import sealing
from inbox.services.common import audit
from inbox.services.operations import archive, installation


def prepare_existing() -> None:
    """Run in the wrong folder, a backup would otherwise succeed on a new, empty installation."""
    if connection.vendor == "sqlite" and not settings.DATA_DIR.database.exists():
        raise CommandError(
            f"There is no installation in {settings.DATA_DIR.path}. "
            "Set ASKHUMAN_DATA_DIR or ASKHUMAN_DATABASE_URL as the service has it."
        )
    if not installation.has_tables():
        raise CommandError(f"There is no installation in {settings.DATABASES['default']['NAME']}.")
    installation.prepare()


def write_export(path: Path, *, actor: str) -> int:
    try:
        path.touch(mode=0o600, exist_ok=False)
        try:
            audit.record(EventType.INSTALLATION_EXPORTED, actor)
            sealing.seal_all()
            with gzip.open(path, "wt", compresslevel=1, encoding="utf-8") as file:
                return archive.write(file)
        except BaseException:
            path.unlink()  # half a file would pass for a backup
            raise
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def load_export(path: Path) -> int:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            count = archive.read(file)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise CommandError(f"{path} is not a whole export; nothing was imported. {error}") from None
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    installation.prepare()
    return count
