"""Reads the operator's ASKHUMAN_* variables, and refuses what cannot work."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn
from urllib.parse import parse_qsl, urlencode, urlsplit

from filelock import FileLock

from askhuman.datadir import DataDir
from askhuman_site import sqlite_writers

_MIN_SECRET_KEY_LENGTH = 16


def _refuse(problem: str) -> NoReturn:
    # Django would bury ImproperlyConfigured under a traceback.
    raise SystemExit(f"askhuman: {problem}")


def text(name: str) -> str:
    return os.environ.get(f"ASKHUMAN_{name}", "").strip()


@contextmanager
def scratch() -> Iterator[None]:
    """Forget the operator's variables, and use a data directory that is deleted afterwards."""
    for name in [name for name in os.environ if name.startswith("ASKHUMAN_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="askhuman-demo-") as folder:
        os.environ["ASKHUMAN_DATA_DIR"] = folder
        yield


def positive_integer(name: str, default: int) -> int:
    value = text(name) or str(default)
    if not value.isdecimal() or int(value) < 1:
        _refuse(f"ASKHUMAN_{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def log_level() -> str:
    level = text("LOG_LEVEL").upper() or "WARNING"
    if level not in ("INFO", "WARNING", "ERROR"):
        _refuse("ASKHUMAN_LOG_LEVEL must be info, warning or error.")
    return level


def public_url() -> str:
    url = text("PUBLIC_URL").rstrip("/")
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.query):
        _refuse(f"ASKHUMAN_PUBLIC_URL must look like https://ask.example.com, not {url!r}.")
    return url


def redis_url() -> str:
    url = text("REDIS_URL")
    if url and urlsplit(url).scheme not in ("redis", "rediss"):
        _refuse("ASKHUMAN_REDIS_URL must start with redis:// or rediss://.")
    if url and not text("DATABASE_URL"):
        _refuse("ASKHUMAN_REDIS_URL needs ASKHUMAN_DATABASE_URL: SQLite serves one process only.")
    return _verifying(url) if urlsplit(url).scheme == "rediss" else url


def redis_database(url: str) -> str:
    """The database's number. Redis shares published messages between all of them."""
    parts = urlsplit(url)
    return dict(parse_qsl(parts.query)).get("db", parts.path.strip("/")).lstrip("0") or "0"


def _verifying(url: str) -> str:
    """Spells out the certificate checks, which Celery would otherwise leave off."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    # Celery takes both spellings and reads any other as "none"; redis-py takes only this one.
    required = query.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if required not in ("required", "optional", "none"):
        _refuse("ssl_cert_reqs in ASKHUMAN_REDIS_URL must be required, optional or none.")
    query["ssl_cert_reqs"] = required
    query.setdefault("ssl_check_hostname", "false" if required == "none" else "true")
    return parts._replace(query=urlencode(query)).geturl()


def database(data_dir: DataDir) -> dict[str, Any]:
    url = text("DATABASE_URL")
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": data_dir.database,
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
                # Takes the write lock up front, which stands in for PostgreSQL's row locks.
                "transaction_mode": "IMMEDIATE",
                "factory": sqlite_writers.Connection,
                "timeout": 15,
            },
        }
    if not url.lower().startswith(("postgres:", "postgresql:")):
        _refuse("ASKHUMAN_DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
    from askhuman_site import postgres_url  # it loads psycopg, which SQLite does without

    try:
        return postgres_url.as_settings(url)
    except postgres_url.Unusable as error:
        _refuse(f"ASKHUMAN_DATABASE_URL {error}.")


def secret_key(data_dir: DataDir) -> str:
    if key := text("SECRET_KEY"):
        if len(key) < _MIN_SECRET_KEY_LENGTH:
            _refuse(f"ASKHUMAN_SECRET_KEY needs at least {_MIN_SECRET_KEY_LENGTH} characters.")
        return key
    if text("DATABASE_URL"):
        _refuse(
            "ASKHUMAN_DATABASE_URL needs ASKHUMAN_SECRET_KEY. "
            "Make one with `openssl rand -base64 48`, and keep it."
        )
    with FileLock(data_dir.path / "secret-key.lock"):
        if not data_dir.secret_key.exists():
            _write_durably(data_dir, secrets.token_urlsafe(48))
    return data_dir.secret_key.read_text().strip()


def _write_durably(data_dir: DataDir, key: str) -> None:
    draft = data_dir.secret_key.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        print(key, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(data_dir.secret_key)


def data_dir(*, needed: bool) -> DataDir:
    found = DataDir()
    if needed:
        try:
            found.create()
        except OSError as error:
            _refuse(f"Cannot use {found.path} as the data directory: {error.strerror}.")
    return found
