"""Installs each program once, outside the checkout, and runs it with telemetry off."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.programs import eventually, find_program, locate
from tests.support.server import ROOT

CLIENT = ROOT / "clients/python"
UV = Path(sys.executable).with_name("uv")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "askhuman-tests")
_QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "TEMPORAL_VERSION_CHECK_DISABLED": "1",
}


def _installed(identity, commands):
    folder = _CACHE / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            for command in commands:
                subprocess.run(command, cwd=folder, check=True)
            (folder / "installed").touch()
    return folder


def python_with(*packages):
    """A Python that has these packages, and what the light client needs."""
    needs = CLIENT / "pyproject.toml"
    commands = [
        [UV, "venv", "-q", "--clear", "--python", sys.executable, "venv"],
        [UV, "pip", "install", "-q", "--python", "venv", "-r", needs, *packages],
    ]
    return _installed([packages, needs.read_text(), sys.version], commands) / "venv/bin/python"


def npm_folder(*packages):
    install = [find_program("npm"), "install", "--prefix", ".", "--ignore-scripts", "--no-audit"]
    return _installed(packages, [[*install, "--no-fund", "--loglevel=error", *packages]])


def environment(home, **variables):
    """None of this user's settings or keys."""
    kept = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(CLIENT)}
    return {**kept, **_QUIET, **variables}


def run(command, home, **variables):
    """What the program printed."""
    done = subprocess.run(
        command,
        cwd=home,
        env=environment(home, **variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def conda_program(name, package):
    if found := locate(name):
        return found
    if not (micromamba := locate("micromamba")):
        pytest.skip(f"needs {name}, or micromamba to install it")
    install = [micromamba, "create", "-q", "-y", "-p", "./env", "-c", "conda-forge", package]
    return _installed(package, [install]) / "env/bin" / name


def first_request(person):
    """A framework can take long to load, the first time."""
    return eventually(lambda: person.asked(status="pending"), 120)[0]
