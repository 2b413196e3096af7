"""Fit detectors on earlier bars, and score the bars that follow."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from aita_obs.core import InputError, Progress, Settings, TooLittleData
from aita_obs.detectors import DETECTORS, Detector, forget_shared_work, in_threads
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.signals._fit import Fit, Training
from aita_obs.signals._scorer import Stretch, stretch_from

# Features are computed for so many fits at once, which bounds the memory they take.
_SPANS_AT_ONCE = 32


def fit_span(position: int, settings: Settings) -> tuple[int, int]:
    """Return where the fit that scores a bar is made, and where the next one is.

    The first is 0 for a bar that comes before any fit.
    """
    early, every = settings.first_fit_bars, settings.refit_bars
    if position < early:
        return 0, early
    regular = position // every * every
    fits = (early, 2 * early, regular, regular + every)
    return max(f for f in fits if f <= position), min(f for f in fits if f > position)


class _Span(NamedTuple):
    """Bars to be scored by one fit."""

    fitted_at: int
    first: int
    last: int


@dataclass(frozen=True)
class _Place:
    """A fit, or why it failed, and its scores of the bars just before `scored_to`."""

    fitted_at: int
    fit: Fit | str
    scores: np.ndarray
    scored_to: int


class DetectorScorer:
    """Scores bars with a detector, walk-forward or on the whole sample."""

    def __init__(
        self, detector: Detector, features: Features, settings: Settings
    ) -> None:
        if settings.threshold == "native" and not detector.has_native_rule:
            ruled = [name for name, kind in DETECTORS.items() if kind.has_native_rule]
            raise InputError(
                f"{detector.name} has no outlier rule of its own, which "
                f"threshold='native' needs. Use one of {', '.join(ruled)}, or "
                "threshold='percentile'."
            )
        self.detector = detector
        self.features = features
        self.settings = settings
        self._place: _Place | None = None

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        (outcome,) = score_alike([self], bars, first, progress)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _resumed(self, span: _Span) -> _Place | None:
        place = self._place
        if place and place.fitted_at == span.fitted_at and place.scored_to <= span.last:
            return place
        return None

    def _first_row_needed(self, span: _Span) -> int:
        if place := self._resumed(span):
            return min(place.scored_to, span.last - 1)
        memory = max(self.settings.train_bars, self.settings.threshold_scores)
        return max(0, span.fitted_at - memory)

    def _advance(
        self,
        span: _Span,
        read: Callable[[int, int], np.ndarray],
        training: Callable[[], Training],
    ) -> _Place:
        """Score to the end of `span`, changing nothing: spans run side by side."""
        at, place = span.fitted_at, self._resumed(span)
        if place is None:
            try:
                fit = Fit.of(self.detector, training(), self.settings)
            except TooLittleData as error:
                return _Place(at, str(error), np.empty(0), span.last)
            known = training().on_bars(fit.detector.reference_scores)
            older = fit.score(read(self._first_row_needed(span), at - len(known)))
            place = _Place(at, fit, np.concatenate([older, known]), at)
        scores = place.scores
        if isinstance(place.fit, Fit):
            fresh = place.fit.score(read(place.scored_to, span.last))
            scores = np.concatenate([scores, fresh])
        return replace(place, scores=scores, scored_to=span.last)

    def _stretch(self, place: _Place, first: int) -> Stretch:
        fit, count = place.fit, place.scored_to - first
        if isinstance(fit, str):
            note = f"Some bars have no score, as a fit failed: {fit}"
            missing = np.full(count, np.nan)
            return stretch_from(first, missing, np.empty(0), notes=(note,), failure=fit)
        used = tuple(self.features.names[column] for column in fit.columns)
        notes = fit.notes + fit.detector.notes
        if left_out := ", ".join(n for n in self.features.names if n not in used):
            notes += (f"A fit left out what its bars mostly lacked: {left_out}.",)
        before, scores = place.scores[:-count], place.scores[-count:]
        return stretch_from(
            first, scores.copy(), before, native=fit.native, features=used, notes=notes
        )


def score_alike(
    scorers: Sequence[DetectorScorer], bars: Bars, first: int, progress: Progress
) -> list[list[Stretch] | Exception]:
    """Score with detectors that have the same features and settings."""
    job = _Job(scorers, bars, progress)
    try:
        if job.settings.causal:
            job.walk_forward(first)
        else:
            job.whole_sample()
    finally:
        forget_shared_work()
    return [job.errors.get(at, found) for at, found in enumerate(job.stretches)]


class _Job:
    """Scorers by position, with each one's stretches so far or its error."""

    def __init__(
        self, scorers: Sequence[DetectorScorer], bars: Bars, progress: Progress
    ) -> None:
        self.scorers, self.bars = scorers, bars
        self.features, self.settings = scorers[0].features, scorers[0].settings
        self.stretches: list[list[Stretch]] = [[] for _ in scorers]
        self.errors: dict[int, Exception] = {}
        alone = scorers[0].detector.name
        task = alone if len(scorers) == 1 else f"{len(scorers)} detectors"
        self.progress = partial(progress, task)
        safe = all(scorer.detector.thread_safe for scorer in scorers)
        quick = all(scorer.detector.quick for scorer in scorers)
        # Spans are of one size, but families of detectors are not.
        threaded = partial(in_threads, even=self.settings.causal)
        self.each = threaded if safe and not quick else map

    def whole_sample(self) -> None:
        n_bars = len(self.bars)
        training = Training.of(self.features.rows(self.bars, 0, n_bars))

        def run(family: list[int]) -> None:
            for at in family:
                scorer = self.scorers[at]
                try:
                    fit = Fit.of(scorer.detector, training, self.settings)
                    scores = training.on_bars(fit.detector.training_scores)
                    place = _Place(0, fit, scores, n_bars)
                    self.stretches[at].append(scorer._stretch(place, 0))
                except Exception as error:
                    self.errors[at] = error

        families: dict[object, list[int]] = {}
        for at, scorer in enumerate(self.scorers):
            families.setdefault(scorer.detector.shares or at, []).append(at)
        # The largest family takes longest, so it starts first.
        tasks = sorted(families.values(), key=len, reverse=True)
        for done, _ in enumerate(self.each(run, tasks)):
            self.progress(done + 1, len(tasks))

    def walk_forward(self, first: int) -> None:
        self._refuse_large_fits()
        spans = self._spans(first)
        while self._running and (batch := list(islice(spans, _SPANS_AT_ONCE))):
            running = [self.scorers[at] for at in self._running]
            low = min(s._first_row_needed(span) for s in running for span in batch)
            rows = self.features.rows(self.bars, low, batch[-1].last)
            places: dict[int, _Place] = {}
            results = self.each(partial(self._cover, rows, low), batch)
            for span, places in zip(batch, results, strict=True):
                for at, place in places.items():
                    self.stretches[at].append(
                        self.scorers[at]._stretch(place, span.first)
                    )
                self.progress(span.last - first, len(self.bars) - first)
            for at, place in places.items():
                self.scorers[at]._place = place

    @property
    def _running(self) -> list[int]:
        return [at for at in range(len(self.scorers)) if at not in self.errors]

    def _refuse_large_fits(self) -> None:
        """Fail at the start, and not once the window has grown too large."""
        last_fit, _ = fit_span(len(self.bars) - 1, self.settings)
        n_rows = min(last_fit, self.settings.train_bars)
        for at, scorer in enumerate(self.scorers):
            try:
                if n_rows >= scorer.detector.min_rows:
                    scorer.detector.check_size(n_rows, len(self.features.names))
            except InputError as error:
                self.errors[at] = error

    def _spans(self, position: int) -> Iterator[_Span]:
        while position < len(self.bars):
            fitted_at, next_fit = fit_span(position, self.settings)
            last = min(next_fit, len(self.bars))
            if fitted_at:
                yield _Span(fitted_at, position, last)
            position = last

    def _cover(self, rows: np.ndarray, low: int, span: _Span) -> dict[int, _Place]:
        """Take each scorer through one span; `rows` start at position `low`."""

        def read(first: int, last: int) -> np.ndarray:
            return rows[first - low : last - low]

        @cache
        def training() -> Training:
            oldest = max(0, span.fitted_at - self.settings.train_bars)
            return Training.of(read(oldest, span.fitted_at))

        places = {}
        for at in self._running:
            try:
                places[at] = self.scorers[at]._advance(span, read, training)
            except Exception as error:
                self.errors.setdefault(at, error)
        return places
