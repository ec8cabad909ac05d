"""Round trips and wakes alone, beside the peers, in about two minutes."""

from benchmarks import load


def run(bench):
    load.compare(bench, load.PAUSE_MEASURES, [load.DBOS, *load.SERVERS])
