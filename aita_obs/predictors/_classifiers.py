"""The paper's four classifiers, class-weighted, and any of scikit-learn's kind."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from aita_obs.core import InputError, choose
from aita_obs.predictors._algebra import weighted_sums

Margin = Callable[[np.ndarray], np.ndarray]
"""Gives each row its log-odds, whatever the other rows of the batch."""

# A fit learns from every anomaly and ten ordinary rows for each, within limits. Class
# weights make up for the rest, which would cost time and teach next to nothing.
_ORDINARY_FOR_EACH = 10
_FEW_ORDINARY = (5000, 20_000)
# One fit of LR can afford every row of a sample as long as the paper's.
_MANY_ORDINARY = (125_000, 125_000)

_LIGHTGBM = {
    "max_bin": 63,
    "subsample_for_bin": 2000,
    "n_jobs": 1,
    "verbose": -1,
    "force_col_wise": True,
}
_HYPERPARAMETERS: dict[str, dict[str, Any]] = {
    # The penalty is the default, L2 with C = 1: scikit-learn 1.10 warns if C is named.
    "LR": {"solver": "newton-cholesky"},
    "RF": {
        "boosting_type": "rf",
        "n_estimators": 100,
        "num_leaves": 32,
        "min_child_samples": 50,
        "subsample": 0.632,
        "subsample_freq": 1,
        "feature_fraction_bynode": 0.3,
        **_LIGHTGBM,
    },
    "XGBoost": {
        "n_estimators": 100,
        "learning_rate": 0.05,
        "max_depth": 3,
        "min_child_weight": 20,
        "subsample": 0.7,
        "colsample_bytree": 0.7,
        "reg_lambda": 10.0,
        "max_bin": 64,
        "n_jobs": 1,
    },
    "LightGBM": {
        "n_estimators": 100,
        "learning_rate": 0.05,
        "num_leaves": 8,
        "min_child_samples": 100,
        "subsample": 0.7,
        "subsample_freq": 1,
        "colsample_bytree": 0.7,
        "reg_lambda": 10.0,
        **_LIGHTGBM,
    },
}
CLASSIFIERS = tuple(_HYPERPARAMETERS)


@dataclass(frozen=True)
class Classifier:
    """An unfitted estimator with scikit-learn's interface.

    Attributes
    ----------
    ordinary_rows : tuple of int, or None
        The fewest and the most to sample. The user's own classifier gets them all.
    """

    name: str
    estimator: Any
    ordinary_rows: tuple[int, int] | None

    @classmethod
    def of(
        cls, given: Any, parameters: Mapping[str, Any] | None = None
    ) -> "Classifier":
        """Take a name or an estimator, and set `parameters` on a copy."""
        if isinstance(given, str):
            name = choose("classifier", given, CLASSIFIERS)
            estimator = _estimator_type(name)(**_HYPERPARAMETERS[name])
        elif is_classifier(given):
            name, estimator = type(given).__name__, given
        else:
            raise InputError(
                f"{given!r} is not a classifier. Pass one of {', '.join(CLASSIFIERS)}, "
                "or an object with fit and either predict_proba or decision_function. "
                "A regressor needs labels of your own, as target=function."
            )
        estimator = with_parameters(estimator, name, parameters or {})
        limits = _MANY_ORDINARY if name == "LR" else _FEW_ORDINARY
        return cls(name, estimator, limits if isinstance(given, str) else None)

    @property
    def built_in(self) -> bool:
        return self.ordinary_rows is not None

    def for_many_fits(self) -> "Classifier":
        return replace(self, ordinary_rows=_FEW_ORDINARY) if self.built_in else self

    def sample(self, outcomes: np.ndarray, seed: int) -> np.ndarray:
        """Return the positions of the rows to learn from."""
        ordinary, kept = np.flatnonzero(~outcomes), outcomes.copy()
        limits = self.ordinary_rows or (len(ordinary), len(ordinary))
        wanted = np.clip(_ORDINARY_FOR_EACH * outcomes.sum(), *limits)
        if len(ordinary) > wanted:
            # Neighbouring rows are alike, so one is drawn from each of so many runs.
            edges = np.arange(wanted + 1) * len(ordinary) // wanted
            random = np.random.default_rng(seed)
            ordinary = ordinary[random.integers(edges[:-1], edges[1:])]
        kept[ordinary] = True
        return np.flatnonzero(kept)

    def fit(
        self, rows: np.ndarray, outcomes: np.ndarray, seed: int
    ) -> tuple[Margin, bool]:
        """Fit a copy on finite rows and boolean outcomes of both kinds.

        Returns the margin, and whether the classes were weighted.
        """
        estimator = seeded(self.estimator, seed)
        weights = _class_weights(estimator, outcomes)
        with explaining_errors(self.name):
            estimator.fit(rows, outcomes.astype(np.int64), **weights)
        weighted = bool(weights) or _weighs_classes(estimator)
        if self.built_in:
            return partial(_built_in_margin, self.name, estimator), weighted
        return partial(_users_margin, estimator), weighted


def with_parameters(estimator: Any, name: str, parameters: Mapping[str, Any]) -> Any:
    """Return an unfitted copy of `estimator`, with `parameters` set."""
    from sklearn.base import clone

    estimator = clone(estimator, safe=False)
    for key, value in parameters.items():
        known = choose(f"parameter of {name}", key, _parameters(estimator))
        estimator.set_params(**{known: value})
    return estimator


def seeded(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy of `estimator`, with `seed` wherever it has none."""
    unseeded = {
        key: seed % 2**31
        for key, value in _parameters(estimator).items()
        if key.endswith("random_state") and value is None
    }
    return with_parameters(estimator, type(estimator).__name__, unseeded)


def _estimator_type(name: str) -> Any:
    if name == "LR":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier
    from lightgbm import LGBMClassifier

    return LGBMClassifier


def is_classifier(given: Any) -> bool:
    scores = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
    return scores and hasattr(given, "fit") and not isinstance(given, type)


def _parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def _weighs_classes(estimator: Any) -> bool:
    keys = ("class_weight", "scale_pos_weight", "is_unbalance")
    return any(
        value for key, value in _parameters(estimator).items() if key.endswith(keys)
    )


def _class_weights(estimator: Any, outcomes: np.ndarray) -> dict[str, np.ndarray]:
    """Return the keyword of `fit` that gives both classes the same total weight."""
    from sklearn.utils.validation import has_fit_parameter

    step, last = getattr(estimator, "steps", [("", estimator)])[-1]
    if _weighs_classes(estimator) or not has_fit_parameter(last, "sample_weight"):
        return {}
    keyword = f"{step}__sample_weight" if step else "sample_weight"
    share = outcomes.mean()
    return {keyword: 0.5 / np.where(outcomes, share, 1 - share)}


@contextmanager
def explaining_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each library has error types of its own for a bad parameter.
        raise InputError(
            f"{name} could not be fitted: {str(error).strip()} Check its parameters."
        ) from error


def _built_in_margin(name: str, fitted: Any, rows: np.ndarray) -> np.ndarray:
    if name == "LR":
        # A matrix product rounds one row differently from the same row in a batch.
        (sums,) = weighted_sums(fitted.coef_, np.ascontiguousarray(rows.T))
        return np.asarray(sums + fitted.intercept_)
    if name == "XGBoost":
        booster = fitted.get_booster()
        return np.asarray(booster.inplace_predict(rows, predict_type="margin"))
    return _logit(fitted.booster_.predict(rows, num_threads=1))


def _users_margin(fitted: Any, rows: np.ndarray) -> np.ndarray:
    if hasattr(fitted, "predict_proba"):
        return _logit(np.asarray(fitted.predict_proba(rows))[:, 1])
    return np.asarray(fitted.decision_function(rows))


def _logit(probabilities: Any) -> np.ndarray:
    clipped = np.clip(np.asarray(probabilities, np.float64), 1e-9, 1 - 1e-9)
    return np.asarray(np.log(clipped / (1 - clipped)))
