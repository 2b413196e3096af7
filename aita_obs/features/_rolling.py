"""Trailing windows whose result for a bar depends on that window alone.

A running sum carries rounding from every earlier bar, so a live run, which sees only
recent bars, would drift from the backtest. These add each window in a fixed order.
"""

import numpy as np

from aita_obs._jit import kernel


def trailing_sum(values: np.ndarray, window: int) -> np.ndarray:
    """Sum each value with the `window - 1` before it, or as many as there are."""
    total = np.zeros(values.shape)
    # Sums of 1, 2, 4, ... values, laid end to end by the window's binary digits.
    block, width, covered = np.array(values, dtype=np.float64), 1, 0
    while covered < min(window, len(values)):
        if window & width:
            total[covered:] += block[: len(values) - covered]
            covered += width
        block[width:] += block[:-width].copy()
        width *= 2
    return total


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """Average the known values in each trailing window; NaN where there is none."""
    known = ~np.isnan(values)
    if known.all():
        count = np.minimum(np.arange(1.0, len(values) + 1), window)
    else:
        count, values = trailing_sum(known, window), np.where(known, values, 0.0)
    with np.errstate(invalid="ignore"):
        return np.asarray(trailing_sum(values, window) / count)


@kernel()
def price_z_score(returns: np.ndarray, window: int) -> np.ndarray:
    """Return the z-score of each log price among the trailing `window` log prices.

    Prices are rebuilt from returns, so a missing return adds no jump. The deviation
    is the population's, and a flat window gives 0.
    """
    z = np.zeros(returns.size)
    for t in range(returns.size):
        below, total, squares, count = 0.0, 0.0, 0.0, 1
        for earlier in range(t, max(t - window + 1, -1), -1):
            if not np.isnan(returns[earlier]):
                below += returns[earlier]
                total += below
                squares += below * below
                count += 1
        mean = total / count
        variance = squares / count - mean * mean
        if variance > 0:
            z[t] = mean / np.sqrt(variance)
    return z
