"""How far a second listing strays from the first (ETP paper, equations 5 and 6)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aita_obs.features._etp_moves import NO_MOVE, Moves
from aita_obs.features._percentiles import earlier_level
from aita_obs.features._rolling import trailing_sum

# So many returns at a time keep the sums in the processor's cache.
_CHUNK = 32_768


@dataclass(frozen=True)
class Divergence:
    """A rolling regression of the second listing's returns on the first's.

    Each array has a value for each bar on which both listings traded, and which
    follows another such bar with no break between.

    Attributes
    ----------
    time : int64 array
    beta : array
        The slope, without intercept, over the `n` returns before. NaN for the first n.
    residuals : array
        What that slope leaves unexplained of the second listing's return.
    level : array
        The 1 - p quantile of the `n` absolute residuals before. NaN for the first 2n.
    """

    time: np.ndarray
    beta: np.ndarray
    residuals: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, first: Moves, second: Moves, p: float, n: int) -> "Divergence":
        time, x, y = common_returns(first, second)
        beta, level = np.full((2, len(time)), np.nan)
        step = max(_CHUNK, 4 * n)
        for start in range(n, len(time), step):
            end = min(start + step, len(time))
            ours, theirs = x[start - n : end - 1], y[start - n : end - 1]
            across, square = (
                trailing_sum(ours * z, n)[n - 1 :] for z in (theirs, ours)
            )
            # A first listing that has not moved explains nothing.
            beta[start:end] = across / np.where(square > 0, square, 1.0)
        residuals = y - beta * x
        level[n:] = earlier_level(np.abs(residuals[n:]), 1 - p, n)
        return cls(time, beta, residuals, level)

    @cached_property
    def beyond(self) -> np.ndarray:
        """The positions of the CV anomalies."""
        # Between identical listings, a residual is rounding alone.
        return np.flatnonzero(np.abs(self.residuals) - NO_MOVE > self.level)


def common_returns(
    first: Moves, second: Moves
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return times, and both listings' returns between consecutive common bars."""
    alike = np.array_equal(first.bars.time, second.bars.time)
    if not (alike and np.array_equal(first.active, second.active)):
        first, second = _where_both_trade(first, second)
    if np.array_equal(first.time, second.time):
        return first.time, first.returns, second.returns
    ours, theirs = matches(first.time, second.time)
    return first.time[ours], first.returns[ours], second.returns[theirs]


def matches(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions, in each of two sorted arrays, of the times they share."""
    if np.array_equal(ours, theirs):
        every = np.arange(len(ours))
        return every, every
    place = np.searchsorted(theirs, ours)
    found = np.flatnonzero(np.append(theirs, np.iinfo(np.int64).max)[place] == ours)
    return found, place[found]


def _where_both_trade(first: Moves, second: Moves) -> tuple[Moves, Moves]:
    ours, theirs = matches(
        first.bars.time[first.active], second.bars.time[second.active]
    )
    return (
        Moves.of(first.bars, first.settings, first.active[ours]),
        Moves.of(second.bars, second.settings, second.active[theirs]),
    )
