"""The side that a flag on each bar would take."""

import numpy as np

from aita_obs.core import Settings
from aita_obs.features import NO_MOVE, trailing_sum
from aita_obs.market import Bars


def sides(
    bars: Bars, first: int, settings: Settings, scores: np.ndarray | None = None
) -> np.ndarray:
    """Return -1, 0 or +1 for each bar from position `first`, known at its close.

    Only `direction="sign"` needs those bars' `scores`.
    """
    if settings.direction == "sign":
        assert scores is not None
        return np.asarray((scores > 0).astype(np.int8) - (scores < 0))
    if settings.protocol == "paper-printed" or settings.direction in ("long", "short"):
        side = 1 if settings.direction == "long" else -1
        return np.full(len(bars) - first, side, dtype=np.int8)
    moves = momentum(bars, first, settings.momentum_bars)
    trend = (moves > NO_MOVE).astype(np.int8) - (moves < -NO_MOVE)
    return trend if settings.direction == "momentum" else -trend


def momentum(bars: Bars, first: int, window: int) -> np.ndarray:
    """Sum the last `window` known returns at each bar from position `first`.

    NaN until there are so many, and on a bar whose own return is missing.
    """
    oldest = max(0, first - window)
    # Each break hides one return, so reach further back until enough are known.
    while oldest and (short := window - (~bars.after_break[oldest:first]).sum()) > 0:
        oldest = max(0, oldest - short)
    returns = (bars[oldest:] if oldest else bars).returns
    known = np.flatnonzero(~np.isnan(returns))
    moves = np.full(len(returns), np.nan)
    moves[known[window - 1 :]] = trailing_sum(returns[known], window)[window - 1 :]
    return moves[first - oldest :]
