"""Standardised training rows, and a detector fitted on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aita_obs.core import Settings, TooLittleData
from aita_obs.detectors import LARGEST_VALUE, Detector, Scaling
from aita_obs.signals._tuning import tuned

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Training:
    """A window's whole `rows`, in the `columns` that most of the window has."""

    columns: np.ndarray
    whole: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, window: np.ndarray) -> "Training":
        columns = np.arange(window.shape[1])
        whole, rows = _whole_rows(window)
        if not whole.all():
            # Each fit decides for itself, so that a book which starts late or stops
            # early neither silences the other features nor reveals its future.
            counts = np.array([np.count_nonzero(c) for c in np.isfinite(window.T)])
            columns = np.flatnonzero(2 * counts >= counts.max())
            if len(columns) < len(counts):
                whole, rows = _whole_rows(window[:, columns])
        if not len(rows):
            raise TooLittleData(
                "No training bar has a value for every feature. "
                "Give more bars, or leave out the features that are mostly missing."
            )
        return cls(columns, whole, rows)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.rows)

    @cached_property
    def standard(self) -> np.ndarray:
        # In blocks, since a whole sample has no room for one more copy.
        standard = np.empty(self.rows.shape)
        for first in range(0, len(standard), _ROWS_AT_ONCE):
            block = slice(first, first + _ROWS_AT_ONCE)
            standard[block] = self.scaling.apply(self.rows[block])
        return standard

    def on_bars(self, scores: np.ndarray) -> np.ndarray:
        """Spread the whole rows' scores over the window, with NaN between them."""
        return _on_bars(self.whole, scores)


@dataclass(frozen=True)
class Fit:
    """A fitted detector, with what it takes to score raw feature rows."""

    detector: Detector
    columns: np.ndarray
    scaling: Scaling | None
    native: float
    notes: tuple[str, ...]

    @classmethod
    def of(cls, prototype: Detector, training: Training, settings: Settings) -> "Fit":
        """Fit a copy of `prototype`, which stays as it is."""
        seed = prototype.params["seed"]
        detector = prototype.varied(seed=settings.seed if seed is None else seed)
        notes: tuple[str, ...] = ()
        if settings.tune:
            detector, note = tuned(detector, training.standard)
            notes = (note,)
        scaling = None if detector.scale_free else training.scaling
        detector.fit(training.standard if scaling else training.rows)
        native = detector.native_level if settings.threshold == "native" else np.nan
        return cls(detector, training.columns, scaling, native, notes)

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Score raw rows. One that lacks a feature of this fit gets NaN."""
        if not len(rows):
            return np.empty(0)
        if len(self.columns) < rows.shape[1]:
            rows = rows[:, self.columns]
        whole, rows = _whole_rows(rows)
        if self.scaling:
            rows = self.scaling.apply(rows).clip(-LARGEST_VALUE, LARGEST_VALUE)
        return _on_bars(whole, self.detector.score(rows))


def _whole_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows have every feature, and those rows within a safe range."""
    # With few features, NumPy is several times as fast along columns as along rows.
    columns = np.ascontiguousarray(rows.T)
    if -LARGEST_VALUE <= columns.min() <= columns.max() <= LARGEST_VALUE:
        return np.ones(len(rows), np.bool_), columns.T
    whole = np.isfinite(columns).all(axis=0)
    kept = np.empty((len(columns), np.count_nonzero(whole)))
    for into, column in zip(kept, columns, strict=True):
        into[:] = column[whole]
    return whole, kept.clip(-LARGEST_VALUE, LARGEST_VALUE, out=kept).T


def _on_bars(whole: np.ndarray, scores: np.ndarray) -> np.ndarray:
    if len(scores) == len(whole):
        return scores
    spread = np.full(len(whole), np.nan)
    spread[whole] = scores
    return spread
