"""A score with nothing to fit: how sudden and strong one side's trading is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aita_obs.core import Progress, Settings
from aita_obs.features import BUYING, SELLING, TRADE_FLOW_FEATURES, TradeFlow
from aita_obs.market import Bars
from aita_obs.signals._model import Model
from aita_obs.signals._scorer import FoldScores, ScoreHistory, Scorer

# Where takers' orders are known, the score looks first for a crowd that buys. One
# holder who sells through the book is far commoner, so selling must be twice as big.
_SELLING_HANDICAP = math.log(2)
# Bounds the working memory of a long market.
_BARS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Bursts(Model):
    """The mean of one side's trade-flow features, for the side where it is higher."""

    @property
    def name(self) -> str:
        return "bursts"

    def spell(self, params: dict[str, Any]) -> str:
        return self.name

    def scorer(self, bars: Bars, settings: Settings) -> "FlowScorer":
        used = TradeFlow.of(bars).names
        return FlowScorer(lambda rows, _: burst_scores(rows), used)


def burst_scores(rows: np.ndarray) -> np.ndarray:
    """Score rows of `TRADE_FLOW_FEATURES`; NaN where none of them is known."""
    buying, selling = side_bursts(rows)
    has_orders = ~np.isnan(rows[:, TRADE_FLOW_FEATURES.index("buy_order_burst")])
    return np.asarray(np.fmax(buying, selling - _SELLING_HANDICAP * has_orders))


def side_bursts(rows: np.ndarray) -> list[np.ndarray]:
    """Return the mean of the known buying features, and that of the selling ones."""
    means = []
    for side in (BUYING, SELLING):
        total, count = np.zeros(len(rows)), np.zeros(len(rows))
        for name in (*side, "trade_burst"):
            values = rows[:, TRADE_FLOW_FEATURES.index(name)]
            known = ~np.isnan(values)
            total += np.where(known, values, 0)
            count += known
        means.append(total / np.where(count, count, np.nan))
    return means


class FlowScorer(Scorer):
    """Scores each bar once, by a fixed formula of its trade flow.

    `formula` takes rows of `TRADE_FLOW_FEATURES`, and the bars that they describe.
    """

    def __init__(
        self,
        formula: Callable[[np.ndarray, Bars], np.ndarray],
        features: tuple[str, ...],
        native: float = math.nan,
    ) -> None:
        self._formula = formula
        self._used, self._native = features, native
        self._flow, self._scores = TradeFlow(), ScoreHistory()

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        for done in range(len(self._scores), len(bars), _BARS_AT_ONCE):
            last = min(done + _BARS_AT_ONCE, len(bars))
            rows = self._flow.rows(bars, done, last)
            self._scores.extend(self._formula(rows, bars[done:last]))
        facts = {"native": self._native, "features": self._used}
        return [self._scores.fold(first, len(bars), **facts)]
