"""The allowance for a search: how high the best t-statistic gets by luck alone.

Westfall and Young's (1993) max-t. Every row has the same blocks flipped, so rows that
are alike count as little more than one.
"""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from aita_obs.inference._blocks import t_statistic

# Each draw of signs also serves reversed, which doubles the draws at no cost.
_DRAWS = 2_500
_ROWS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Allowance:
    """What was tried before a run was picked. The default is that run alone.

    Attributes
    ----------
    rows, distinct : int
        The runs that were compared, and those of them that differ before costs.
    maxima : array
        The best t-statistic among them in each draw of signs, in rising order.
    elsewhere : int
        Further trials, of which nothing is known.
    """

    rows: int = 1
    distinct: int = 1
    maxima: np.ndarray = field(default_factory=lambda: np.empty(0))
    elsewhere: int = 0

    @property
    def tried(self) -> int:
        return self.rows + self.elsewhere

    def plus(self, trials: int) -> "Allowance":
        return replace(self, elsewhere=self.elsewhere + trials)

    def p_value(self, t: float, p_alone: float) -> float:
        """Return the chance that luck gives any of the tries a result this good."""
        as_high = len(self.maxima) - np.searchsorted(self.maxima, t - 1e-6)
        drawn = (1 + as_high) / (1 + len(self.maxima))
        # Far out in the tail the draws run out, and Bonferroni's bound is the tighter.
        searched = np.clip(drawn, p_alone, self.distinct * p_alone)
        return float(np.minimum(1, searched + self.elsewhere * p_alone))


class Searched(Protocol):
    """A sweep or a comparison, from which a run was picked."""

    @property
    def allowance(self) -> Allowance: ...


class MaxT:
    """Takes a search's rows in batches, keeping one number for each draw and row."""

    def __init__(self, blocks: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._signs = rng.choice(np.array([-1, 1], np.float32), (blocks, _DRAWS))
        self._probe = rng.normal(size=blocks)
        self._highest = np.full((2, _DRAWS), -np.inf, np.float32)
        self._seen: set[float] = set()

    def add(self, sums: np.ndarray) -> np.ndarray:
        """Take gains of shape (n_rows, n_blocks), and return each row's t-statistic."""
        scale = np.linalg.norm(sums, axis=1, keepdims=True)
        shares = sums / np.where(scale > 0, scale, np.inf)
        # Rows that differ only in stake or fee have the same shadow on a random line.
        shadows = (shares @ self._probe).round(10).tolist()
        new = {mark: row for row, mark in enumerate(shadows) if mark not in self._seen}
        self._seen.update(new)
        fresh = shares[list(new.values())].astype(np.float32)
        for first in range(0, len(fresh), _ROWS_AT_ONCE):
            flipped = fresh[first : first + _ROWS_AT_ONCE] @ self._signs
            extremes = np.array([flipped.max(axis=0), -flipped.min(axis=0)])
            np.maximum(self._highest, extremes, out=self._highest)
        return t_statistic(sums)

    def allowance(self, rows: int) -> Allowance:
        """Return the allowance for `rows` runs, of which some were not worth adding."""
        return Allowance(rows, max(1, len(self._seen)), np.sort(self._highest.ravel()))


def beyond_drift(
    gains: np.ndarray, exposure: np.ndarray, market: np.ndarray, bars: np.ndarray
) -> np.ndarray:
    """Take from each row's gains those of holding its average position throughout.

    Parameters
    ----------
    gains, exposure : arrays of shape (n_rows, n_blocks)
        The trades' returns, and the bars they held, negative when short.
    market, bars : arrays of shape (n_blocks,)
        The sum of the market's returns, and their number.
    """
    drift = market.sum() / max(bars.sum(), 1)
    average = exposure.sum(axis=1, keepdims=True) / max(bars.sum(), 1)
    return np.asarray(gains - drift * exposure - average * (market - drift * bars))
