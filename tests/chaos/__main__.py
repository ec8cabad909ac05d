import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from tests.chaos import trial

parser = ArgumentParser(prog="python -m tests.chaos")
parser.add_argument("--requests", type=int, default=5000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--one-process", action="store_false", dest="production", help="on SQLite")
parser.add_argument(
    "--without", nargs="+", default=(), choices=trial.GUARDS, help="remove guards; it must fail"
)
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="askhuman-chaos-"))
print(f"The service's log is in {folder}.", flush=True)
problems, faults = trial.run(folder, **vars(options))
print("Faults:", ", ".join(f"{name} x{count}" for name, count in sorted(faults.items())))
for problem, jobs in problems.items():
    print(f"FAILED for {len(jobs)}: {problem} (numbers {jobs[:5]})")
if problems:
    sys.exit(1)
print(f"All {options.requests:,} requests are accounted for, and nothing ran that should not have.")
