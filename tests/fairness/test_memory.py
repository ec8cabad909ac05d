import subprocess
import sys

# In a process of its own, since the collector's settings are the whole process's.
FLOOD_AND_CALM = """
import gc, weakref
from inbox.runtime import memory

class Cycle:
    def __init__(self):
        self.itself = self

def full_collections():
    return gc.get_stats()[2]["collections"]

def flood(count):
    for _ in range(count):
        waits.append([[] for _ in range(150)])

waits = []
gc.collect()
gc.set_threshold(0)  # as an embedded engine starts
memory.collect_between_floods(lambda: 2 * len(waits))  # each is also a connection
garbage, before = Cycle(), full_collections()
freed = weakref.ref(garbage)

flood(10_000)
print(full_collections() - before)

waits.clear()
del garbage
flood(100)
print(full_collections() - before, freed() is None)
"""


def test_a_full_collection_waits_for_the_end_of_a_flood():
    printed = subprocess.check_output([sys.executable, "-c", FLOOD_AND_CALM], text=True)
    assert printed.splitlines() == ["0", "1 True"]
