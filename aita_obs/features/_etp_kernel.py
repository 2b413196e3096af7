"""The loops behind the ETP paper's 34 features (equations 9, 10 and 22 to 31).

Each takes short float64 arrays, which stay in the processor's cache, and most write one
float32 feature to `out`. None calls another: numba would compile the callee again
inside every caller.
"""

import numpy as np

from aita_obs._jit import kernel

RUNGS = (5, 10, 15, 30, 60, 120)
# Each rung is the one before it, joined to this earlier one.
_OLDER = (0, 0, 0, 2, 3, 4)


@kernel()
def climb(values: np.ndarray, ladder: np.ndarray, peaks: bool) -> None:
    """Fill each row of `ladder` with trailing sums, or maxima, as long as its rung.

    Each window is added up in a fixed order, so the result is the same to the last bit
    whichever earlier values come with it. A window that is not full is left unwritten.
    """
    a, b, c, d, e = values[4:], values[3:], values[2:], values[1:], values
    five = ladder[0, 4:]
    for t in range(a.size):
        if peaks:
            five[t] = max(a[t], b[t], c[t], d[t], e[t])
        else:
            five[t] = a[t] + b[t] + c[t] + d[t] + e[t]
    for rung in range(1, len(ladder)):
        first, older = RUNGS[rung] - 1, _OLDER[rung]
        joined, recent = ladder[rung, first : values.size], ladder[rung - 1, first:]
        earlier = ladder[older, RUNGS[older] - 1 :]
        for t in range(joined.size):
            joined[t] = max(recent[t], earlier[t]) if peaks else recent[t] + earlier[t]


@kernel()
def moments(
    sums: np.ndarray,
    squares: np.ndarray,
    counts: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
) -> None:
    for t in range(mean.size):
        share = 1 / counts[t]
        average, mean_square = sums[t] * share, squares[t] * share
        variance = mean_square - average * average
        mean[t] = average
        # Equal returns leave only the rounding of that subtraction.
        deviation[t] = np.sqrt(variance if variance > 1e-10 * mean_square else 0.0)


@kernel()
def skew(
    mean: np.ndarray,
    deviation: np.ndarray,
    cubes: np.ndarray,
    counts: np.ndarray,
    out: np.ndarray,
) -> None:
    for t in range(out.size):
        m, d = mean[t], deviation[t]
        third = (cubes[t] / counts[t] - m * (3 * d * d + m * m)) / (d * d * d)
        out[t] = third if d > 0 else 0.0


@kernel()
def ratio(
    above: np.ndarray,
    below: np.ndarray,
    scale: float,
    shift: float,
    flat: float,
    out: np.ndarray,
) -> None:
    """Write `scale * above / below + shift`, or `flat` where `below` is zero."""
    for t in range(out.size):
        value = scale * above[t] / below[t] + shift
        out[t] = flat if below[t] == 0 else value


@kernel()
def true_range(
    high: np.ndarray, low: np.ndarray, before: np.ndarray, ranges: np.ndarray
) -> None:
    for t in range(ranges.size):
        ranges[t] = high[t] - low[t] + max(before[t] - high[t], low[t] - before[t], 0.0)


@kernel()
def relative(
    values: np.ndarray, sums: np.ndarray, counts: np.ndarray, shares: np.ndarray
) -> None:
    for t in range(shares.size):
        # After sixty bars of zero, a spread counts as at its usual level.
        usual = sums[t] / counts[t]
        share = values[t] / usual
        shares[t] = 1 + 0 * values[t] if usual == 0 else share


@kernel()
def last_and_mean(values: np.ndarray, last: np.ndarray, mean: np.ndarray) -> None:
    """Write each value from the fifth, and the mean of the known among those five."""
    a, b, c, d, e = values[4:], values[3:], values[2:], values[1:], values
    for t in range(mean.size):
        total, known = 0.0, 0.0
        for each in (a[t], b[t], c[t], d[t], e[t]):
            total += 0.0 if np.isnan(each) else each
            known += 0.0 if np.isnan(each) else 1.0
        last[t], mean[t] = a[t], total / known
