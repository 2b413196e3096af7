"""One fit: a classifier on standardised rows, its calibration and its threshold."""

from dataclasses import dataclass

import numpy as np

from aita_obs.detectors import Scaling
from aita_obs.predictors._calibration import Calibration
from aita_obs.predictors._classifiers import Margin
from aita_obs.predictors._examples import LEAST_ANOMALIES, Examples
from aita_obs.predictors._expected_sizes import ExpectedSizes
from aita_obs.predictors._metrics import best_threshold

_HELD_OUT = 0.25
_ROWS_FOR_LEVEL = 5000
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Standardiser:
    """Standardises the columns that training rows mostly have. A gap gets the mean."""

    columns: np.ndarray
    scaling: Scaling

    @classmethod
    def of(cls, rows: np.ndarray) -> "Standardiser":
        known = np.isfinite(rows)
        columns = np.flatnonzero(2 * np.count_nonzero(known, axis=0) >= len(rows))
        means, deviations = np.empty((2, len(columns)))
        # A column at a time, as copies of a year's rows would be most of the memory.
        for place, column in enumerate(columns):
            values, usable = rows[:, column].astype(np.float64), known[:, column]
            if not usable.all():
                values[~usable] = values.mean(where=usable)
            own = Scaling.of(values[:, None])
            means[place], deviations[place] = own.mean[0], own.deviation[0]
        return cls(columns, Scaling(means, deviations))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        # NumPy is several times as quick along long columns as along short rows.
        standard = self.scaling.apply(rows.T[self.columns].T)
        np.copyto(standard, 0.0, where=~np.isfinite(standard))
        return standard


@dataclass(frozen=True)
class Ranker:
    """Everything from a row of features to the classifier's margin.

    Attributes
    ----------
    shift : float
        What to add to a margin to undo the class weights.
    features : tuple of str
        Those that it uses.
    """

    sizes: ExpectedSizes | None
    inputs: Standardiser
    margin: Margin
    shift: float
    features: tuple[str, ...]

    @classmethod
    def of(cls, examples: Examples) -> "Ranker":
        if not examples.enough:
            raise examples.shortage()
        classifier, table = examples.predictor.classifier, examples.table
        seed = examples.predictor.seed or 0
        sizes = ExpectedSizes.of(examples) if table.kind == "extended" else None
        sample = examples[classifier.sample(examples.outcomes, seed)]
        rows = sizes.features(sample.rows()) if sizes else sample.rows()
        inputs = Standardiser.of(rows)
        rows = inputs.apply(rows)
        margin, weighted = classifier.fit(rows, sample.outcomes, seed)
        odds = examples.rate / (1 - examples.rate)
        used = table.names if sizes else [table.names[at] for at in inputs.columns]
        return cls(sizes, inputs, margin, weighted * float(np.log(odds)), (*used,))

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Return a margin for each warm row, which no other row affects."""
        margins = np.empty(len(rows))
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[first : first + _ROWS_AT_ONCE]
            part = self.sizes.features(part) if self.sizes else part
            margins[first : first + len(part)] = self.margin(self.inputs.apply(part))
        return margins


@dataclass(frozen=True)
class Fit:
    """A fitted predictor.

    Attributes
    ----------
    threshold : float
        The probability above which alarms had the best F1 on the end of training.
    """

    ranker: Ranker
    calibration: Calibration
    threshold: float

    @classmethod
    def of(
        cls, examples: Examples, ranker: Ranker, held_out: np.ndarray | None = None
    ) -> "Fit":
        """Calibrate the ranker of `examples`.

        A classifier is overconfident on its own rows, so this takes `held_out`: the
        margins of the last examples, from a ranker that had not seen them. If those
        are too few, a ranker is fitted on the start of training to make them.
        """
        if held_out is None or len(held_out) < _HELD_OUT / 2 * len(examples):
            held_out = _held_out_margins(examples)
        outcomes = examples.outcomes[len(examples) - len(held_out) :]
        calibration = Calibration.of(held_out, outcomes, ranker.shift)
        # The market may have been calmer or wilder than that ranker expected, so the
        # mean is set on this one's rows. A user's classifier may know them by heart.
        if examples.predictor.classifier.built_in:
            margins = ranker.margins(examples.at_most(_ROWS_FOR_LEVEL).rows())
            calibration = calibration.levelled(margins, examples.rate)
        if outcomes.sum() < LEAST_ANOMALIES:
            held_out, outcomes = ranker.margins(examples.rows()), examples.outcomes
        threshold = best_threshold(outcomes, calibration.apply(held_out))
        return cls(ranker, calibration, threshold)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return self.calibration.apply(self.ranker.margins(rows))


def _held_out_margins(examples: Examples) -> np.ndarray:
    predictor, split = examples.predictor, int(len(examples) * (1 - _HELD_OUT))
    unknown = predictor.rules.delay(predictor.target) + predictor.horizon - 1
    early = examples[: max(split - unknown, 0)]
    if not early.enough:
        return np.empty(0)
    return Ranker.of(early).margins(examples[split:].rows())
