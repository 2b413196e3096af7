"""Refit a predictor on the anomalies already known, and score the bars that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from aita_obs.core import FITS_AT_ONCE, Progress, Settings, each_in_threads
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.predictors import Examples, Fit, Labels, Predictor, Ranker
from aita_obs.signals._matching import Supplied
from aita_obs.signals._scorer import FoldScores, Scorer
from aita_obs.signals._walk_forward import (
    FitState,
    Fold,
    WalkForward,
    regular_fit_span,
)
from aita_obs.signals.predicting._recent import RecentRows


@dataclass(frozen=True)
class _NoFit:
    """Stands for a fit that had too few anomalies to learn from.

    Every bar gets their rate in training, and a constant score flags nothing. Without
    any labelled bar the rate is NaN, and the predictor is still warming up.
    """

    rate: float
    note: str

    @classmethod
    def of(cls, examples: Examples, seen: Bars) -> "_NoFit":
        end, why = seen[-1:].index[0], examples.shortage()
        note = f"No trade from the fit at {end:%Y-%m-%d %H:%M}. {why}"
        return cls(examples.rate, note)


@dataclass(frozen=True)
class _State(FitState[Fit | _NoFit]):
    """Also keeps the margins behind the scores, since they calibrate the next fit."""

    fitted_at: int
    margins: np.ndarray

    @property
    def ranker(self) -> Ranker | None:
        return self.fit.ranker if isinstance(self.fit, Fit) else None

    def with_margins(self, margins: np.ndarray) -> "_State":
        """Add the next bars, given the classifier's margins for them."""
        if isinstance(self.fit, Fit):
            state = self.extended(self.fit.calibration.apply(margins))
        else:
            state = self.extended(margins + self.fit.rate)
        return replace(state, margins=np.append(self.margins, margins))

    def unseen_margins(self, positions: np.ndarray) -> np.ndarray | None:
        """Return the margins of those bars that came after the fit."""
        unseen = positions[positions >= self.fitted_at]
        return self.margins[unseen - self.scored_to] if self.ranker else None

    def since(self, first: int) -> FoldScores:
        if isinstance(fit := self.fit, Fit):
            used = fit.ranker.features
            return self.fold_scores(first, native=fit.threshold, features=used)
        failure = fit.note if np.isnan(fit.rate) else ""
        return self.fold_scores(first, native=1.0, notes=(fit.note,), failure=failure)


class PredictorScorer(Scorer, WalkForward[_State]):
    """Scores each bar with the probability that the next one is an anomaly."""

    def __init__(
        self,
        predictor: Predictor,
        source: str | Features,
        other: Bars | None,
        settings: Settings,
        notes: tuple[str, ...],
    ) -> None:
        seed = settings.seed if predictor.seed is None else predictor.seed
        if settings.causal:
            predictor = predictor.for_many_fits()
        self.predictor = replace(predictor, seed=seed)
        self.source, self.other = source, other
        self.settings, self.notes = settings, notes

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        if not self.settings.causal:
            (state,) = self._fit_each(bars, [Fold(len(bars), 0, len(bars))], None)
            return [state.since(0)]
        found = []
        for fold, state in self.walk(bars, first):
            found.append(state.since(fold.first))
            progress(self.predictor.name, fold.last - first, len(bars) - first)
        return found

    def supplied_features(self, bars: Bars) -> dict[str, np.ndarray]:
        return self.source.columns(bars) if isinstance(self.source, Supplied) else {}

    def update_other(self, other: Bars) -> None:
        if self.predictor.compares_listings and self.predictor.other is None:
            self.other = other

    def fit_span(self, position: int) -> tuple[int, int]:
        return regular_fit_span(position, self.settings.predictor_refit_bars)

    def fit(
        self, bars: Bars, folds: Sequence[Fold], previous: _State | None
    ) -> Iterator[_State]:
        start = folds[0].fitted_at
        before = start - self.settings.predictor_refit_bars
        # Each fit is calibrated by the one before, so that is made if it is missing.
        missing = [Fold(before, before, start)] if before and not previous else []
        # The threads of BLAS would take the cores from those that fit side by side.
        limit = 1 if self.predictor.classifier.built_in else None
        with threadpool_limits(limit, "blas"):
            states = list(self._fit_each(bars, [*missing, *folds], previous))
        return iter(states[len(missing) :])

    def extend(self, state: _State, bars: Bars, first: int) -> _State:
        recent = self._recent(bars, first, labelling=False)
        return state.with_margins(recent.margins(state.ranker, first, len(bars)))

    def _fit_each(
        self, bars: Bars, folds: Sequence[Fold], previous: _State | None
    ) -> Iterator[_State]:
        """Make consecutive fits side by side, and then calibrate them in turn."""
        predictor, causal = self.predictor, self.settings.causal
        # A fit also scores the bars before it, which set its first thresholds.
        train_bars = predictor.train_bars if causal else len(bars)
        lead_bars = self.settings.threshold_scores if causal else len(bars)
        oldest = max(0, folds[0].fitted_at - max(train_bars, lead_bars))
        recent = self._recent(bars, oldest, labelling=True)

        def learn(fold: Fold) -> tuple[Examples, Ranker | None, np.ndarray]:
            at = fold.fitted_at
            known = slice(recent.before(max(0, at - train_bars)), recent.before(at))
            labels = Labels(recent.moves, predictor.rules, known, recent.divergence)
            examples = Examples.of(predictor, recent.table, labels, known.stop - 1)
            ranker = Ranker.of(examples) if examples.enough else None
            margins = recent.margins(ranker, max(0, at - lead_bars), fold.last)
            return examples, ranker, margins

        # Nothing says that a user's classifier may run in several threads.
        threads = FITS_AT_ONCE if predictor.classifier.built_in else 1
        learnt = each_in_threads(learn, folds, threads)
        for fold, (examples, ranker, margins) in zip(folds, learnt, strict=True):
            fit: Fit | _NoFit
            if ranker is None:
                fit = _NoFit.of(examples, bars[: fold.fitted_at])
            else:
                scoring = recent.position(examples.predicted - 1)
                held_out = previous.unseen_margins(scoring) if previous else None
                fit = Fit.of(examples, ranker, held_out)
            first, none = fold.last - len(margins), np.empty(0)
            empty = _State(fit, none, first, fold.fitted_at, none)
            yield (previous := empty.with_margins(margins))

    def _recent(self, bars: Bars, first: int, labelling: bool) -> RecentRows:
        return RecentRows.of(
            bars,
            first,
            self.source,
            self.settings,
            self.predictor,
            self.other,
            labelling,
        )
