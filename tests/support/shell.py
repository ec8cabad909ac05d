"""Runs scripts on an installation's database, in one process that stays for the next script."""

import io
import json
import subprocess
import sys
import threading
import traceback
from contextlib import redirect_stdout
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]


class Shell:
    def __init__(self, folder, environment):
        serve = "from tests.support.shell import run_scripts; run_scripts()"
        self._one_at_a_time = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, _ROOT / "manage.py", "shell", "--no-imports", "-c", serve],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, script):
        with self._one_at_a_time:
            print(json.dumps(script), file=self._process.stdin, flush=True)
            reply = self._process.stdout.readline()
        assert reply, "The shell has ended; its standard error says why."
        printed, error = json.loads(reply)
        assert not error, error
        return printed

    def close(self):
        self._process.kill()
        self._process.communicate()


def run_scripts():
    from django.db import connection

    for line in sys.stdin:
        error = None
        with redirect_stdout(io.StringIO()) as printed:
            try:
                exec(json.loads(line), {})
            except Exception:
                error = traceback.format_exc()
        connection.close()  # tests stop and replace databases
        print(json.dumps([printed.getvalue(), error]), flush=True)
