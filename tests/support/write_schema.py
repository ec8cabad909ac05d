"""Rewrites the SQL from which a new SQLite database starts. `make generate` runs it."""

import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.server import ROOT, clean_environment

SCHEMA = ROOT / "inbox/migrations/sqlite_schema.sql"
# Django fills the last two after each `migrate`, and nothing here reads them.
_MAY_HAVE_ROWS = {"sqlite_sequence", "django_migrations", "auth_permission", "django_content_type"}


def statements_for(database):
    made = database.execute(
        "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        " ORDER BY type != 'table', tbl_name, name"
    ).fetchall()
    for kind, name, sql in made:
        if kind == "table" and name not in _MAY_HAVE_ROWS:
            # Such a row could be a secret, which every installation would then share.
            rows = database.execute(f'SELECT 1 FROM "{name}"').fetchall()
            assert not rows, f"A migration puts rows in {name} on an empty database."
        yield sql
    applied = database.execute("SELECT app, name FROM django_migrations ORDER BY app, name")
    values = ",\n".join(f"('{app}', '{name}', CURRENT_TIMESTAMP)" for app, name in applied)
    yield f"INSERT INTO django_migrations (app, name, applied) VALUES\n{values}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, ROOT / "manage.py", "migrate", "--skip-checks", "--verbosity=0"]
        subprocess.run(command, env=clean_environment(ASKHUMAN_DATA_DIR=folder), check=True)
        with closing(sqlite3.connect(Path(folder, "askhuman.sqlite3"))) as database:
            sql = "".join(f"{statement};\n" for statement in statements_for(database))
    SCHEMA.write_text(f"-- What the migrations build. `make generate` writes this file.\n{sql}")


if __name__ == "__main__":
    main()
