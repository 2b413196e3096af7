"""Rolling order statistics: each score against the scores before it.

Each function takes finite `earlier` scores and `scores`, oldest first. A result rests
on the `window` scores before its own, never on that one, and needs at least `least`.
Percentiles run from 0 to 100, and are interpolated linearly.
"""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.features._rolling import trailing_max

NO_LEVEL = -1
_LEAST_BLOCK = 1024
# A score's rank is counted in buckets of 2 to this power places of the sorted order.
_BUCKET_BITS = 6
_NO_QUANTILES = np.empty(0)


def earlier_percentiles(
    earlier: np.ndarray,
    scores: np.ndarray,
    percentiles: np.ndarray,
    window: int,
    least: int,
) -> np.ndarray:
    """Return an array of shape (n_percentiles, n_scores); NaN while there are few."""
    quantiles = percentiles / 100
    levels, _ = _order_statistics(earlier, scores, window, quantiles, quantiles.min())
    levels[:, : _warm_up(earlier, window, least, len(scores))] = np.nan
    return levels


def earlier_level(values: np.ndarray, quantile: float, n: int) -> np.ndarray:
    """Return a quantile of the `n` values before each; NaN until there are so many."""
    # High quantiles are the quicker, because low values need no sorting.
    sign, high = (1, quantile) if quantile >= 0.5 else (-1, 1 - quantile)
    levels = earlier_percentiles(
        values[:0], sign * values, np.array([100 * high]), n, n
    )
    return np.asarray(sign * levels[0])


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
    quantiles = percentiles / 100
    _, ranks = _order_statistics(earlier, scores, window, _NO_QUANTILES, quantiles[0])
    counts = _count_exceeded(scores, ranks, quantiles, len(earlier), window)
    counts[: _warm_up(earlier, window, least, len(scores))] = NO_LEVEL
    return counts


def share_below(
    earlier: np.ndarray, scores: np.ndarray, window: int, least: int
) -> np.ndarray:
    """Return the share of the window that is lower than each score."""
    _, ranks = _order_statistics(earlier, scores, window, _NO_QUANTILES, 0)
    shares = ranks[:, 0] / (len(earlier) + np.arange(len(scores))).clip(1, window)
    shares[: _warm_up(earlier, window, least, len(scores))] = np.nan
    return np.asarray(shares)


def earlier_range(
    earlier: np.ndarray, scores: np.ndarray, window: int, least: int
) -> np.ndarray:
    """Return percentiles 0 and 100, which need no sorting."""
    values = np.concatenate([earlier[-window:], scores])
    first, bounds = len(values) - len(scores), np.empty((2, len(scores)))
    for row, sign in zip(bounds, (-1, 1), strict=True):
        row[:] = np.append(np.nan, sign * trailing_max(sign * values, window))[first:-1]
    bounds[:, : _warm_up(earlier, window, least, len(scores))] = np.nan
    return bounds


def _warm_up(earlier: np.ndarray, window: int, least: int, count: int) -> int:
    """Return how many of `count` scores have too few before them."""
    return count if least > window else max(0, least - len(earlier))


def _order_statistics(
    earlier: np.ndarray,
    scores: np.ndarray,
    window: int,
    quantiles: np.ndarray,
    lowest_quantile: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `_slide`'s levels for the `quantiles` or, if there are none, its ranks.

    A score that is surely not above the window's `lowest_quantile` may get rank zero.
    """
    every = np.concatenate([earlier[-window:], scores])
    levels = np.empty((len(quantiles), len(scores)))
    ranks = np.zeros((0 if len(quantiles) else len(scores), 3))
    first, step = len(every) - len(scores), max(_LEAST_BLOCK, window // 2)
    # Sorting a block at a time keeps the time in proportion to the number of scores.
    for start in range(first, len(every), step):
        end = min(start + step, len(every))
        values = every[max(0, start - window) : end]
        # The values that all the block's windows share put a floor under each one's
        # quantile, and nothing below that floor needs sorting.
        shared, size = every[max(0, end - window) : start], min(end, window)
        floor_rank = len(shared) - (size - int((size - 1) * lowest_quantile)) - 1
        if floor_rank > 0:
            (high,) = (values >= np.partition(shared, floor_rank)[floor_rank]).nonzero()
            order = high[values[high].argsort()]
        else:
            order = values.argsort()
        _slide(
            values, order, window, quantiles, end - start, start - first, levels, ranks
        )
    return levels, ranks


@kernel()
def _slide(
    values: np.ndarray,
    order: np.ndarray,
    window: int,
    quantiles: np.ndarray,
    count: int,
    offset: int,
    levels: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Slide the window up to each of the last `count` values, writing from `offset` on.

    `order` sorts the values, and may leave out the lowest. The window is kept as marks
    on that order, so a step changes two marks and sorts nothing.

    Parameters
    ----------
    levels : float64 array of shape (n_quantiles, n_scores)
        Receives the window's quantiles.
    ranks : float64 array of shape (n_scores, 3), or with no rows
        Receives how many of the window are lower than the value, the highest of those,
        and the lowest of the others.
    """
    first = values.size - count
    place_of, tied_from = np.full(values.size, -1), np.arange(order.size)
    inside = np.zeros(order.size, np.uint8)
    buckets = np.zeros((order.size >> _BUCKET_BITS) + 1, np.int64)
    for place in range(order.size):
        place_of[order[place]] = place
        inside[place] = order[place] < first
        buckets[place >> _BUCKET_BITS] += inside[place]
        if place and values[order[place]] == values[order[place - 1]]:
            tied_from[place] = tied_from[place - 1]
    # Each quantile has a cursor in the order, which moves about one place a step, and a
    # count of the window's values that lie before the cursor.
    cursors = np.zeros(quantiles.size, np.int64)
    passed = np.full(quantiles.size, first - _total(buckets))

    for t in range(first, values.size):
        size, out = min(t, window), offset + t - first
        for q in range(quantiles.size if size else 0):
            exact, cursor, before = (size - 1) * quantiles[q], cursors[q], passed[q]
            while before > int(exact):
                cursor -= 1
                before -= inside[cursor]
            while before < int(exact) or not inside[cursor]:
                before += inside[cursor]
                cursor += 1
            cursors[q], passed[q], level = cursor, before, values[order[cursor]]
            if exact > before:
                above = values[order[_next_inside(inside, cursor + 1, 1)]]
                level += (above - level) * (exact - before)
            levels[q, out] = level

        if len(ranks) and place_of[t] >= 0:
            place = tied_from[place_of[t]]
            bucket = place >> _BUCKET_BITS
            lower = size - _total(buckets[bucket:])
            ranks[out, 0] = lower + _total(inside[bucket << _BUCKET_BITS : place])
            ranks[out, 1] = values[order[_next_inside(inside, place - 1, -1)]]
            ranks[out, 2] = values[order[_next_inside(inside, place, 1)]]

        # The value enters the window and, once that is full, the oldest leaves it.
        for at, change in ((t, 1), (t - window, -1)):
            if at >= 0:
                place = place_of[at]
                for q in range(quantiles.size):
                    passed[q] += change * (place < cursors[q])
                if place >= 0:
                    inside[place] = change > 0
                    buckets[place >> _BUCKET_BITS] += change


@kernel(inline="always")
def _total(counts: np.ndarray) -> int:
    # numba's own sum would have every command import scipy.linalg.
    total = 0
    for at in range(counts.size):
        total += counts[at]
    return total


@kernel(inline="always")
def _next_inside(inside: np.ndarray, place: int, step: int) -> int:
    """Return the first marked place from `place` by `step`, or else the last place."""
    while 0 <= place + step < inside.size and not inside[place]:
        place += step
    return min(max(place, 0), inside.size - 1)


@kernel()
def _count_exceeded(
    scores: np.ndarray, ranks: np.ndarray, quantiles: np.ndarray, seen: int, window: int
) -> np.ndarray:
    """Count the quantiles under each score, from its ranks, by bisection."""
    counts = np.zeros(scores.size, np.int32)
    for t in range(scores.size):
        below, lower, upper = ranks[t, 0], ranks[t, 1], ranks[t, 2]
        exceeded, not_exceeded = 0, quantiles.size if below else 0
        while exceeded < not_exceeded:
            middle = (exceeded + not_exceeded) // 2
            exact = (min(seen + t, window) - 1) * quantiles[middle]
            exceeds = int(exact) < below
            if int(exact) == below - 1:
                # This quantile lies between the score's two neighbours.
                exceeds = scores[t] > lower + (upper - lower) * (exact - int(exact))
            if exceeds:
                exceeded = middle + 1
            else:
                not_exceeded = middle
        counts[t] = exceeded
    return counts
