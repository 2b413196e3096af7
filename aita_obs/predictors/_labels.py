"""The four anomaly labels of the ETP paper, and their union (equations 4 to 8)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aita_obs.core import InputError, Rule
from aita_obs.features import (
    MOMENTUM_BARS,
    NO_MOVE,
    Divergence,
    Moves,
    ParetoTail,
    earlier_level,
    matches,
    trailing_sum,
)

TARGETS = ("POT", "CV", "NR", "MR", "ANY")
# These targets mark falls, where CV has no direction.
FALLS = ("POT", "NR", "MR")

_RULES = {
    "p": Rule(float, "", positive=True, most=0.5, remedy="For 1% of bars, pass 0.01."),
    "n": Rule(int, "", least=2),
    "K": Rule(int, "", least=1),
    "c": Rule(float, ""),
}


@dataclass(frozen=True, kw_only=True)
class LabelRules:
    """The paper's parameters, under its own letters.

    Attributes
    ----------
    p : float
        The share of bars that count as extreme.
    n : int
        Earlier returns behind each rolling percentile and regression.
    K : int
        Returns that a fall has in which to recover.
    c : float
        The share of a fall that must be regained to count as a recovery.
    """

    p: float = 0.01
    n: int = 1440
    K: int = 10
    c: float = 0.3

    def __post_init__(self) -> None:
        for name, rule in _RULES.items():
            object.__setattr__(self, name, rule.check(name, getattr(self, name)))

    def delay(self, target: str) -> int:
        """Return how many moves after its own a label becomes known."""
        return self.K if target in ("NR", "ANY") else 0


@dataclass(frozen=True)
class Labels:
    """Each move's labels: `labels["NR"]` is 1, 0, or NaN where it is unknown.

    Attributes
    ----------
    training : slice
        The moves that the POT threshold is fitted on.
    divergence : Divergence or None
        From a second listing. Both listings of a pair can share one.
    sign : int
        1 for the paper's falls, -1 for their mirror image.
    """

    moves: Moves
    rules: LabelRules
    training: slice
    divergence: Divergence | None = None
    sign: int = 1

    def __getitem__(self, target: str) -> np.ndarray:
        return np.asarray(getattr(self, f"_{target.lower()}"))

    @cached_property
    def mirrored(self) -> "Labels":
        """The same labels for rallies. CV has no direction, and stays as it is."""
        return replace(self, sign=-self.sign)

    @cached_property
    def tail(self) -> ParetoTail:
        """The fit to the training losses. POT marks losses above its `level`."""
        return ParetoTail.of(-self._returns[self.training], self.rules.p)

    @cached_property
    def level(self) -> np.ndarray:
        """The p quantile of the n returns before each, which NR and MR fall below."""
        return earlier_level(self._returns, self.rules.p, self.rules.n)

    def momentum(self, horizon: int = 1) -> np.ndarray:
        """Sum those of MR's five returns that are known `horizon` moves before each."""
        known = np.zeros(len(self.moves))
        if horizon <= MOMENTUM_BARS:
            sums = trailing_sum(self._returns, MOMENTUM_BARS + 1 - horizon)
            known[horizon:] = sums[:-horizon]
        return known

    @cached_property
    def _returns(self) -> np.ndarray:
        return self.moves.returns if self.sign > 0 else -self.moves.returns

    @cached_property
    def _falls(self) -> np.ndarray:
        # Equal returns differ by rounding, which must not make the lowest an anomaly.
        return np.flatnonzero(self._returns < self.level - NO_MOVE)

    @cached_property
    def _pot(self) -> np.ndarray:
        if np.isnan(self.tail.level):
            return np.full(len(self.moves), np.nan, np.float32)
        return (self._returns < -self.tail.level - NO_MOVE).astype(np.float32)

    @cached_property
    def _nr(self) -> np.ndarray:
        returns, wait = self._returns, self.rules.K
        end = max(len(returns) - wait, 0)
        falls = self._falls[self._falls < end]
        # Every other span runs over a fall's next K returns; the rest are dropped.
        spans = (falls[:, None] + [1, wait + 1]).ravel()
        regained = np.add.reduceat(np.append(returns, 0.0), spans)[::2]
        stays_down = regained < self.rules.c * np.abs(returns[falls]) - NO_MOVE
        return _label(len(returns), falls[stays_down], self.rules.n, end)

    @cached_property
    def _mr(self) -> np.ndarray:
        count, falls = len(self.moves), self._falls[self._falls >= MOMENTUM_BARS]
        before = falls[:, None] - np.arange(1, MOMENTUM_BARS + 1)
        rising = self._returns[before].sum(axis=1) > NO_MOVE
        return _label(count, falls[rising], max(self.rules.n, MOMENTUM_BARS), count)

    @cached_property
    def _cv(self) -> np.ndarray:
        return self._divergences(elsewhere=np.nan)

    @cached_property
    def _any(self) -> np.ndarray:
        union = np.maximum(self._pot, self._nr)
        np.maximum(union, self._mr, out=union)
        return np.asarray(
            np.maximum(union, self._divergences(elsewhere=0.0), out=union)
        )

    def _divergences(self, elsewhere: float) -> np.ndarray:
        """Return CV, with `elsewhere` on the moves that the other listing lacks."""
        if (pair := self.divergence) is None:
            return np.full(len(self.moves), elsewhere, np.float32)
        label = _label(len(pair.time), pair.beyond, 2 * self.rules.n, len(pair.time))
        if np.array_equal(self.moves.time, pair.time):
            return label
        ours, common = matches(self.moves.time, pair.time)
        spread = np.full(len(self.moves), elsewhere, np.float32)
        spread[ours] = label[common]
        return spread


def no_second_listing() -> InputError:
    return InputError(
        "CV compares two listings of one asset. Give the second with --other FILE "
        "(other= in Python), or choose POT, NR, MR or ANY."
    )


def _label(count: int, marked: np.ndarray, first: int, end: int) -> np.ndarray:
    """Return 1 at the positions `marked`, 0 from `first` up to `end`, and else NaN."""
    label = np.zeros(count, np.float32)
    label[:first] = label[end:] = np.nan
    label[marked] = 1
    return label
