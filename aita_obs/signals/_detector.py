"""Detectors as models. Those with the same features share each fold's work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from aita_obs.core import (
    FITS_AT_ONCE,
    InputError,
    Progress,
    Settings,
    TooLittleData,
    each_in_threads,
)
from aita_obs.detectors import DETECTORS, Detector, forget_shared_work
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.signals._features import feature_source, is_predictor_set
from aita_obs.signals._fit import Fit, Training
from aita_obs.signals._matching import Supplied
from aita_obs.signals._model import Model, WarmUp
from aita_obs.signals._scorer import FoldScores, Scorer
from aita_obs.signals._walk_forward import (
    FitState,
    Fold,
    WalkForward,
    regular_fit_span,
)

# In place of a fit that had too few rows, the state holds the reason.
_State = FitState[Fit | str]
Outcome = list[FoldScores] | Exception
"""A model's scores, or the error that stopped it."""


@dataclass(frozen=True, eq=False)
class DetectorModel(Model):
    """A built-in detector, or an outlier estimator of the user's."""

    detector: Detector

    @property
    def name(self) -> str:
        return self.detector.name

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        source, notes = feature_source(self.features, bars, settings)
        return DetectorScorer(self.detector, source, settings, notes)

    def with_inputs(self, features: Any, other: Any) -> Self:
        if features is None or is_predictor_set(features):
            return self
        return replace(self, features=features)

    @property
    def supplied(self) -> bool:
        return super().supplied or not self._built_in

    @property
    def optional_settings(self) -> frozenset[str]:
        return super().optional_settings | {"tune"}

    def warm_up(self, settings: Settings) -> WarmUp:
        # The first bar has no return, and so no built-in features.
        scores = settings.scores_before_threshold + self.verified
        if scores <= settings.first_fit_bars:
            return WarmUp(settings.first_fit_bars, ("first_fit_bars",))
        return WarmUp(scores, ("min_scores", "first_fit_bars"))

    def spell(self, params: dict[str, Any]) -> str | None:
        given = self.detector.given
        # A recipe holds one set of parameters for each name.
        if self._built_in and params.setdefault(self.name, given) == given:
            return self.name
        return None

    def describe(self, label: str) -> str:
        return repr(self.detector)

    @property
    def _built_in(self) -> bool:
        return type(self.detector) is DETECTORS.get(self.name)


class DetectorScorer(Scorer):
    """Scores bars with a detector, walk-forward or on the whole sample."""

    features: Features

    def __init__(
        self,
        detector: Detector,
        features: Features,
        settings: Settings,
        notes: tuple[str, ...] = (),
    ) -> None:
        if settings.threshold == "native" and not detector.has_native_rule:
            ruled = [name for name, kind in DETECTORS.items() if kind.has_native_rule]
            raise InputError(
                f"{detector.name} has no outlier rule of its own, which "
                f"threshold='native' needs. Use one of {', '.join(ruled)}, or "
                "threshold='percentile'."
            )
        self.detector, self.features = detector, features
        self.settings, self.notes = settings, notes
        self._alone = DetectorGroup([detector], features, settings)

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        (outcome,) = self._alone.score(bars, first, progress)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def supplied_features(self, bars: Bars) -> dict[str, np.ndarray]:
        source = self.features
        return source.columns(bars) if isinstance(source, Supplied) else {}


class DetectorGroup(WalkForward[dict[int, _State]]):
    """Detectors with the same features and settings. A state maps each one's number.

    They share the feature rows, their scaling, the neighbour search and the clustering.
    """

    folds_at_once = 32

    def __init__(
        self, detectors: Sequence[Detector], features: Features, settings: Settings
    ) -> None:
        self.detectors, self.features, self.settings = detectors, features, settings
        self._errors: dict[int, Exception] = {}

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Outcome]:
        """Return each detector's scores, or the error that stopped it alone."""
        count = len(self.detectors)
        task = self.detectors[0].name if count == 1 else f"{count} detectors"
        found: list[list[FoldScores]] = [[] for _ in self.detectors]
        try:
            if self.settings.causal:
                self._refuse_large_fits(len(bars))
                for fold, states in self.walk(bars, first) if self._running else ():
                    for number, state in states.items():
                        found[number].append(self._fold_scores(state, fold.first))
                    progress(task, fold.last - first, len(bars) - first)
                    if not self._running:
                        break
            else:
                for number, state in self._fit_whole_sample(bars, task, progress):
                    found[number].append(self._fold_scores(state, 0))
        finally:
            forget_shared_work()
            errors, self._errors = self._errors, {}
            if errors:
                # The latest state lacks those that failed, and they get another try.
                self._latest = None
        return [errors.get(number, folds) for number, folds in enumerate(found)]

    def fit_span(self, position: int) -> tuple[int, int]:
        return fit_span(position, self.settings)

    def fit(
        self, bars: Bars, folds: Sequence[Fold], previous: dict[int, _State] | None
    ) -> Iterator[dict[int, _State]]:
        memory = max(self.settings.train_bars, self.settings.threshold_scores)
        oldest = max(0, folds[0].fitted_at - memory)
        rows = self.features.rows(bars, oldest, len(bars))

        def fit_fold(fold: Fold) -> dict[int, _State]:
            start = max(0, fold.fitted_at - memory)
            return self._fit_fold(rows[start - oldest : fold.last - oldest], fold)

        return self._map(fit_fold, folds)

    def extend(
        self, state: dict[int, _State], bars: Bars, first: int
    ) -> dict[int, _State]:
        rows, extended = self.features.rows(bars, first, len(bars)), {}
        for number in self._running:
            try:
                extended[number] = _with_rows(state[number], rows)
            except Exception as error:
                self._errors[number] = error
        return extended

    @property
    def _running(self) -> list[int]:
        return [n for n in range(len(self.detectors)) if n not in self._errors]

    @property
    def _map(self) -> Callable[..., Iterator[dict[int, _State]]]:
        """A `map` that runs in threads where every detector may, and one gains."""
        safe = all(detector.thread_safe for detector in self.detectors)
        quick = all(detector.quick for detector in self.detectors)
        # Folds are of one size, but the families of a whole-sample fit are not.
        threaded = partial(
            each_in_threads, threads=FITS_AT_ONCE, uneven=not self.settings.causal
        )
        return threaded if safe and not quick else map

    def _fit_fold(self, rows: np.ndarray, fold: Fold) -> dict[int, _State]:
        """Fit each detector, and score `rows`, which end with the fold's last bar."""
        past, later = np.split(rows, [fold.fitted_at - fold.last])
        training = cache(lambda: Training.of(past[-self.settings.train_bars :]))

        def fitted(detector: Detector) -> _State:
            try:
                fit = Fit.of(detector, training(), self.settings)
            except TooLittleData as error:
                return FitState(str(error), np.empty(0), fold.fitted_at)
            trained = training().on_bars(fit.detector.reference_scores)
            older = fit.score(past[: -len(trained)])
            return FitState(fit, np.concatenate([older, trained]), fold.fitted_at)

        states = {}
        for number in self._running:
            try:
                states[number] = _with_rows(fitted(self.detectors[number]), later)
            except Exception as error:
                self._errors.setdefault(number, error)
        return states

    def _fit_whole_sample(
        self, bars: Bars, task: str, progress: Progress
    ) -> Iterator[tuple[int, _State]]:
        training = Training.of(self.features.rows(bars, 0, len(bars)))

        def fit_family(family: list[int]) -> dict[int, _State]:
            states: dict[int, _State] = {}
            for number in family:
                try:
                    fit = Fit.of(self.detectors[number], training, self.settings)
                    scores = training.on_bars(fit.detector.training_scores)
                    states[number] = FitState(fit, scores, len(bars))
                except Exception as error:
                    self._errors[number] = error
            return states

        families: dict[object, list[int]] = {}
        for number, detector in enumerate(self.detectors):
            families.setdefault(detector.shares or number, []).append(number)
        # The largest family takes longest, so it starts first.
        ordered = sorted(families.values(), key=len, reverse=True)
        for done, states in enumerate(self._map(fit_family, ordered), 1):
            yield from states.items()
            progress(task, done, len(ordered))

    def _refuse_large_fits(self, n_bars: int) -> None:
        """Fail at the start, and not once the training window has grown too large."""
        n_rows = min(self.fit_span(n_bars - 1)[0], self.settings.train_bars)
        for number, detector in enumerate(self.detectors):
            try:
                if n_rows >= detector.min_rows:
                    detector.check_size(n_rows, len(self.features.names))
            except InputError as error:
                self._errors[number] = error

    def _fold_scores(self, state: _State, first: int) -> FoldScores:
        if isinstance(fit := state.fit, str):
            note = f"Some bars have no score, as a fit failed: {fit}"
            return state.fold_scores(first, notes=(note,), failure=fit)
        used = tuple(self.features.names[column] for column in fit.columns)
        notes = fit.notes + fit.detector.notes
        if left_out := ", ".join(n for n in self.features.names if n not in used):
            notes += (f"A fit left out what its bars mostly lacked: {left_out}.",)
        return state.fold_scores(first, native=fit.native, features=used, notes=notes)


def fit_span(position: int, settings: Settings) -> tuple[int, int]:
    """Return a detector's `WalkForward.fit_span`: two early fits, then regular ones."""
    early = settings.first_fit_bars
    if position < early:
        return 0, early
    fits = (early, 2 * early, *regular_fit_span(position, settings.refit_bars))
    return max(f for f in fits if f <= position), min(f for f in fits if f > position)


def _with_rows(state: _State, rows: np.ndarray) -> _State:
    """Score the rows of the next bars. Without a fit, none of them has a score."""
    if isinstance(state.fit, str):
        return state.extended(np.full(len(rows), np.nan))
    return state.extended(state.fit.score(rows))
