"""Fit a detector on earlier bars, and score the bars that follow."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from aita_obs.core import Progress, Settings, TooLittleData
from aita_obs.detectors import Detector, Scaling
from aita_obs.features import Features
from aita_obs.market import Bars
from aita_obs.signals._scorer import Stretch, stretch_from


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


@dataclass(frozen=True)
class Fit:
    """A fitted detector, with the columns and the scaling of its training rows."""

    detector: Detector
    columns: np.ndarray
    scaling: Scaling
    training_scores: np.ndarray

    @classmethod
    def of(cls, prototype: Detector, rows: np.ndarray) -> "Fit":
        """Fit a copy of `prototype` on the rows that are whole."""
        known = np.isfinite(rows)
        # Each fit decides for itself, so that a book which starts late or stops early
        # neither silences the other features nor reveals its future.
        counts = np.einsum("ij->j", known, dtype=np.int64)
        columns = np.flatnonzero(2 * counts >= max(counts.max(), 1))
        whole = known[:, columns].all(axis=1)
        if not len(columns) or not whole.any():
            raise TooLittleData(
                "No training bar has a value for every feature. "
                "Give more bars, or leave out the features that are mostly missing."
            )
        training = rows[whole].take(columns, axis=1)
        scaling = Scaling.of(training)
        detector = copy(prototype).fit(scaling.apply(training))
        scores = np.full(len(rows), np.nan)
        scores[whole] = detector.training_scores
        return cls(detector, columns, scaling, scores)

    def score(self, rows: np.ndarray) -> np.ndarray:
        rows = rows.take(self.columns, axis=1)
        whole = np.isfinite(rows).all(axis=1)
        scores = np.full(len(rows), np.nan)
        scores[whole] = self.detector.score(self.scaling.apply(rows[whole]))
        return scores


class DetectorScorer:
    """Scores bars with a detector, walk-forward or on the whole sample."""

    def __init__(
        self, detector: Detector, features: Features, settings: Settings
    ) -> None:
        self.detector = detector
        self.features = features
        self.settings = settings
        self._fit: Fit | TooLittleData | None = None
        self._fitted_at = -1
        # Scores and rows of the bars just before `_scored_to` and `_rows_to`.
        self._scores, self._scored_to = np.empty(0), 0
        self._rows, self._rows_to = np.empty((0, len(features.names))), 0

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        if not self.settings.causal:
            fit = Fit.of(self.detector, self.features.rows(bars, 0, len(bars)))
            return [self._stretch(fit, 0, fit.training_scores, np.empty(0))]
        stretches, position = [], first
        while position < len(bars):
            fitted_at, next_fit = fit_span(position, self.settings)
            last = min(next_fit, len(bars))
            if fitted_at:
                stretches.append(self._walk(bars, fitted_at, position, last))
            position = last
            progress(self.detector.name, position - first, len(bars) - first)
        return stretches

    def _walk(self, bars: Bars, fitted_at: int, first: int, last: int) -> Stretch:
        if fitted_at != self._fitted_at or last < self._scored_to:
            self._refit(bars, fitted_at)
        if not isinstance(self._fit, Fit):
            missing = np.full(last - first, np.nan)
            note = f"Some bars have no score, as a fit failed: {self._fit}"
            return stretch_from(first, missing, np.empty(0), notes=(note,))
        if last > self._scored_to:
            fresh = self._fit.score(self._read(bars, self._scored_to, last))
            self._scores, self._scored_to = np.concatenate([self._scores, fresh]), last
        before, scores = np.split(self._scores, [len(self._scores) - (last - first)])
        return self._stretch(self._fit, first, scores, before)

    def _refit(self, bars: Bars, at: int) -> None:
        rows = self._read(bars, max(0, at - self._memory_bars), at)
        older, training = np.split(rows, [max(0, len(rows) - self.settings.train_bars)])
        self._fitted_at = self._scored_to = at
        try:
            self._fit = fit = Fit.of(self.detector, training)
        except TooLittleData as error:
            self._fit = error.with_traceback(None)
        else:
            self._scores = np.concatenate([fit.score(older), fit.training_scores])

    @property
    def _memory_bars(self) -> int:
        return max(self.settings.train_bars, self.settings.threshold_scores)

    def _read(self, bars: Bars, first: int, last: int) -> np.ndarray:
        """Return feature rows, computing each bar's once as the windows slide."""
        if not self._rows_to - len(self._rows) <= first <= self._rows_to <= last:
            self._rows, self._rows_to = self._rows[:0], first
        if last > self._rows_to:
            fresh = self.features.rows(bars, self._rows_to, last)
            self._rows = np.concatenate([self._rows[-self._memory_bars :], fresh])
            self._rows_to = last
        return self._rows[len(self._rows) - (last - first) :]

    def _stretch(
        self, fit: Fit, first: int, scores: np.ndarray, before: np.ndarray
    ) -> Stretch:
        used = tuple(self.features.names[column] for column in fit.columns)
        stretch = stretch_from(first, scores, before, features=used)
        if left_out := [name for name in self.features.names if name not in used]:
            note = f"A fit left out what its bars mostly lacked: {', '.join(left_out)}."
            return replace(stretch, notes=(note,))
        return stretch
