"""The rolling percentiles that the ETP labels compare with."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.features._percentiles import earlier_percentiles

# Up to this rank from either end, a short list of the window's extremes is several
# times quicker than sorting every value, as `earlier_percentiles` does.
_EXTREME_RANK = 64


def earlier_level(values: np.ndarray, quantile: float, n: int) -> np.ndarray:
    """Return a quantile of the `n` values before each; NaN until there are so many."""
    if len(values) <= n:
        return np.full(len(values), np.nan)
    if quantile * n <= _EXTREME_RANK:
        return _extreme_level(values, 1.0, (n - 1) * quantile, n)
    if (1 - quantile) * n <= _EXTREME_RANK:
        return _extreme_level(values, -1.0, (n - 1) - (n - 1) * quantile, n)
    percentile = np.array([100 * quantile])
    return np.asarray(earlier_percentiles(values[:0], values, percentile, n, n)[0])


@kernel()
def _extreme_level(values: np.ndarray, sign: float, rank: float, n: int) -> np.ndarray:
    # `lowest` holds the window's `size` lowest values, in order. Most bars leave it as
    # it is, and the window is searched again only when too few of them remain.
    below = min(int(rank), n - 2)
    lowest, size = np.empty(min(below + 32, n)), 0
    levels = np.empty(values.size)
    levels[:n] = np.nan
    t = n
    while t < values.size:
        if size < below + 2:
            size = 0
            for earlier in range(t - n, t):
                value = sign * values[earlier]
                if size < lowest.size or value < lowest[size - 1]:
                    size = _insert(lowest, size, value)
        step = lowest[below + 1] - lowest[below]
        level = sign * (lowest[below] + step * (rank - below))
        bound = lowest[size - 1]
        while True:
            levels[t] = level
            leaving, entering = sign * values[t - n], sign * values[t]
            t += 1
            if leaving <= bound or entering <= bound or t == values.size:
                break
        if leaving <= lowest[size - 1]:
            size -= 1
            for place in range(size):
                lowest[place] = lowest[place + (lowest[place] >= leaving)]
        if entering <= lowest[size - 1]:
            size = _insert(lowest, size, entering)
    return levels


@kernel(inline="always")
def _insert(lowest: np.ndarray, size: int, value: float) -> int:
    """Put `value` in its place, dropping the highest if full; return the size."""
    place = min(size, lowest.size - 1)
    while place and lowest[place - 1] > value:
        lowest[place] = lowest[place - 1]
        place -= 1
    lowest[place] = value
    return min(size + 1, lowest.size)
