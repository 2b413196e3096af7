"""Merging two streams of events. It stands apart so that bars load without numba."""

from typing import Any

import numpy as np

from aita_obs._jit import kernel


@kernel(_nrt=False)
def merge(first: Any, second: Any, both: Any, trade: int) -> None:
    """Write two ordered `Events` into `both`. At one stamp, the kind `trade` leads."""
    i = j = 0
    for row in range(len(both.time)):
        if j == len(second.time) or (
            i < len(first.time) and not _comes_before(second, j, first, i, trade)
        ):
            _copy(first, i, both, row)
            i += 1
        else:
            _copy(second, j, both, row)
            j += 1


@kernel(inline="always")
def _comes_before(these: Any, i: int, those: Any, j: int, trade: int) -> bool:
    mine, theirs = these.time[np.uint64(i)], those.time[np.uint64(j)]
    if mine != theirs:
        return bool(mine < theirs)
    return bool(these.kind[i] == trade and those.kind[j] != trade)


@kernel(inline="always")
def _copy(source: Any, row: int, target: Any, to_row: int) -> None:
    i, to = np.uint64(row), np.uint64(to_row)
    target.time[to], target.kind[to] = source.time[i], source.kind[i]
    target.side[to], target.price[to] = source.side[i], source.price[i]
    target.size[to] = source.size[i]
