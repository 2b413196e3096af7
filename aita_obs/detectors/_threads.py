"""Spread kernels, which release the GIL, over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds a fit in memory.
_MOST_THREADS = 8


def in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item]
) -> Iterator[_Result]:
    """Yield `function` of each item, in order. NUMBA_NUM_THREADS caps the threads."""
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    threads = min(cores, _MOST_THREADS, len(items))
    if threads < 2:
        yield from map(function, items)
        return
    # A pool that outlived the call would be dead in a forked child.
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, items)


def in_parts(function: Callable[[int, int], None], count: int, step: int) -> None:
    """Call `function(first, last)` on consecutive parts of `range(count)`."""
    firsts = range(0, count, step)
    list(in_threads(lambda first: function(first, min(first + step, count)), firsts))
