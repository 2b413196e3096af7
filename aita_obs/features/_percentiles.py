"""Percentiles of the scores before each score.

Each function takes finite `earlier` scores and `scores`, oldest first. A result rests
on the `window` scores before its own, never on that one, and needs at least `least`.
Percentiles run from 0 to 100, and are interpolated linearly.
"""

from collections.abc import Iterator

import numpy as np

from aita_obs._jit import kernel

NO_LEVEL = -1
_LEAST_BLOCK = 4096


def earlier_percentiles(
    earlier: np.ndarray,
    scores: np.ndarray,
    percentiles: np.ndarray,
    window: int,
    least: int,
) -> np.ndarray:
    """Return an array of shape (n_percentiles, n_scores); NaN while there are few."""
    levels, quantiles = np.empty((len(percentiles), len(scores))), percentiles / 100
    for values, order, span in _blocks(earlier, scores, quantiles.min(), window):
        for quantile, row in zip(quantiles, levels, strict=True):
            _follow(values, order, quantile, window, least, row[span])
    return levels


def percentiles_exceeded(
    earlier: np.ndarray,
    scores: np.ndarray,
    percentiles: np.ndarray,
    window: int,
    least: int,
) -> np.ndarray:
    """Count the rising `percentiles` that each score is above, at the cost of one.

    It is `NO_LEVEL` where `earlier_percentiles` has NaN.
    """
    counts, quantiles = np.empty(len(scores), np.int32), percentiles / 100
    for values, order, span in _blocks(earlier, scores, quantiles[0], window):
        _count(values, order, quantiles, window, least, counts[span])
    return counts


def earlier_range(
    earlier: np.ndarray, scores: np.ndarray, window: int, least: int
) -> np.ndarray:
    """Return percentiles 0 and 100, as `earlier_percentiles` would more slowly."""
    values = np.concatenate([earlier[-window:], scores])
    bounds = np.empty((2, len(scores)))
    _bound(values, window, bounds)
    seen = np.minimum(np.arange(len(values) - len(scores), len(values)), window)
    bounds[:, : np.searchsorted(seen, least)] = np.nan
    return bounds


def _blocks(
    earlier: np.ndarray, scores: np.ndarray, quantile: float, window: int
) -> Iterator[tuple[np.ndarray, np.ndarray, slice]]:
    """Yield spans of `scores`, each after its values, which begin a window earlier.

    With them comes the order of those values that may reach the `quantile`.
    """
    every = np.concatenate([earlier[-window:], scores])
    lead, step = len(every) - len(scores), max(_LEAST_BLOCK, window // 2)
    for start in range(lead, len(every), step):
        end = min(start + step, len(every))
        values = every[max(0, start - window) : end]
        # What all the block's windows share puts a floor under each one's quantile.
        shared, most = every[max(0, end - window) : start], min(end, window)
        spare = len(shared) - (most - int((most - 1) * quantile)) - 1
        if spare > 0:
            (high,) = (values >= np.partition(shared, spare)[spare]).nonzero()
            order = high[values[high].argsort()]
        else:
            order = values.argsort()
        yield values, order, slice(start - lead, end - lead)


@kernel()
def _ranks(size: int, order: np.ndarray) -> np.ndarray:
    """Return each value's place in `order`, or -1 for one that is too low for it."""
    rank = np.full(size, -1, np.int32)
    for place in range(order.size):
        rank[order[place]] = place
    return rank


@kernel()
def _follow(
    values: np.ndarray,
    order: np.ndarray,
    quantile: float,
    window: int,
    least: int,
    levels: np.ndarray,
) -> None:
    """Fill `levels` for the last of the `values`."""
    # The quantile is a cursor into the order, which moves about one place a bar and
    # steps over values that are outside the window.
    rank, first = _ranks(values.size, order), values.size - levels.size
    cursor, below, level = 0, first, np.nan
    for place in order:
        below -= place < first
    for t in range(first, values.size):
        oldest, moved = max(0, t - window), True
        if t > first:
            entering, leaving = rank[t - 1], rank[oldest - 1] if oldest else order.size
            below += (entering < cursor) - (leaving < cursor)
            moved = max(entering, leaving) >= cursor
        if moved and t - oldest >= least:
            exact = (t - oldest - 1) * quantile
            wanted = int(exact)
            while below > wanted:
                cursor -= 1
                below -= oldest <= order[cursor] < t
            while below < wanted or not oldest <= order[cursor] < t:
                below += oldest <= order[cursor] < t
                cursor += 1
            level = values[order[cursor]]
            if exact > wanted:
                above = cursor + 1
                while not oldest <= order[above] < t:
                    above += 1
                level += (values[order[above]] - level) * (exact - wanted)
        levels[t - first] = level


@kernel()
def _count(
    values: np.ndarray,
    order: np.ndarray,
    quantiles: np.ndarray,
    window: int,
    least: int,
    counts: np.ndarray,
) -> None:
    """Fill `counts` for the last of the `values`."""
    # The window is marked off in the order, and counted in buckets, so a value's rank
    # is two short sums. Its rank settles every quantile but those interpolated between
    # its two neighbours.
    rank, first = _ranks(values.size, order), values.size - counts.size
    size, shift = order.size, int(np.log2(order.size)) // 2 + 1
    inside, buckets = np.empty(size, np.uint8), np.zeros((size >> shift) + 1, np.int64)
    tied_from = np.empty(size, np.int64)
    for place in range(size):
        tied = place > 0 and values[order[place]] == values[order[place - 1]]
        tied_from[place] = tied_from[place - 1] if tied else place
        inside[place] = order[place] < first
        buckets[place >> shift] += inside[place]
    for t in range(first, values.size):
        seen, passed = min(t, window), 0
        if rank[t] >= 0:
            place = tied_from[rank[t]]
            bucket, below, failed = place >> shift, seen, quantiles.size
            for later in range(bucket, buckets.size):
                below -= buckets[np.uint64(later)]
            if below + buckets[bucket] <= (seen - 1) * quantiles[0] or seen < least:
                failed = 0
            else:
                for near in range(bucket << shift, place):
                    below += inside[np.uint64(near)]
            while passed < failed:
                middle = (passed + failed) // 2
                exact = (seen - 1) * quantiles[middle]
                exceeds = int(exact) < below
                if int(exact) == below - 1 and exact > int(exact):
                    lower, upper = place - 1, place
                    while not inside[lower]:
                        lower -= 1
                    while not inside[upper]:
                        upper += 1
                    level = values[order[lower]]
                    level += (values[order[upper]] - level) * (exact - int(exact))
                    exceeds = values[t] > level
                passed, failed = (middle + 1, failed) if exceeds else (passed, middle)
            inside[rank[t]] = 1
            buckets[rank[t] >> shift] += 1
        if t >= window and rank[t - window] >= 0:
            inside[rank[t - window]] = 0
            buckets[rank[t - window] >> shift] -= 1
        counts[t - first] = passed if seen >= least else NO_LEVEL


@kernel()
def _bound(values: np.ndarray, window: int, bounds: np.ndarray) -> None:
    """Fill `bounds` for the last of the `values`."""
    # A window is the end of what came before `start`, and the beginning of the rest.
    first = values.size - bounds.shape[1]
    for start in range(first, values.size, window):
        end, oldest = min(start + window, values.size), max(0, start - window)
        low, high = np.inf, -np.inf
        seen = start
        for t in range(end - 1, start - 1, -1):
            while seen > max(oldest, t - window):
                seen -= 1
                low, high = min(low, values[seen]), max(high, values[seen])
            bounds[0, t - first], bounds[1, t - first] = low, high
        low, high = np.inf, -np.inf
        for t in range(start, end):
            bounds[0, t - first] = min(bounds[0, t - first], low)
            bounds[1, t - first] = max(bounds[1, t - first], high)
            low, high = min(low, values[t]), max(high, values[t])
