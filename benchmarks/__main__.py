"""Runs the benchmarks: `make bench`, or `make bench ARGS="load --small"`.

A benchmark is a module or a package under this folder with a function `run(bench)`.
"""

import importlib
import os
import platform
import resource
from argparse import ArgumentParser
from pathlib import Path

from benchmarks.support.harness import Bench
from tests.support.migrated import MigratedPostgres


def _modules():
    """The name of each benchmark, and the name by which it is imported."""
    folder = Path(__file__).parent
    for file in folder.rglob("*.py"):
        if "\ndef run(bench" in file.read_text():
            path = file.parent if file.stem == "__init__" else file.with_suffix("")
            yield path.name, ".".join(path.relative_to(folder.parent).parts)


def main():
    known = dict(sorted(_modules()))
    parser = ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument("--against", help="for `release`: a git ref, or the path of a checkout")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no benchmark is named {unknown.pop()}")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with MigratedPostgres(durable=True) as postgres:
        for name in options.names or known:
            bench = Bench(postgres, small=options.small, against=options.against)
            bench.heading(name)
            importlib.import_module(known[name]).run(bench)


if __name__ == "__main__":
    main()
