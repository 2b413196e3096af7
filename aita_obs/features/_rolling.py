"""Trailing windows whose result for a bar depends on that window alone.

A running sum carries rounding from every earlier bar, so a live run, which sees only
recent bars, would drift from the backtest. These add each window in a fixed order.
"""

import numpy as np

from aita_obs._jit import kernel

# So many bars stay in the fastest cache while their windows are summed.
_BARS_AT_ONCE = 512


def trailing_sum(values: np.ndarray, window: int) -> np.ndarray:
    """Sum each value with the `window - 1` before it, or as many as there are."""
    if values.ndim > 1:
        return np.apply_along_axis(trailing_sum, 0, values, window)
    total = np.zeros(len(values))
    _add_windows(np.array(values, np.float64), np.empty(len(values)), window, total)
    return total


@kernel()
def _add_windows(
    block: np.ndarray, wider: np.ndarray, window: int, total: np.ndarray
) -> None:
    # Sums of 1, 2, 4, ... values, laid end to end by the window's binary digits.
    width, covered = 1, 0
    while covered < min(window, len(total)):
        if window & width:
            for at in range(len(total) - covered):
                total[np.uint64(at + covered)] += block[at]
            covered += width
        if covered == window:
            return
        for at in range(min(width, len(total))):
            wider[at] = block[at]
        for at in range(len(total) - width):
            later = np.uint64(at + width)
            wider[later] = block[later] + block[at]
        block, wider, width = wider, block, 2 * width


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """Average the known values in each trailing window; NaN where there is none."""
    missing = np.isnan(values)
    # Only windows that reach the start, or a missing value, hold fewer than `window`.
    reach = window
    counts = np.arange(1.0, min(window, len(values)) + 1)
    if missing.any():
        reach += missing.nonzero()[0][-1]
        counts = trailing_sum(~missing[:reach], window)
        counts[counts == 0] = np.nan
        values = np.where(missing, 0.0, values)
    means = trailing_sum(values, window)
    means[:reach] /= counts
    means[reach:] /= window
    return means


def trailing_max(values: np.ndarray, window: int) -> np.ndarray:
    """Return the highest of each value and the `window - 1` before it."""
    highest, width = values.copy(), 1
    while width < window:
        # Two windows that overlap or touch make up one of up to twice the width.
        step = min(width, window - width)
        highest[step:] = np.maximum(highest[step:], highest[:-step])
        width += step
    return highest


def price_z_score(returns: np.ndarray, window: int) -> np.ndarray:
    """Return the z-score of each log price among the trailing `window` log prices.

    Prices are rebuilt from returns, so a missing return adds no jump. The deviation
    is the population's, and a flat window gives 0.
    """
    # With missing returns in front, every window is of full length.
    moves = np.concatenate([np.full(window, np.nan), returns])
    missing = np.isnan(moves)
    moves[missing] = 0
    z = np.empty(len(returns))
    _z_scores(moves, np.logical_not(missing).astype(np.float64), window, z)
    return z


@kernel()
def _z_scores(moves: np.ndarray, known: np.ndarray, window: int, z: np.ndarray) -> None:
    below, total = np.empty(_BARS_AT_ONCE), np.empty(_BARS_AT_ONCE)
    squares, count = np.empty(_BARS_AT_ONCE), np.empty(_BARS_AT_ONCE)
    for first in range(0, len(z), _BARS_AT_ONCE):
        part = z[first : first + _BARS_AT_ONCE]
        for at in range(len(part)):
            below[at], total[at], squares[at], count[at] = 0, 0, 0, 1
        # The bars are the inner loop, so that it vectorises.
        for start in range(first + window, first + 1, -1):
            move, weight = moves[start:], known[start:]
            for at in range(len(part)):
                gap, counted = below[at] + move[at], weight[at]
                below[at] = gap
                total[at] += gap * counted
                squares[at] += gap * gap * counted
                count[at] += counted
        for at in range(len(part)):
            mean = total[at] / count[at]
            variance = squares[at] / count[at] - mean * mean
            part[at] = mean / np.sqrt(variance) if variance > 0 else 0.0
