"""Inference on blocks of time, inside which trades may depend on each other."""

import math

import numpy as np

_MOST_BLOCKS = 256
_FLIPS = 10_000
_RESAMPLES = 2_000


def block_length(n_bars: int) -> int:
    """Return the bars in a slot: about the square root of all, for up to 256 slots."""
    return max(1, math.isqrt(n_bars), -(-n_bars // _MOST_BLOCKS))


def block_starts(bars: np.ndarray, n_bars: int, shortest: int = 1) -> np.ndarray:
    """Return the bar that starts each block of events, given their sorted `bars`.

    Time is cut into about the square root of `n_bars` slots. A block starts at a
    slot's first event, so none is empty and no trade is split between two.
    """
    length = max(block_length(n_bars), shortest)
    return np.asarray(bars[np.unique(bars // length, return_index=True)[1]])


def even_starts(clock: np.ndarray) -> np.ndarray:
    """Return the time that starts each slot, for runs that must share their blocks."""
    return clock[:: block_length(len(clock))]


def block_sums(
    starts: np.ndarray, bars: np.ndarray, values: np.ndarray | None = None
) -> np.ndarray:
    """Add up `values`, or count `bars`, by block. The first also takes earlier bars."""
    return np.bincount(np.searchsorted(starts[1:], bars, "right"), values, len(starts))


def t_statistic(sums: np.ndarray) -> np.ndarray:
    """Return the total over the last axis, in units of its deviation under sign flips.

    It rises with Student's t, and its denominator does not change with the signs.
    """
    scale = np.linalg.norm(sums, axis=-1)
    return np.asarray(sums.sum(axis=-1) / np.where(scale > 0, scale, np.inf))


def flip_p_value(sums: np.ndarray, seed: int) -> float:
    """Return the chance of a total this high, were each block's sign a coin toss.

    The coins are loaded so that the observed total is typical, and each draw is
    weighted back (importance sampling). That keeps the relative error near 2% however
    far out the tail is, as allowing for a million settings needs.
    """
    scale = float(np.linalg.norm(sums))
    if not scale > 0:
        return 1.0
    sizes, observed = np.abs(sums) / scale, sums.sum() / scale
    if observed < -6:
        # By Hoeffding's bound, a total this low has a chance of under 2e-8.
        return 1.0
    tilt, too_far = 0.0, 1e3
    for _ in range(30):
        middle = (tilt + too_far) / 2
        if sizes @ np.tanh(middle * sizes) < observed:
            tilt = middle
        else:
            too_far = middle
    heads = _tosses((1 + np.tanh(tilt * sizes)) / 2, seed)
    totals = 2 * np.einsum("ij,j->i", heads, sizes) - sizes.sum()
    log_cosh = np.logaddexp(tilt * sizes, -tilt * sizes) - math.log(2)
    weights = np.exp(log_cosh.sum() - tilt * totals[totals >= observed - 1e-12])
    # The observed signs are one outcome, so no true value is below their chance.
    least = 0.5 ** int(np.count_nonzero(sizes))
    return float(np.clip(weights.sum() / _FLIPS, least, 1))


def _tosses(chances: np.ndarray, seed: int) -> np.ndarray:
    """Return 10,000 rows of coins, each True with its chance, to 24 bits."""
    # Comparing raw bits takes half the time of making floats from them.
    bits = np.random.PCG64(seed).random_raw(_FLIPS * len(chances) // 2)
    highest = (np.ceil(chances * 2**24) * 2**8 - 1).astype(np.uint32)
    return np.asarray(bits.view(np.uint32).reshape(_FLIPS, -1) <= highest)


def standard_error(sums: np.ndarray, counts: np.ndarray) -> float:
    """Return the standard error of the mean event, taking blocks as independent."""
    if len(sums) < 2:
        return math.nan
    residuals = sums - counts * sums.sum() / counts.sum()
    variance = residuals @ residuals * len(sums) / (len(sums) - 1)
    return float(np.sqrt(variance) / counts.sum())


def resampled_blocks(blocks: int, seed: int) -> np.ndarray:
    """Return 2,000 rows, each of as many blocks drawn with replacement."""
    return np.random.default_rng(seed).integers(0, blocks, (_RESAMPLES, blocks))


def mean_interval(sums: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
    """Return the low and high ends of a 95% block-bootstrap interval of the mean event.

    Blocks are on the first axis of `sums` and `counts`, and ends on that of the result.
    """
    if len(sums) < 2:
        return np.full((2, *sums.shape[1:]), np.nan)
    drawn = resampled_blocks(len(sums), seed)
    cells = (drawn + len(sums) * np.arange(len(drawn))[:, None]).ravel()
    times_drawn = np.bincount(cells, minlength=cells.size).reshape(drawn.shape)
    with np.errstate(invalid="ignore"):
        means = (times_drawn @ sums) / (times_drawn @ counts.astype(np.float64))
    return np.asarray(np.nanpercentile(means, [2.5, 97.5], axis=0))
