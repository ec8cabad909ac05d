"""Each interface and feature, on a small input and on ten times the usual.

SIZES_ONLY, a regular expression, picks cases by name: `SIZES_ONLY=team make bench ARGS=sizes`.
"""

import os
import re

from benchmarks.sizes import channels, company, interfaces, policy
from benchmarks.sizes.cases import medians, site_for

_ROW = "  {:<44} {:<50} {:>10} {:>10} {:>7}"


def run(bench):
    wanted = re.compile(os.environ.get("SIZES_ONLY", ""), re.IGNORECASE)
    print(_ROW.format("Measure", "Small; large", "Small", "Large", "Ratio"))
    for group in (interfaces, policy, company, channels):
        if cases := [case for case in group.CASES if wanted.search(case.name)]:
            with site_for(bench) as site:
                for case in cases:
                    _report(bench, site, case)


def _report(bench, site, case):
    sizes = case.small, bench.size(case.large, min(case.large, case.small + 1))
    small, large = (medians(site, case, size, bench.size(case.times, 1)) for size in sizes)
    inputs = case.inputs.format(*sizes)
    for step in small:
        times = (f"{seconds[step] * 1000:,.1f} ms" for seconds in (small, large))
        ratio = f"{large[step] / small[step]:.1f}x"
        print(_ROW.format(f"{case.name}: {step}", inputs, *times, ratio), flush=True)
