"""Percentiles of the scores before each score."""

import numpy as np

from aita_obs._jit import kernel

_BLOCK = 4096


def earlier_percentiles(
    earlier: np.ndarray,
    scores: np.ndarray,
    percentiles: np.ndarray,
    window: int,
    least: int,
) -> np.ndarray:
    """Return percentiles of the `window` scores before each score, never its own.

    Parameters
    ----------
    earlier, scores : finite arrays, oldest first
    percentiles : array of shape (n_percentiles,)
        From 0 (the minimum) to 100 (the maximum), interpolated linearly.
    window, least : int
        The most and the fewest scores behind a result.

    Returns
    -------
    array of shape (n_percentiles, n_scores)
        NaN until there are `least` earlier scores.
    """
    values = np.concatenate([earlier[-window:], scores])
    lead = len(values) - len(scores)
    levels = np.empty((len(percentiles), len(scores)))
    step = max(_BLOCK, window // 2)
    for start in range(lead, len(values), step):
        oldest = max(0, start - window)
        block = values[oldest : start + step]
        levels[:, start - lead : start - lead + step] = _slide(
            block, np.argsort(block), start - oldest, percentiles / 100, window, least
        )
    return levels


@kernel()
def _slide(
    values: np.ndarray,
    order: np.ndarray,
    first: int,
    quantiles: np.ndarray,
    window: int,
    least: int,
) -> np.ndarray:
    # The block is sorted once. Each quantile is then a cursor into that order, which
    # moves about one place a bar and steps over values that are outside the window.
    levels = np.empty((quantiles.size, values.size - first))
    rank = np.empty(values.size, np.int64)
    for place in range(values.size):
        rank[order[place]] = place
    for q in range(quantiles.size):
        cursor, below = 0, 0
        for t in range(first, values.size):
            oldest = max(0, t - window)
            if t > first:
                below += rank[t - 1] < cursor
                below -= oldest > 0 and rank[oldest - 1] < cursor
            if t - oldest < least:
                levels[q, t - first] = np.nan
                continue
            exact = (t - oldest - 1) * quantiles[q]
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
            levels[q, t - first] = level
    return levels
