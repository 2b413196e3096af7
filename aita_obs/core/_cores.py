"""The one way to use several cores within a process."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item, _Result = TypeVar("_Item"), TypeVar("_Result")

# A container or a scheduler may allow fewer cores than the machine has.
CORES = (
    len(os.sched_getaffinity(0))
    if hasattr(os, "sched_getaffinity")
    else os.cpu_count() or 1
)


def in_threads(
    function: Callable[[_Item], _Result], items: Sequence[_Item], threads: int = CORES
) -> list[_Result]:
    """Apply `function` to each item, in order. Kernels release the GIL, so they gain."""
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
