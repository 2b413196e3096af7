"""The one way to count cores, and to use several within a process.

Kernels release the GIL, so threads spread them over the cores. For other processes and
machines, see `research.parallel`.
"""

import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_this_thread = threading.local()


def _count_cores() -> int:
    # A container or a batch scheduler may allow fewer cores than the machine has.
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    # joblib sets this in its workers, so that together they do not outnumber the cores.
    limit = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdigit() else cores


CORES = _count_cores()
# Each thread that fits a model holds its training rows in memory.
FITS_AT_ONCE = 8


def each_in_threads(
    function: Callable[[_Item], _Result],
    items: Sequence[_Item],
    threads: int = CORES,
    *,
    uneven: bool = False,
) -> Generator[_Result, None, None]:
    """Yield `function` of each item, in order, computed on up to `threads` threads.

    While all of those are busy, a call from inside `function` starts no more
    threads. Items of `uneven` size leave cores idle, so there it still does.
    """
    allowed = min(threads, CORES)
    threads = min(allowed, len(items))
    if threads < 2 or getattr(_this_thread, "cores_are_busy", False):
        yield from map(function, items)
        return
    busy = threads == allowed and not uneven
    start = partial(setattr, _this_thread, "cores_are_busy", busy)
    # A pool that outlived the call would be dead in a forked child.
    pool = ThreadPoolExecutor(threads, initializer=start)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], threads: int = CORES
) -> list[_Result]:
    """Return all that `each_in_threads` yields."""
    return list(each_in_threads(function, items, threads))


def in_parts(function: Callable[[int, int], None], count: int, step: int) -> None:
    """Call `function(first, last)` in threads, on each part of `range(count)`."""
    firsts = range(0, count, step)
    in_threads(lambda first: function(first, min(first + step, count)), firsts)
