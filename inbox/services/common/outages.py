"""Puts a failure of the database into words, for the log and for callers."""

import logging
import threading

from inbox.models.sql import driver

logger = logging.getLogger(__name__)

DISK_IS_FULL = "The database's disk is full"
_PG_DISK_FULL, _PG_READ_ONLY = "53100", "25006"
# A quota or a limit on file size shows as one of the last two.
_SQLITE_DISK_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")

# Set when a write finds no room, and cleared by whoever then sees that there is some.
disk_was_full = threading.Event()


def describe(error: BaseException | None) -> str:
    """The start of a sentence. Anyone may see it, so it names no host and quotes no error."""
    cause = error and error.__cause__
    code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
    if code == _PG_DISK_FULL or code in _SQLITE_DISK_FULL:
        return DISK_IS_FULL
    if code == _PG_READ_ONLY or isinstance(error, driver.ReadOnly):
        return "The database is read-only"
    return "The database is not available"


def report(error: BaseException | None) -> str:
    """Logs the failure, and gives its description."""
    description = describe(error)
    if description == DISK_IS_FULL:
        disk_was_full.set()
    if error:
        # The description is the template, since the log limits repeats of each template.
        logger.warning(description + ": %s", str(error).partition("\n")[0])
    return description
