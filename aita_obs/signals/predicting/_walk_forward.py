"""Refit a predictor on labels already known, and score the bars that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from aita_obs.core import Progress, Settings
from aita_obs.detectors import in_threads
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.predictors import Examples, Fit, Labels, Predictor, Ranker
from aita_obs.signals import Stretch, stretch_from
from aita_obs.signals.predicting._recent import Recent

# Features are computed for so many fits at once, which bounds the memory they take.
_FITS_AT_ONCE = 16


class _Span(NamedTuple):
    """A fit learns from `oldest` up to `fitted_at`, and scores `first` up to `last`."""

    oldest: int
    fitted_at: int
    first: int
    last: int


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
class _Place:
    """A fit, with its margins and scores of the bars from `span.first`."""

    span: _Span
    fit: Fit | _NoFit
    margins: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, span: _Span, fit: Fit | _NoFit, margins: np.ndarray) -> "_Place":
        if isinstance(fit, Fit):
            return cls(span, fit, margins, fit.calibration.apply(margins))
        return cls(span, fit, margins, margins + fit.rate)

    def record(self, positions: np.ndarray) -> np.ndarray | None:
        """Return the margins of those bars that came after the fit."""
        unseen = positions[positions >= self.span.fitted_at] - self.span.first
        return self.margins[unseen] if isinstance(self.fit, Fit) else None

    def stretch(self, first: int) -> Stretch:
        before, scores = np.split(self.scores, [first - self.span.first])
        if isinstance(fit := self.fit, Fit):
            used = fit.ranker.features
            return stretch_from(
                first, scores, before, native=fit.threshold, features=used
            )
        failure = fit.note if np.isnan(fit.rate) else ""
        return stretch_from(
            first, scores, before, native=1.0, notes=(fit.note,), failure=failure
        )


class PredictorScorer:
    """Scores each bar with the probability that the next one is an anomaly."""

    def __init__(
        self,
        predictor: Predictor,
        features: str | Features,
        other: Bars | None,
        settings: Settings,
    ) -> None:
        seed = settings.seed if predictor.seed is None else predictor.seed
        classifier = predictor.classifier
        if settings.causal:
            classifier = classifier.for_many_fits()
        self.predictor = replace(predictor, classifier=classifier, seed=seed)
        self.features = features
        self.other = other
        self.settings = settings
        self._place: _Place | None = None

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        if not self.settings.causal:
            (place,) = self._fitted(bars, [_Span(0, len(bars), 0, len(bars))], None)
            return [place.stretch(0)]
        stretches = []
        for place in self._walk(bars, first):
            if place.span.last > first:
                self._place = place
                stretches.append(place.stretch(max(first, place.span.fitted_at)))
                done = place.span.last - first
                progress(self.predictor.name, done, len(bars) - first)
        return stretches

    def _walk(self, bars: Bars, first: int) -> Iterator[_Place]:
        """Yield the fits that score from `first`, after any that calibrates them."""
        every, place = self.settings.predictor_refit_bars, self._place
        if max(first, every) >= len(bars):
            return
        start = max(first // every - 1, 1) * every
        if (
            place
            and start <= place.span.fitted_at <= max(first, every)
            and place.span.last <= len(bars)
        ):
            start = place.span.fitted_at + every
            yield (place := self._extended(place, bars[:start]))
        else:
            place = None
        spans = [
            _Span(
                max(0, at - self.predictor.train_bars),
                at,
                max(0, at - self.settings.threshold_scores),
                min(at + every, len(bars)),
            )
            for at in range(start, len(bars), every)
        ]
        for at in range(0, len(spans), _FITS_AT_ONCE):
            batch = spans[at : at + _FITS_AT_ONCE]
            # The threads of BLAS would take the cores from those that fit side by side.
            limit = 1 if self.predictor.classifier.built_in else None
            with threadpool_limits(limit, "blas"):
                for fitted in self._fitted(bars[: batch[-1].last], batch, place):
                    yield (place := fitted)

    def _extended(self, place: _Place, bars: Bars) -> _Place:
        """Score the bars that have come since."""
        if (first := place.span.last) == len(bars):
            return place
        span, fit = place.span._replace(last=len(bars)), place.fit
        recent = self._recent(bars, first, labelling=False)
        ranker = fit.ranker if isinstance(fit, Fit) else None
        fresh = _Place.of(span, fit, recent.margins(ranker, first, len(bars)))
        margins = np.append(place.margins, fresh.margins)
        return _Place(span, fit, margins, np.append(place.scores, fresh.scores))

    def _fitted(
        self, bars: Bars, spans: Sequence[_Span], previous: _Place | None
    ) -> Iterator[_Place]:
        """Make consecutive fits side by side. Each is calibrated by the one before."""
        predictor, oldest = self.predictor, min(spans[0].oldest, spans[0].first)
        recent = self._recent(bars, oldest, labelling=True)

        def learn(span: _Span) -> tuple[Examples, Ranker | None, np.ndarray]:
            known = slice(recent.before(span.oldest), recent.before(span.fitted_at))
            labels = Labels(recent.moves, predictor.rules, known, recent.divergence)
            examples = Examples.of(predictor, recent.table, labels, known.stop - 1)
            ranker = Ranker.of(examples) if examples.enough else None
            return examples, ranker, recent.margins(ranker, span.first, span.last)

        # Nothing says that a user's classifier may run in several threads.
        learnt = (in_threads if predictor.classifier.built_in else map)(learn, spans)
        for span, (examples, ranker, margins) in zip(spans, learnt, strict=True):
            fit: Fit | _NoFit
            if ranker is None:
                fit = _NoFit.of(examples, bars[: span.fitted_at])
            else:
                scoring = recent.position(examples.predicted - 1)
                record = previous.record(scoring) if previous else None
                fit = Fit.of(examples, ranker, record)
            yield (previous := _Place.of(span, fit, margins))

    def _recent(self, bars: Bars, first: int, labelling: bool) -> Recent:
        return Recent.of(
            bars,
            first,
            self.predictor,
            self.features,
            self.other,
            self.settings,
            labelling=labelling,
        )
