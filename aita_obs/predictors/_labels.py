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
    def _pot(self) -> np.ndarray:
        level = self.tail.level
        return _label(self._returns < -level, np.full(len(self.moves), np.isnan(level)))

    @cached_property
    def _nr(self) -> np.ndarray:
        returns, wait = self._returns, self.rules.K
        after = np.full(len(returns), np.nan)
        after[:-wait] = trailing_sum(returns, wait)[wait:]
        stays_down = after < self.rules.c * np.abs(returns) - NO_MOVE
        unknown = np.isnan(self.level) | np.isnan(after)
        return _label((returns < self.level) & stays_down, unknown)

    @cached_property
    def _mr(self) -> np.ndarray:
        unknown = np.isnan(self.level)
        unknown[:MOMENTUM_BARS] = True
        return _label(
            (self._returns < self.level) & (self.momentum() > NO_MOVE), unknown
        )

    @cached_property
    def _cv(self) -> np.ndarray:
        label = np.full(len(self.moves), np.nan)
        if (pair := self.divergence) is not None:
            ours, common = self._common
            # Between identical listings, a residual is rounding alone.
            beyond = np.abs(pair.residuals) > pair.level + NO_MOVE
            label[ours] = _label(beyond, np.isnan(pair.level))[common]
        return label

    @cached_property
    def _any(self) -> np.ndarray:
        union = np.maximum(np.maximum(self._pot, self._nr), self._mr)
        if self.divergence is not None:
            ours = self._common[0]
            union[ours] = np.maximum(union[ours], self._cv[ours])
        return np.asarray(union)

    @cached_property
    def _common(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.divergence is not None
        return matches(self.moves.time, self.divergence.time)


def no_second_listing() -> InputError:
    return InputError(
        "CV compares two listings of one asset. Give the second with --other FILE "
        "(other= in Python), or choose POT, NR, MR or ANY."
    )


def _label(marked: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    label = marked.astype(np.float64)
    label[unknown] = np.nan
    return label
