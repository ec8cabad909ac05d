#!/usr/bin/env python
"""Runs the server's commands. The `askhuman` program starts this file for them."""

import gc
import os
import sys
from contextlib import nullcontext
from pathlib import Path


def main() -> None:
    # Start-up makes little garbage, and at Python's 700 a tenth of it goes to looking for some.
    # An engine has someone waiting for it, and sets its own threshold once it is up.
    gc.set_threshold(0 if sys.argv[1:2] == ["engine"] else 50_000)
    # An agent's own Django settings may be in the environment.
    os.environ["DJANGO_SETTINGS_MODULE"] = "askhuman_site.settings"
    # A checkout runs its own client package, whichever one is installed.
    sys.path.insert(1, str(Path(__file__).resolve().parent / "clients" / "python"))
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    from django.core.management import execute_from_command_line

    from askhuman_site import environment

    with environment.scratch() if sys.argv[1:2] == ["demo"] else nullcontext():
        execute_from_command_line(["askhuman", *sys.argv[1:]])


if __name__ == "__main__":
    main()
