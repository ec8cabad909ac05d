import sqlite3
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.server import ROOT, Service

_SQLITE = [
    """SELECT m.name, c.name, c.type, c."notnull", c.dflt_value, c.pk
    FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'""",
    """SELECT m.name, i."unique", i.partial,
    (SELECT group_concat(name) FROM pragma_index_info(i.name))
    FROM sqlite_master m, pragma_index_list(m.name) i WHERE m.type = 'table'""",
    "SELECT sql FROM sqlite_master WHERE type = 'trigger'",
]
_POSTGRES = [
    """SELECT table_name, column_name, data_type, is_nullable, column_default
    FROM information_schema.columns WHERE table_schema = 'public'""",
    r"""SELECT regexp_replace(indexdef, 'INDEX \S+', '') FROM pg_indexes
    WHERE schemaname = 'public'""",
    """SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'public'::regnamespace""",
    "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
]


def schema_after(folder, database_url, *command):
    folder.mkdir()
    service = Service(folder, database_url=database_url, program=sys.executable)
    service.data_dir.mkdir(mode=0o700)
    service.run(ROOT / "manage.py", *command)
    database = (
        psycopg.connect(database_url)
        if database_url
        else sqlite3.connect(service.data_dir / "askhuman.sqlite3")
    )
    with closing(database):
        queries = _POSTGRES if database_url else _SQLITE
        return [sorted(map(repr, database.execute(query))) for query in queries]


@pytest.mark.slow
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_new_database_has_the_schema_of_an_upgraded_one(request, tmp_path, store):
    def empty():
        return request.getfixturevalue("postgres").new_database() if store == "postgres" else None

    new = schema_after(tmp_path / "new", empty(), "init")
    upgraded = schema_after(tmp_path / "upgraded", empty(), "migrate")

    assert all(new)
    assert new == upgraded
