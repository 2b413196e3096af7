"""As few of the latest bars as give the same rows and labels as all of them would."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.features import (
    EXTENDED_MEMORY_BARS,
    LONGEST_BARS,
    RESIDUAL_MEMORY_BARS,
    Divergence,
    Features,
    Moves,
)
from aita_obs.market import Bars
from aita_obs.predictors import FeatureTable, LabelRules, Predictor, Ranker


@dataclass(frozen=True)
class RecentRows:
    """The moves of the bars from position `offset`, and their rows of features."""

    offset: int
    moves: Moves
    divergence: Divergence | None
    table: FeatureTable
    horizon: int

    @classmethod
    def of(
        cls,
        bars: Bars,
        first: int,
        source: str | Features,
        settings: Settings,
        predictor: Predictor | None = None,
        other: Bars | None = None,
        labelling: bool = False,
    ) -> "RecentRows":
        """Reach back as far as any row, or also any label, from position `first`."""
        rules = predictor.rules if predictor else LabelRules()
        horizon = predictor.horizon if predictor else 1
        extended = source == "extended"
        needed = horizon + max(
            EXTENDED_MEMORY_BARS if extended else LONGEST_BARS,
            rules.n if labelling or extended else 0,
        )
        common_needed = 2 * rules.n + RESIDUAL_MEMORY_BARS + horizon
        # Breaks and inactive bars do not count, so the reach is found by trial.
        reach = needed + needed // 16
        while True:
            offset = max(0, first - reach)
            moves, pair = Moves.of(bars[offset:], settings), None
            enough = moves.before(first - offset) >= needed
            if other is not None and (labelling or extended):
                ends = [bars.time[offset], bars.time[-1] + 1]
                second = other[slice(*np.searchsorted(other.time, ends))]
                pair = Divergence.of(
                    moves, Moves.of(second, settings), rules.p, rules.n
                )
                enough &= np.searchsorted(pair.time, bars.time[first]) >= common_needed
            if enough or not offset:
                break
            reach *= 2
        table = FeatureTable.of(
            source,
            moves,
            rules,
            horizon=horizon,
            divergence=pair,
            first=max(moves.before(first - offset) - horizon, 0),
        )
        return cls(offset, moves, pair, table, horizon)

    def before(self, position: int) -> int:
        """Count the moves before the bar at `position`."""
        return self.moves.before(position - self.offset)

    def position(self, moves: np.ndarray) -> np.ndarray:
        return np.asarray(self.moves.at[moves] + self.offset)

    def rows(self, first: int, last: int) -> np.ndarray:
        """Return the features of each bar from `first` up to `last`, NaN if none."""
        ready = self.table.ready(self.moves, 0, self.before(first), self.before(last))
        rows = np.full((last - first, len(self.table.names)), np.nan, np.float32)
        rows[self.position(ready) - first] = self.table.take(ready)
        return rows

    def margins(self, ranker: Ranker | None, first: int, last: int) -> np.ndarray:
        """Return what each bar from `first` up to `last` says of the next move.

        It is NaN for a bar without a row, and otherwise 0 if there is no ranker.
        """
        lag = self.horizon - 1
        ready = self.table.ready(self.moves, lag, self.before(first), self.before(last))
        margins = np.full(last - first, np.nan)
        margins[self.position(ready) - first] = (
            ranker.margins(self.table.take(ready - lag)) if ranker else 0.0
        )
        return margins
