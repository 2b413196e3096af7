"""Every percentile's flags at once, at about the cost of one."""

from collections.abc import Sequence

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Settings
from aita_obs.signals import Stretch, join_scores, threshold_levels

NO_LEVEL = -1
_LEAST_BLOCK = 4096


def grade(
    stretches: Sequence[Stretch],
    first: int,
    last: int,
    percentiles: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Count, for each bar, how many of the rising `percentiles` would flag it.

    A bar without a score or a threshold has `NO_LEVEL`.
    """
    scores = join_scores(stretches, first, last)
    if settings.threshold != "percentile":
        (level,) = threshold_levels(stretches, first, last, [*percentiles], settings)
        return np.where(np.isnan(level), NO_LEVEL, scores > level).astype(np.int32)
    grades = np.full(last - first, NO_LEVEL, np.int32)
    for stretch in stretches:
        scored = np.flatnonzero(~np.isnan(stretch.scores))
        known, bars = stretch.scores[scored], stretch.first - first + scored
        if settings.causal:
            grades[bars] = _among_earlier(stretch.earlier, known, percentiles, settings)
        elif len(known):
            grades[bars] = np.searchsorted(np.percentile(known, percentiles), known)
    return grades


def _among_earlier(
    earlier: np.ndarray, scores: np.ndarray, percentiles: np.ndarray, settings: Settings
) -> np.ndarray:
    window, least = settings.threshold_scores, settings.min_scores
    values = np.concatenate([earlier[-window:], scores])
    lead, step = len(values) - len(scores), max(_LEAST_BLOCK, 4 * window)
    grades = np.empty(len(scores), np.int32)
    for start in range(lead, len(values), step):
        oldest = max(0, start - window)
        block = values[oldest : start + step]
        found = grades[start - lead : start - lead + step]
        _slide(block, np.argsort(block), percentiles / 100, window, least, found)
    return grades


@kernel()
def _slide(
    values: np.ndarray,
    order: np.ndarray,
    quantiles: np.ndarray,
    window: int,
    least: int,
    grades: np.ndarray,
) -> None:
    """Grade the last `grades.size` values, each among the `window` before it."""
    # The window is marked off in sorted order, and counted in buckets, so a value's
    # rank is two short sums. Its rank settles every quantile but those interpolated
    # between its two neighbours.
    size, first = values.size, values.size - grades.size
    rank, tied_from = np.empty(size, np.int64), np.empty(size, np.int64)
    for place in range(size):
        rank[order[place]] = place
        tied = place > 0 and values[order[place]] == values[order[place - 1]]
        tied_from[place] = tied_from[place - 1] if tied else place
    shift = int(np.log2(size)) // 2 + 1
    inside, buckets = np.zeros(size, np.uint8), np.zeros((size >> shift) + 1, np.int64)
    for t in range(size):
        count = min(t, window)
        if t >= first and count < least:
            grades[t - first] = NO_LEVEL
        elif t >= first:
            place = tied_from[rank[t]]
            bucket = place >> shift
            below = count
            for later in range(bucket, buckets.size):
                below -= buckets[np.uint64(later)]
            # Most bars are too low for the lowest quantile, and stop here.
            if below + buckets[bucket] <= (count - 1) * quantiles[0]:
                grades[t - first] = 0
            else:
                for near in range(bucket << shift, place):
                    below += inside[np.uint64(near)]
                passed, failed = 0, quantiles.size
                while passed < failed:
                    middle = (passed + failed) // 2
                    exact = (count - 1) * quantiles[middle]
                    flagged = int(exact) < below
                    if int(exact) == below - 1 and exact > int(exact):
                        lower, upper = place - 1, place
                        while not inside[lower]:
                            lower -= 1
                        while not inside[upper]:
                            upper += 1
                        level = values[order[lower]]
                        level += (values[order[upper]] - level) * (exact - int(exact))
                        flagged = values[t] > level
                    passed, failed = (
                        (middle + 1, failed) if flagged else (passed, middle)
                    )
                grades[t - first] = passed
        inside[rank[t]] = 1
        buckets[rank[t] >> shift] += 1
        if t >= window:
            inside[rank[t - window]] = 0
            buckets[rank[t - window] >> shift] -= 1
