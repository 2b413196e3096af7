"""The fit behind a forecast, and what can be asked of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from aita_obs.core import TooLittleData
from aita_obs.features import NO_MOVE, Moves
from aita_obs.inference import Foresight, find_foresight, stated_spread
from aita_obs.predictors import Examples, FeatureTable, Fit, Predictor, Ranker, auc

# An AUC's noise comes from its few anomalies, so more ordinary bars add only time.
_ORDINARY_BARS_PERMUTED = 4000


@dataclass(frozen=True, eq=False)
class SplitFit:
    """A fit on `training`, to be judged on the later moves of `test`."""

    training: Examples
    test: Examples
    fit: Fit

    @classmethod
    def of(cls, training: Examples, test: Examples) -> "SplitFit":
        if not training.enough:
            raise training.shortage()
        labelled = int(np.isfinite(test.labelled).sum())
        if test.anomalies in (0, labelled):
            raise TooLittleData(
                f"Too few anomalies to score {test.predictor.name}: the last 20% of "
                f"bars hold {test.anomalies:,} among {labelled:,} labelled bars, and "
                "an AUC needs both kinds. Give more bars, raise p, or choose another "
                "target."
            )
        return cls(training, test, Fit.of(training, Ranker.of(training)))

    @property
    def predictor(self) -> Predictor:
        return self.test.predictor

    @property
    def moves(self) -> Moves:
        return self.test.labels.moves

    @cached_property
    def probabilities(self) -> pd.Series:
        """For each test bar, as the fit gives them."""
        index = self.moves.bars.index[self.moves.at[self.test.predicted]]
        chances = self.fit.probabilities(self.test.rows())
        return pd.Series(chances, index, name=self.predictor.name)

    @cached_property
    def foresight(self) -> Foresight | None:
        """How a feature of the user's own seems to know the bar that is predicted."""
        table, bars = self.test.table, self.moves.bars
        if table.kind != "supplied":
            return None
        columns = np.full((len(table.names), len(bars)), np.nan)
        columns[:, self.moves.at[table.first :]] = table.rows.T
        names = (f"the feature {name}" for name in table.names)
        return find_foresight(
            bars,
            dict(zip(names, columns, strict=True)),
            signals=np.zeros(len(bars)),
            delay_bars=self.predictor.horizon - 1,
            longest_hold=1,
            spread=lambda: stated_spread(bars),
        )

    def earlier_probabilities(self, count: int, before: pd.Timestamp) -> np.ndarray:
        """Return those of the last training bars, or none unless all are `before`."""
        table, horizon = self.test.table, self.predictor.horizon
        last = self.test.labels.training.stop
        earlier = table.ready(self.moves, horizon, 0, last)[-count:]
        if self.moves.time[earlier[-1]] >= before.value:
            return np.empty(0)
        return self.fit.probabilities(table.take(earlier - horizon))

    def baselines(self) -> pd.DataFrame:
        """Return each test bar's volatility, mirrored label and MR condition."""
        labels, tested = self.test.labels, self.test.predicted
        target = self.predictor.target
        known = tested - self.predictor.horizon
        paper = FeatureTable.of("paper", self.moves, labels.rules, first=known[0])
        baselines = pd.DataFrame(
            np.nan, self.probabilities.index, ["volatility", "mirrored", "condition"]
        )
        baselines["volatility"] = paper.take(known)[:, paper.names.index("roll_std_30")]
        if target != "CV":
            baselines["mirrored"] = labels.mirrored[target][tested]
        if target == "MR":
            momentum = labels.momentum(self.predictor.horizon)[tested]
            baselines["condition"] = 1.0 * (momentum > NO_MOVE)
        return baselines

    def importance(self, repeats: int) -> dict[str, float]:
        """Return the mean AUC lost when each feature in use is shuffled."""
        random = np.random.default_rng(self.predictor.seed)
        every, labels = self.test.rows(), self.test.labelled
        ordinary = random.permutation(np.flatnonzero(labels == 0))
        chosen = np.append(
            np.flatnonzero(labels == 1), ordinary[:_ORDINARY_BARS_PERMUTED]
        )
        rows, outcomes = every[chosen], labels[chosen] == 1

        def area(column: int) -> float:
            shuffled = rows.copy()
            shuffled[:, column] = random.choice(every[:, column], len(rows), False)
            return auc(outcomes, self.fit.probabilities(shuffled))

        whole = auc(outcomes, self.fit.probabilities(rows))
        names = self.test.table.names
        return {
            name: sum(whole - area(names.index(name)) for _ in range(repeats)) / repeats
            for name in self.fit.ranker.features
        }
