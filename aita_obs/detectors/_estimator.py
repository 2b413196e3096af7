"""PyOD and scikit-learn estimators as detectors, kept from seeing the future."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline

from aita_obs.core import InputError, TooLittleData, choose
from aita_obs.detectors._base import SEED, Detector
from aita_obs.detectors._pilot import refuse_slow_fit

_METHODS = ("score_samples", "decision_function", "mahalanobis")
_PROBES = 4
_ROUNDING = 1e-9


def gives_outlier_scores(model: Any) -> bool:
    """Tell whether an estimator, or its class, scores rows without labels."""
    final = _final(model)
    kind = final if isinstance(final, type) else type(final)
    if issubclass(kind, ClassifierMixin | RegressorMixin) or not hasattr(kind, "fit"):
        return False
    clusters = hasattr(kind, "fit_predict") and hasattr(kind, "transform")
    # On the class, since LocalOutlierFactor hides its methods until novelty is set.
    return clusters or any(hasattr(k, m) for k in (kind, final) for m in _METHODS)


def imported(path: str, params: Mapping[str, Any]) -> Detector:
    """Make a detector of the class at `path`: package.module.Class or module:Class."""
    module, _, name = path.strip().replace(":", ".").rpartition(".")
    try:
        kind = getattr(import_module(module), name)
    except Exception as error:
        raise InputError(
            f"Cannot import the model {path!r}: {error}. Write it as "
            "package.module.Class, such as pyod.models.ecod.ECOD, and install it."
        ) from error
    if isinstance(kind, type) and issubclass(kind, Detector):
        return kind(**params)
    # Checked before it is called, so that a recipe cannot call just anything.
    if not isinstance(kind, type) or not gives_outlier_scores(kind):
        raise InputError(
            f"{path} is not an outlier estimator that can score new rows. Name a class "
            "with fit and either decision_function or score_samples, or a built-in "
            "detector: DBSCAN and OPTICS are among them."
        )
    given, accepted = dict(params), signature(kind).parameters
    seed = None if "seed" in accepted else SEED.check("seed", given.pop("seed", None))
    if not any(p.kind is p.VAR_KEYWORD for p in accepted.values()):
        given = {choose(f"{name} parameter", k, accepted): given[k] for k in given}
    try:
        estimator = kind(**given)
    except Exception as error:
        raise InputError(
            f"{path} cannot be made with {given or 'no parameters'}: {error}"
        ) from error
    return EstimatorDetector(estimator, seed)


class EstimatorDetector(Detector):
    """Fits fresh copies of an estimator, and checks how it treats a batch.

    One whose score for a row changes with the other rows is given one row at a time,
    and is refused if it cannot score a row alone.
    """

    # It may draw on global random state, or start threads of its own.
    thread_safe = False

    def __init__(self, estimator: Any, seed: int | None = None) -> None:
        self._name = type(_final(estimator)).__name__
        self._prototype = clone(estimator, safe=False)
        super().__init__(seed=seed)
        self.params = _settings(self._prototype, deep=False) | self.params
        final = type(_final(estimator))
        self.has_native_rule = all(
            hasattr(final, method) for method in ("decision_function", "predict")
        )
        self._row_by_row: bool | None = None
        if _settings(estimator) and any(map(_is_fitted, _steps(self._prototype))):
            raise InputError(
                f"{self.name} keeps what it learnt from an earlier fit, which may have "
                "seen the future. Pass an estimator that can be fitted afresh."
            )

    def __repr__(self) -> str:
        return f"as_detector({self._prototype!r})"

    @property
    def name(self) -> str:
        return self._name

    @property
    def native_level(self) -> float:
        final = _final(self._estimator)
        if self._is_pyod:
            return float(final.threshold_)
        if hasattr(final, "score_samples"):
            row = self._probes[:1]
            return float(
                self._estimator.decision_function(row)[0] + self._batch_scores(row)[0]
            )
        return 0.0

    @property
    def notes(self) -> tuple[str, ...]:
        note = (
            f"{self.name}'s score for a row changes with the other rows of a batch, so "
            "each new row was scored alone, which is slow."
        )
        return (note,) if self._row_by_row else ()

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        refuse_slow_fit(self.name, self._fit_afresh, rows)
        scores, self._row_by_row = self._fit_afresh(rows), None
        finite = np.abs(scores[np.isfinite(scores)])
        self._rounding = _ROUNDING * (np.median(finite) if len(finite) else 0)
        # New rows from usual to odd, each a little way from a training row to another.
        ranked = rows[np.argsort(scores)[np.linspace(0, len(rows) - 1, 64, dtype=int)]]
        self._probes = 0.9 * ranked + 0.1 * ranked[::-1]
        return _bounded(scores)

    def _fit_afresh(self, rows: np.ndarray) -> np.ndarray:
        estimator = self._estimator = clone(self._prototype, safe=False)
        for name, value in _settings(estimator).items():
            last = name.rpartition("__")[2]
            if last == "novelty":
                estimator.set_params(**{name: True})
            elif last == "random_state" and value is None:
                estimator.set_params(**{name: self.seed})
        try:
            estimator.fit(rows.copy())
            return self._training_scores(rows)
        except Exception as error:
            # A ValueError is often about these rows, and other rows may do.
            passing = isinstance(error, ValueError) and not isinstance(error, TypeError)
            raise (TooLittleData if passing else InputError)(
                f"{self.name} failed to fit {len(rows):,} rows with "
                f"{type(error).__name__}: {str(error).rstrip('.')}. "
                "Check its parameters."
            ) from error

    @property
    def _is_pyod(self) -> bool:
        return hasattr(_final(self._estimator), "decision_scores_")

    def _training_scores(self, rows: np.ndarray) -> np.ndarray:
        # Scored as if new, each training row would be its own nearest neighbour.
        final = _final(self._estimator)
        if self._is_pyod:
            return np.array(final.decision_scores_, np.float64).reshape(len(rows))
        if hasattr(final, "negative_outlier_factor_"):
            return -np.asarray(final.negative_outlier_factor_, np.float64)
        return self._batch_scores(rows)

    def _batch_scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the estimator's scores for a batch, higher for outliers."""
        estimator, rows = self._estimator, rows.copy()
        if self._is_pyod:
            scores = estimator.decision_function(rows)
        elif hasattr(estimator, "score_samples"):
            scores = -np.asarray(estimator.score_samples(rows))
        elif hasattr(estimator, "decision_function"):
            scores = -np.asarray(estimator.decision_function(rows))
        else:
            for step in _steps(estimator)[:-1]:
                rows = step.transform(rows)
            final = _final(estimator)
            if hasattr(final, "mahalanobis"):
                scores = final.mahalanobis(rows)
            else:
                scores = final.transform(rows).min(axis=1)
        return np.array(scores, np.float64).reshape(len(rows))

    def _score(self, rows: np.ndarray) -> np.ndarray:
        try:
            if self._row_by_row is None:
                self._row_by_row = self._depends_on_batch()
            if not self._row_by_row:
                scores = self._batch_scores(rows)
                # The probes may have missed what only this batch brings out.
                if len(rows) == 1 or self._same_when_alone(rows, scores):
                    return _bounded(scores)
                self._row_by_row = True
            return _bounded(self._one_by_one(rows))
        except InputError:
            raise
        except Exception as error:
            raise self._refusal(f"{type(error).__name__}: {error}") from error

    def _one_by_one(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self._batch_scores(row[None]) for row in rows])

    def _depends_on_batch(self) -> bool:
        probes = self._probes[:: len(self._probes) // _PROBES - 1]
        with warnings.catch_warnings(action="ignore"):
            alone = self._one_by_one(probes)
            extreme = self._probes + 30 * np.ptp(self._probes, axis=0)
            batches = [
                self._batch_scores(np.concatenate([probes, others]))[: len(probes)]
                for others in (self._probes, extreme)
            ]
            if not self._same(self._one_by_one(probes[:2]), alone[:2]):
                raise self._refusal("it gives one row different scores at each call")
        if all(self._same(batch, alone) for batch in batches):
            return False
        if not np.isfinite(alone).all() or self._same(alone, alone[:1]):
            raise self._refusal("its scores only compare the rows of one batch")
        return True

    def _same_when_alone(self, rows: np.ndarray, scores: np.ndarray) -> bool:
        picked = sorted({0, len(rows) // 2, int(np.argmax(scores))})
        return self._same(self._one_by_one(rows[picked]), scores[picked])

    def _same(self, a: np.ndarray, b: np.ndarray) -> bool:
        return np.allclose(a, b, _ROUNDING, self._rounding, equal_nan=True)

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} cannot score a new row by itself ({cause}), so its scores "
            "would depend on later bars: look-ahead. Use a built-in detector (SOD is "
            "one), or protocol='paper', which says that it uses the future."
        )


def _steps(model: Any) -> list[Any]:
    if not isinstance(model, Pipeline):
        return [model]
    steps = (step for _, step in model.steps if step not in (None, "passthrough"))
    return [inner for step in steps for inner in _steps(step)]


def _final(model: Any) -> Any:
    return _steps(model)[-1]


def _settings(model: Any, deep: bool = True) -> dict[str, Any]:
    return dict(model.get_params(deep=deep)) if hasattr(model, "get_params") else {}


def _is_fitted(model: Any) -> bool:
    # Some of PyOD's classes set these to None before any fit.
    learnt = ("n_features_in_", "decision_scores_")
    return any(getattr(model, name, None) is not None for name in learnt)


def _bounded(scores: np.ndarray) -> np.ndarray:
    """Keep an infinite score extreme, without letting it spoil every percentile."""
    return np.asarray(scores.clip(-1e300, 1e300))
