import sqlite3
import sys
from contextlib import closing

import pytest
from django.db import connection

from inbox.services.operations import installation
from tests.support.server import ROOT, Service
from tests.support.write_schema import SCHEMA

_QUERIES = [
    """SELECT m.name, c.name, c.type, c."notnull", c.dflt_value, c.pk
    FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'""",
    """SELECT m.name, i."unique", i.partial,
    (SELECT group_concat(name) FROM pragma_index_info(i.name))
    FROM sqlite_master m, pragma_index_list(m.name) i WHERE m.type = 'table'""",
    """SELECT m.name, k."table", k."from", k."to"
    FROM sqlite_master m, pragma_foreign_key_list(m.name) k WHERE m.type = 'table'""",
    "SELECT sql FROM sqlite_master WHERE type IN ('trigger', 'index')",
    "SELECT app, name FROM django_migrations",
]


def schema_after(folder, command):
    folder.mkdir()
    service = Service(folder, program=sys.executable)
    service.run(ROOT / "manage.py", command)
    with closing(sqlite3.connect(service.data_dir / "askhuman.sqlite3")) as database:
        return [sorted(map(repr, database.execute(query))) for query in _QUERIES]


@pytest.mark.slow
def test_a_new_database_has_the_schema_of_an_upgraded_one(tmp_path):
    new = schema_after(tmp_path / "new", "init")
    upgraded = schema_after(tmp_path / "upgraded", "migrate")

    assert all(new)
    assert new == upgraded


def test_the_stored_schema_comes_from_migrations_that_still_exist():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA.read_text())
        stored = set(database.execute("SELECT app, name FROM django_migrations"))

    assert ("inbox", "0001_initial") in stored
    assert stored <= installation.known_migrations(), "Run `make generate`."


@pytest.mark.parametrize("app", ["inbox", "mfa"])
def test_a_missing_migration_of_any_app_is_noticed(db, app):
    assert not installation.needs_migrating()
    with connection.cursor() as cursor:
        cursor.execute(
            "DELETE FROM django_migrations WHERE app = %s AND name = '0001_initial'", [app]
        )

    assert installation.needs_migrating()
