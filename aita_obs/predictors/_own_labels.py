"""A classifier or a regressor of labels that the user computes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.predictors._classifiers import (
    CLASSIFIERS,
    Classifier,
    explaining_errors,
    is_classifier,
    seeded,
    with_parameters,
)

_MOST_CLASSES = 20


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabelPredictor:
    """An estimator and a label function. `predictor` makes one, and explains it."""

    estimator: "Estimator"
    target: Callable[[pd.DataFrame], Any]
    features: Any
    horizon: int
    train_bars: int
    seed: int | None

    @property
    def name(self) -> str:
        target = getattr(self.target, "__name__", "label").replace("<lambda>", "label")
        return f"{self.estimator.name}:{target}"

    def __repr__(self) -> str:
        return f"Predictor({self.name})"


@dataclass(frozen=True)
class Estimator:
    """An unfitted classifier or regressor with scikit-learn's interface."""

    name: str
    prototype: Any

    @classmethod
    def of(cls, given: Any, parameters: Mapping[str, Any]) -> "Estimator":
        """Take a classifier's name or an estimator, and set `parameters` on a copy."""
        if isinstance(given, str) or is_classifier(given):
            classifier = Classifier.of(given, parameters)
            return cls(classifier.name, classifier.estimator)
        methods = (hasattr(given, name) for name in ("fit", "predict"))
        if isinstance(given, type) or not all(methods):
            raise InputError(
                f"{given!r} is no classifier or regressor. Pass one of "
                f"{', '.join(CLASSIFIERS)}, or an object with fit and predict, such as "
                "sklearn.linear_model.Ridge()."
            )
        name = type(given).__name__
        return cls(name, with_parameters(given, name, parameters))

    def fit(self, rows: np.ndarray, labels: np.ndarray, seed: int) -> "FittedEstimator":
        """Fit a copy on finite rows and labels, of which at least two differ."""
        estimator, classes = seeded(self.prototype, seed), None
        if is_classifier(estimator):
            # Some libraries insist on classes that are numbered from 0.
            classes, labels = np.unique(labels, return_inverse=True)
            most = _MOST_CLASSES if hasattr(estimator, "predict_proba") else 2
            if len(classes) > most:
                raise InputError(
                    f"{self.name} is a classifier of up to {most} classes here, and "
                    f"the labels take {len(classes):,} values. Pass a regressor, or "
                    "make classes of the labels, as np.sign does."
                )
        with explaining_errors(self.name):
            estimator.fit(rows, labels)
        return FittedEstimator(estimator, classes)


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted regressor or, with the labels of its `classes`, a classifier."""

    estimator: Any
    classes: np.ndarray | None

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's expected label, or else the classifier's margin."""
        if self.classes is None:
            return np.ravel(self.estimator.predict(rows))
        if hasattr(self.estimator, "predict_proba"):
            chances = np.asarray(self.estimator.predict_proba(rows), np.float64)
            return np.asarray((chances * self.classes).sum(axis=1))
        return np.ravel(self.estimator.decision_function(rows))
