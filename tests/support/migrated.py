"""PostgreSQL servers that start as a copy of one that was migrated once, for all test processes."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from tests.support.programs import Postgres
from tests.support.server import ROOT, TEMPLATE, clean_environment

_KEPT = Path(sys.prefix, "migrated-postgres")


class MigratedPostgres(Postgres):
    """Has the service's tables in the database `TEMPLATE`."""

    def _create(self):
        data = self.folder / "data"
        with FileLock(f"{_KEPT}.lock"):
            kept = _KEPT / self._version()
            if kept.exists():
                shutil.copytree(kept, data)
                for path in (data, *data.rglob("*")) if self._owner else ():
                    shutil.chown(path, **self._owner)
                return
            super()._create()
            self._migrate()
            shutil.rmtree(_KEPT, ignore_errors=True)
            shutil.copytree(data, _KEPT / "unfinished").rename(kept)

    def _version(self):
        """Changes with our migrations, those of the libraries, and PostgreSQL itself."""
        sources = [*sorted(ROOT.glob("inbox/migrations/*.py")), ROOT / "requirements.txt"]
        digest = hashlib.sha256(str(self.programs).encode())
        for source in sources:
            digest.update(source.read_bytes())
        return digest.hexdigest()[:16]

    def _migrate(self):
        self.start()
        try:
            self.sql(f"CREATE DATABASE {TEMPLATE}")
            environment = clean_environment(
                ASKHUMAN_DATABASE_URL=self.url(TEMPLATE), ASKHUMAN_SECRET_KEY="for-no-data-at-all"
            )
            # Not `askhuman init`, which would also tie the database to a secret key.
            command = [sys.executable, ROOT / "manage.py", "migrate", "--skip-checks", "-v0"]
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(command, cwd=folder, env=environment, check=True)
        finally:
            self._run("pg_ctl", "stop", "-w")
