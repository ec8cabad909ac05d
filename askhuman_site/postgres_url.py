"""Turns a PostgreSQL URL, as a hosting company prints it, into Django's settings."""

import os
import re
import ssl
from pathlib import Path
from typing import Any

import certifi
import environ
import psycopg
from psycopg.conninfo import conninfo_to_dict

_DEFAULTS = {
    "connect_timeout": 3,
    # These end a connection whose other end has vanished, in about 20 seconds.
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
    "fallback_application_name": "askhuman",
    "prepare_threshold": 0,  # applies only to the statements of inbox.models.sql.prepared
}
# For Prisma, node-postgres, asyncpg and Supabase's own use. libpq would refuse them.
_FOR_OTHER_DRIVERS = (
    *("pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("uselibpqcompat", "supa", "workaround"),
)
_FOR_DJANGO = {"prepare_threshold", "assume_role", "isolation_level", "server_side_binding"}
_SEVERAL_HOSTS = re.compile(r"(\w+://(?:[^/?#]*@)?)([^/?#@]*,[^/?#@]*)([/?].*)?")
_USUAL_AUTHORITY = Path(os.environ.get("HOME", "/"), ".postgresql/root.crt")  # libpq's default


class Unusable(Exception):
    """The message goes on from the variable's name, and never holds the password."""


def as_settings(url: str) -> dict[str, Any]:
    try:
        found = _parse(url)
    except (ValueError, psycopg.Error):
        raise Unusable(
            "must look like postgresql://user:password@host:5432/database, "
            "with any of / ? # % in the password percent-encoded"
        ) from None
    options = {**_DEFAULTS, **found.get("OPTIONS", {})}
    if "," in f"{found['HOST']}{options.get('host', '')}":
        # Not for one host: a pooler goes on announcing what its first server said about this.
        options.setdefault("target_session_attrs", "read-write")
    _translate(options)
    _trust_public_authorities(options)
    for name in sorted(options.keys() - _FOR_DJANGO):
        _check_known(name)
    name = found["NAME"] or options.get("dbname") or found["USER"]
    if not name and "service" not in options:
        raise Unusable("names no database")
    return {**found, "NAME": name, "OPTIONS": options}


def _parse(url: str) -> dict[str, Any]:
    several = _SEVERAL_HOSTS.fullmatch(url)
    if several is None:
        return dict(environ.Env.db_url_config(url))
    # Only libpq reads these rightly. Python refuses some, and django-environ mixes up the ports.
    start, hosts, rest = several.groups("")
    listed = conninfo_to_dict(f"postgresql://{hosts}")
    found = environ.Env.db_url_config(f"{start}several{rest}")
    return {**found, "HOST": listed["host"], "PORT": listed.get("port", "")}


def _check_known(name: str) -> None:
    """An unknown one is not dropped, since it may be a misspelled `sslmode`."""
    try:
        conninfo_to_dict(f"{name}=1")
    except psycopg.ProgrammingError:
        raise Unusable(f"has the parameter {name!r}, which PostgreSQL does not know") from None


def _translate(options: dict[str, Any]) -> None:
    """Puts other drivers' words into libpq's."""
    for name in _FOR_OTHER_DRIVERS:
        options.pop(name, None)
    if options.get("schema") == "public":
        del options["schema"]
    if options.get("sslaccept") == "strict":
        del options["sslaccept"]
        options["sslmode"] = "verify-full"
    if mode := options.pop("ssl", None):
        modes = {"true": "require", "1": "require", "false": "disable"}
        options.setdefault("sslmode", modes.get(str(mode), mode))
    if options.get("sslmode") == "no-verify":
        options["sslmode"] = "require"


def _trust_public_authorities(options: dict[str, Any]) -> None:
    """The libpq in psycopg's wheel looks for the system's authorities in the wrong place."""
    authority = options.get("sslrootcert", os.environ.get("PGSSLROOTCERT"))
    mode = options.get("sslmode", os.environ.get("PGSSLMODE"))
    has_none = not authority and not os.access(_USUAL_AUTHORITY, os.R_OK)
    # Only where the host's name is checked too, since anyone can get a public certificate.
    if (authority == "system" and mode is None) or (
        mode == "verify-full" and (authority == "system" or has_none)
    ):
        options["sslmode"] = "verify-full"
        options["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
