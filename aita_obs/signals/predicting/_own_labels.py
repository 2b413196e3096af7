"""Refit an estimator on the user's own labels, each only once it is known."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from aita_obs.core import Progress, Settings
from aita_obs.market import Bars
from aita_obs.predictors import (
    FittedEstimator,
    LabelPredictor,
    Standardiser,
    checked_features,
    feature_notes,
)
from aita_obs.signals._features import is_predictor_set
from aita_obs.signals._function import BarFunction
from aita_obs.signals._matching import Supplied
from aita_obs.signals._model import Model, WarmUp, is_table
from aita_obs.signals._scorer import FoldScores, ScoreHistory, Scorer
from aita_obs.signals._walk_forward import (
    FitState,
    Fold,
    WalkForward,
    regular_fit_span,
)
from aita_obs.signals.predicting._inputs import schedule_notes, source_of
from aita_obs.signals.predicting._recent import RecentRows

_LEAST_EXAMPLES = 10


@dataclass(frozen=True, eq=False)
class LabelModel(Model):
    """A `LabelPredictor`. Its own features come before the run's."""

    predictor: LabelPredictor

    supplied = True

    @property
    def name(self) -> str:
        return self.predictor.name

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        notes = schedule_notes(self.predictor.train_bars, settings)
        if callable(features := self.features_in_use):
            function = BarFunction(features, "feature", settings)
            return LabelScorer(self.predictor, function, settings, notes)
        source, lacking = source_of(checked_features(features), bars, settings)
        notes = (*lacking, *feature_notes(source, bars.columns), *notes)
        assert isinstance(source, str | Supplied)
        return LabelScorer(self.predictor, source, settings, notes)

    def with_inputs(self, features: Any, other: Any) -> Self:
        usable = is_table(features) or is_predictor_set(features) or callable(features)
        if usable and self.predictor.features is None:
            return replace(self, features=features)
        return self

    def warm_up(self, settings: Settings) -> WarmUp:
        bars = settings.predictor_refit_bars + settings.scores_before_threshold
        return WarmUp(bars, ("predictor_refit_bars", "min_scores"))

    @property
    def features_in_use(self) -> Any:
        own = self.predictor.features
        return self.features if own is None else own


@dataclass(frozen=True)
class _Fit:
    """An estimator with the scaling of built-in features. A failed fit has none."""

    estimator: FittedEstimator | None
    standardiser: Standardiser | None = None

    def score(self, rows: np.ndarray) -> np.ndarray:
        scores = np.full(len(rows), np.nan)
        usable = _usable(rows, self.standardiser is not None)
        if self.estimator and usable.any():
            rows = rows[usable]
            rows = self.standardiser.apply(rows) if self.standardiser else rows
            scores[usable] = self.estimator.predict(rows)
        return np.where(np.isfinite(scores), scores, np.nan)


class LabelScorer(Scorer, WalkForward[FitState[_Fit]]):
    """Scores each bar with the label that the latest fit expects for it.

    An estimator may know its training rows by heart, so its predictions for them would
    set the threshold too high. Thresholds rest on earlier predictions instead, which
    were all made out of sample and share the label's scale.
    """

    def __init__(
        self,
        predictor: LabelPredictor,
        source: str | Supplied | BarFunction,
        settings: Settings,
        notes: tuple[str, ...],
    ) -> None:
        self.predictor, self.source = predictor, source
        self.settings, self.notes = settings, notes
        self._labels = BarFunction(
            predictor.target, "label", settings, predictor.horizon
        )
        self._history = ScoreHistory()
        self._names: tuple[str, ...] = ()
        self._failures: dict[str, None] = {}
        self._has_fitted = False
        # These are a feature function's rows, for the bars of the current call.
        self._computed = np.empty((0, 0))

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        if len(self._history) < len(bars):
            self._score_new_bars(bars, progress)
        doubts = self._labels.doubts
        if isinstance(self.source, BarFunction):
            doubts += self.source.doubts
        failures = list(self._failures)
        fold = self._history.fold(
            first,
            len(bars),
            features=self._names,
            notes=(*doubts, *failures),
            failure="" if self._has_fitted or not failures else failures[-1],
            verified=not doubts,
        )
        return [fold]

    def supplied_features(self, bars: Bars) -> dict[str, np.ndarray]:
        if isinstance(source := self.source, BarFunction):
            columns = source.call(bars).T
            return dict(zip(source.names, columns, strict=True))
        return {} if isinstance(source, str) else source.columns(bars)

    def fit_span(self, position: int) -> tuple[int, int]:
        return regular_fit_span(position, self.settings.predictor_refit_bars)

    def fit(
        self, bars: Bars, folds: Sequence[Fold], previous: FitState[_Fit] | None
    ) -> Iterator[FitState[_Fit]]:
        train_bars = self.predictor.train_bars if self.settings.causal else len(bars)
        oldest = max(0, folds[0].fitted_at - train_bars)
        rows = self._rows(bars, oldest)
        for at, first, last in folds:
            start = max(0, at - train_bars)
            # The function is shown no bar after the fit, so whatever it does with them
            # cannot leak. It is shown as many again before, for its own windows.
            seen = bars[max(0, start - train_bars) : at]
            labels = self._labels.call(seen)[start - at :, 0]
            fit = self._fit_one(rows[start - oldest : at - oldest], labels, seen)
            yield FitState(fit, fit.score(rows[first - oldest : last - oldest]), last)

    def extend(self, state: FitState[_Fit], bars: Bars, first: int) -> FitState[_Fit]:
        return state.extended(state.fit.score(self._rows(bars, first)))

    def _score_new_bars(self, bars: Bars, progress: Progress) -> None:
        history, last = self._history, len(bars)
        if self.settings.causal and last <= self.settings.predictor_refit_bars:
            history.extend(np.full(last - len(history), np.nan))
            return
        if self._labels.is_due(bars):
            self._labels.checked(bars, progress)
        if isinstance(self.source, BarFunction):
            self._computed = self.source.checked(bars, progress)
        if self.settings.causal:
            for fold, state in self.walk(bars, len(history)):
                history.extend(np.full(fold.first - len(history), np.nan))
                history.extend(state.scores[fold.first - fold.last :])
                progress(self.predictor.name, fold.last, last)
        else:
            (state,) = self.fit(bars, [Fold(last, 0, last)], None)
            history.extend(state.scores)
        self._computed = np.empty((0, 0))

    def _rows(self, bars: Bars, first: int) -> np.ndarray:
        """Return the features of each bar from position `first`; NaN if it has none."""
        source = self.source
        if isinstance(source, str):
            recent = RecentRows.of(bars, first, source, self.settings)
            self._names = recent.table.names
            return recent.rows(first, len(bars))
        self._names = source.names
        if isinstance(source, BarFunction):
            return self._computed[first : len(bars)]
        return source.rows(bars, first, len(bars))

    def _fit_one(self, rows: np.ndarray, labels: np.ndarray, seen: Bars) -> _Fit:
        """Learn from the training bars, less the last, whose labels are not known."""
        predictor, built_in = self.predictor, isinstance(self.source, str)
        rows, labels = rows[: -predictor.horizon], labels[: -predictor.horizon]
        usable = _usable(rows, built_in) & ~np.isnan(labels)
        rows, labels = rows[usable], labels[usable]
        if len(labels) < _LEAST_EXAMPLES or labels.min() == labels.max():
            failure = (
                f"No score from the fit at {seen[-1:].index[0]:%Y-%m-%d %H:%M}: "
                f"{len(labels):,} training bars have both features and a known label, "
                f"and it needs {_LEAST_EXAMPLES} whose labels are not all alike."
            )
            self._failures[failure] = None
            return _Fit(None)
        standardiser = Standardiser.of(rows) if built_in else None
        rows = standardiser.apply(rows) if standardiser else rows
        seed = self.settings.seed if predictor.seed is None else predictor.seed
        self._has_fitted = True
        return _Fit(predictor.estimator.fit(rows, labels, seed), standardiser)


def _usable(rows: np.ndarray, fills_gaps: bool) -> np.ndarray:
    """Mark the rows that have every feature or, if gaps get the mean, any."""
    known = ~np.isnan(rows)
    return np.asarray(known.any(axis=1) if fills_gaps else known.all(axis=1))
