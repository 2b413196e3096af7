"""The rows and labels that a fit learns from, or is tested on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aita_obs.core import TooLittleData
from aita_obs.predictors._features import FeatureTable
from aita_obs.predictors._labels import Labels
from aita_obs.predictors._predictor import Predictor

LEAST_ANOMALIES = 5


@dataclass(frozen=True)
class Examples:
    """The moves `predicted`, in order, each with a row `horizon` moves before it."""

    predictor: Predictor
    table: FeatureTable
    labels: Labels
    predicted: np.ndarray

    @classmethod
    def of(
        cls, predictor: Predictor, table: FeatureTable, labels: Labels, known_by: int
    ) -> "Examples":
        """Take the training moves of `labels` whose label is known by that move."""
        last = known_by + 1 - predictor.rules.delay(predictor.target)
        ready = table.ready(
            labels.moves, predictor.horizon, labels.training.start, last
        )
        labelled = ~np.isnan(labels[predictor.target][ready])
        return cls(predictor, table, labels, ready[labelled])

    def __len__(self) -> int:
        return len(self.predicted)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Examples":
        return replace(self, predicted=self.predicted[chosen])

    def at_most(self, count: int) -> "Examples":
        """Return a seeded sample, in order."""
        if len(self) <= count:
            return self
        random = np.random.default_rng(self.predictor.seed or 0)
        return self[np.sort(random.choice(len(self), count, replace=False))]

    def rows(self) -> np.ndarray:
        return self.table.take(self.predicted - self.predictor.horizon)

    @property
    def labelled(self) -> np.ndarray:
        """1, 0, or NaN for a test move whose label is unknown."""
        return np.asarray(self.labels[self.predictor.target][self.predicted], float)

    @cached_property
    def outcomes(self) -> np.ndarray:
        return np.asarray(self.labelled == 1)

    @property
    def anomalies(self) -> int:
        return int(self.outcomes.sum())

    @property
    def rate(self) -> float:
        """The anomalies' share; NaN without any example."""
        return self.anomalies / len(self) if len(self) else np.nan

    @property
    def enough(self) -> bool:
        """Whether a classifier can learn from them."""
        return min(self.anomalies, len(self) - self.anomalies) >= LEAST_ANOMALIES

    def shortage(self) -> TooLittleData:
        """Say why they are not enough."""
        predictor = self.predictor
        if len(self):
            return TooLittleData(
                f"Too few anomalies to fit {predictor.name}: {self.anomalies:,} among "
                f"{len(self):,} labelled training bars, where it needs "
                f"{LEAST_ANOMALIES} of each class. Give more bars, raise p, or lower n."
            )
        needs = []
        if predictor.target != "POT":
            needs.append(f"a label needs n = {predictor.rules.n:,} earlier returns")
        if predictor.compares_listings and self.labels.divergence is not None:
            needs.append("CV needs twice as many on which both listings traded")
        needs.append(
            "your features must have no missing value"
            if self.table.kind == "supplied"
            else "features need 120 returns of bars with volume, or 30 of the session"
        )
        return TooLittleData(
            f"No training bar has both features and a known {predictor.target} label: "
            f"{'; '.join(needs)}. Train on more bars"
            f"{'' if predictor.target == 'POT' else ', or lower n'}."
        )
