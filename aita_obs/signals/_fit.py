"""Standardised training rows, and a detector fitted on them."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings, TooLittleData
from aita_obs.detectors import LARGEST_VALUE, Detector, Scaling
from aita_obs.signals._tuning import tuned


@dataclass(frozen=True)
class Inputs:
    """The columns that a fit uses, and the scaling of its training rows."""

    columns: np.ndarray
    scaling: Scaling

    def prepare(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows are whole, and those rows standardised."""
        rows = rows.take(self.columns, axis=1)
        whole = np.isfinite(rows).all(axis=1)
        standard = self.scaling.apply(rows[whole])
        return whole, standard.clip(-LARGEST_VALUE, LARGEST_VALUE)


@dataclass(frozen=True)
class Training:
    """The whole rows of a window, ready for any detector."""

    inputs: Inputs
    whole: np.ndarray
    standard: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Training":
        columns, whole = np.arange(rows.shape[1]), np.ones(len(rows), dtype=np.bool_)
        # The usual window needs no sifting, which would take longer than EC's fit.
        if not np.abs(rows).max() <= LARGEST_VALUE:
            columns, whole = _usable(np.isfinite(rows))
            rows = rows[whole].take(columns, axis=1).clip(-LARGEST_VALUE, LARGEST_VALUE)
        rows = np.ascontiguousarray(rows)
        scaling = Scaling.of(rows)
        return cls(Inputs(columns, scaling), whole, scaling.apply(rows))

    def on_bars(self, scores: np.ndarray) -> np.ndarray:
        """Spread the whole rows' scores over the window, with NaN between them."""
        return _on_bars(self.whole, scores)


@dataclass(frozen=True)
class Fit:
    """A fitted detector, with what it takes to score raw feature rows."""

    detector: Detector
    inputs: Inputs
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
        detector.fit(training.standard)
        native = detector.native_level if settings.threshold == "native" else np.nan
        return cls(detector, training.inputs, native, notes)

    def score(self, rows: np.ndarray) -> np.ndarray:
        whole, standard = self.inputs.prepare(rows)
        return _on_bars(whole, self.detector.score(standard))


def _usable(known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns that most rows have, and which rows have all of them."""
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
    return columns, np.asarray(whole)


def _on_bars(whole: np.ndarray, scores: np.ndarray) -> np.ndarray:
    spread = np.full(len(whole), np.nan)
    spread[whole] = scores
    return spread
