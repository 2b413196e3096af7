"""Spread kernels, which release the GIL, over the cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numba

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds a fit in memory.
_MOST_THREADS = 8
_this_thread = threading.local()


def in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], even: bool = True
) -> Iterator[_Result]:
    """Yield `function` of each item, in order. NUMBA_NUM_THREADS caps the threads.

    Items of `even` size keep every core busy, so they start no threads of their own.
    """
    cores = min(numba.config.NUMBA_NUM_THREADS, _MOST_THREADS)  # type: ignore[attr-defined]
    threads = min(cores, len(items))
    if threads < 2 or getattr(_this_thread, "alone", False):
        yield from map(function, items)
        return
    start = partial(setattr, _this_thread, "alone", even and threads == cores)
    # A pool that outlived the call would be dead in a forked child.
    with ThreadPoolExecutor(threads, initializer=start) as pool:
        yield from pool.map(function, items)


def in_parts(function: Callable[[int, int], None], count: int, step: int) -> None:
    """Call `function(first, last)` on consecutive parts of `range(count)`."""
    firsts = range(0, count, step)
    list(in_threads(lambda first: function(first, min(first + step, count)), firsts))
