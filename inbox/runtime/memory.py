"""Has freed memory go back to the system, and keeps garbage collections short."""

import ctypes
import gc
import platform
from collections.abc import Callable

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGE_BYTES = 512 * 1024
# At Python's 700, the collector keeps walking objects that calls in flight are about to free.
# It also stops every call, so the middle generation stays small: at 10 it takes over 100 ms.
_YOUNG, _MIDDLE, _OLD = 5000, 1, 20
_LOAD_FOR_ONE_MORE = 50  # one more allows 15,000 objects, well over what so many hold


def release_large_blocks() -> None:
    """Left to itself, glibc keeps for each thread as much as that thread ever used at once."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 * _LARGE_BYTES)


def collect_between_floods(load: Callable[[], int]) -> None:
    """Puts off a full collection for longer the more connections and waits `load` counts.

    Python starts one when objects have piled up. In a flood that is when it frees nothing and
    takes longest: 0.8 s with 10,000 waits.
    """

    def set_thresholds(*_: object) -> None:
        gc.set_threshold(_YOUNG, _MIDDLE, _OLD + load() // _LOAD_FOR_ONE_MORE)

    gc.freeze()  # what start-up loaded stays for good, so it need not be walked again
    set_thresholds()
    gc.callbacks.append(set_thresholds)
