"""One fit: features, a classifier, its calibration and its alarm threshold."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import TooLittleData
from aita_obs.detectors import Scaling
from aita_obs.predictors._calibration import Calibration
from aita_obs.predictors._classifiers import Margin
from aita_obs.predictors._features import FeatureTable
from aita_obs.predictors._labels import Labels
from aita_obs.predictors._metrics import best_threshold
from aita_obs.predictors._outlook import Outlook
from aita_obs.predictors._predictor import Predictor

LEAST_ANOMALIES = 5
_HELD_OUT = 0.25


def examples(
    predictor: Predictor, table: FeatureTable, labels: Labels, known_by: int
) -> np.ndarray:
    """Return the moves that have a row, and a label known by move `known_by`."""
    predicted = table.ready(labels.moves, predictor.horizon)
    predicted = predicted[
        predicted + predictor.rules.delay(predictor.target) <= known_by
    ]
    return np.asarray(predicted[~np.isnan(labels[predictor.target][predicted])])


def can_learn(outcomes: np.ndarray) -> bool:
    return bool(min(outcomes.sum(), (~outcomes).sum()) >= LEAST_ANOMALIES)


@dataclass(frozen=True)
class _Inputs:
    """Standardises the columns that training rows mostly have. A gap gets the mean."""

    columns: np.ndarray
    fill: np.ndarray
    scaling: Scaling

    @classmethod
    def of(cls, rows: np.ndarray) -> "_Inputs":
        known = np.isfinite(rows)
        counts = known.sum(axis=0)
        columns = np.flatnonzero(2 * counts >= len(rows))
        fill = (
            rows.sum(axis=0, where=known, dtype=np.float64)[columns] / counts[columns]
        )
        return cls(columns, fill, Scaling.of(_filled(rows, columns, fill)))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        return self.scaling.apply(_filled(rows, self.columns, self.fill))


def _filled(rows: np.ndarray, columns: np.ndarray, fill: np.ndarray) -> np.ndarray:
    rows = rows.take(columns, axis=1)
    return np.where(np.isfinite(rows), rows, fill)


@dataclass(frozen=True)
class _Ranker:
    """Everything from a row of features to the classifier's margin."""

    outlook: Outlook | None
    inputs: _Inputs
    margin: Margin
    shift: float

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        table: FeatureTable,
        labels: Labels,
        predicted: np.ndarray,
        seed: int,
    ) -> "_Ranker":
        target, horizon = predictor.target, predictor.horizon
        rows, outlook = table.take(predicted - horizon), None
        if table.kind == "extended":
            outlook = Outlook.of(table.names, rows, labels, predicted, target, horizon)
            rows = outlook.features(rows)
        inputs, outcomes = _Inputs.of(rows), labels[target][predicted] == 1
        return cls(
            outlook,
            inputs,
            *predictor.classifier.fit(inputs.apply(rows), outcomes, seed),
        )

    def margins(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty(0)
        rows = self.outlook.features(rows) if self.outlook else rows
        return np.asarray(self.margin(self.inputs.apply(rows)), np.float64)


@dataclass(frozen=True)
class Fit:
    """A fitted predictor.

    Attributes
    ----------
    features : tuple of str
        Those that it uses.
    threshold : float
        The probability above which alarms had the best F1 on the end of training.
    """

    ranker: _Ranker
    calibration: Calibration
    features: tuple[str, ...]
    threshold: float

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        table: FeatureTable,
        labels: Labels,
        predicted: np.ndarray,
        seed: int,
    ) -> "Fit":
        """Learn the labels of the moves `predicted`, which `examples` gave."""
        outcomes = labels[predictor.target][predicted] == 1
        if not can_learn(outcomes):
            raise too_few_to_fit(predictor, outcomes)
        ranker = _Ranker.of(predictor, table, labels, predicted, seed)
        # A classifier is overconfident on its own rows. So a rehearsal learns from the
        # start of training, and its record on the end calibrates the real fit.
        split = int(len(predicted) * (1 - _HELD_OUT))
        unknown = predictor.rules.delay(predictor.target) + predictor.horizon - 1
        early = slice(max(split - unknown, 0))
        margins, held = np.empty(0), outcomes[:0]
        if can_learn(outcomes[early]):
            rehearsal = _Ranker.of(predictor, table, labels, predicted[early], seed)
            margins = rehearsal.margins(
                table.take(predicted[split:] - predictor.horizon)
            )
            held = outcomes[split:]
        calibration = Calibration.of(margins, held, ranker.shift)
        if held.sum() < LEAST_ANOMALIES:
            margins, held = (
                ranker.margins(table.take(predicted - predictor.horizon)),
                outcomes,
            )
        threshold = best_threshold(held, calibration.apply(margins))
        used = (
            table.names
            if ranker.outlook
            else (table.names[c] for c in ranker.inputs.columns)
        )
        return cls(ranker, calibration, tuple(used), threshold)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return a probability for each warm row, which no other row affects."""
        return self.calibration.apply(self.ranker.margins(rows))


def too_few_to_fit(predictor: Predictor, outcomes: np.ndarray) -> TooLittleData:
    if not len(outcomes):
        return TooLittleData(
            f"No training bar has both features and a known {predictor.target} label: "
            f"a label needs n = {predictor.rules.n:,} earlier returns (CV twice as "
            "many common bars), and features need 120, or 30 of the session. "
            "Give more bars, or lower n."
        )
    return TooLittleData(
        f"Too few anomalies to fit {predictor.name}: {int(outcomes.sum()):,} among "
        f"{len(outcomes):,} labelled training bars, where it needs "
        f"{LEAST_ANOMALIES} of each class. Give more bars, raise p, or lower n."
    )
