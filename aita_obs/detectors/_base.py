"""What every detector does."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from aita_obs.core import InputError, TooLittleData


class Detector(ABC):
    """Learns what is usual from training rows, then scores any row by itself.

    Attributes
    ----------
    training_scores : array of shape (n_rows,)
        Set by `fit`. No row counts as its own neighbour.
    """

    training_scores: np.ndarray
    _n_features: int | None = None

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def min_rows(self) -> int:
        """The fewest training rows that the parameters allow."""
        return 2

    def fit(self, rows: Any) -> Self:
        """Learn from finite `rows` of shape (n_rows, n_features), as they are given."""
        rows = _as_rows(rows)
        if len(rows) < self.min_rows:
            raise TooLittleData(
                f"{self.name} needs at least {self.min_rows} training rows, got "
                f"{len(rows)}. Give it more rows, or lower its parameters."
            )
        self.training_scores = self._fit(rows)
        self._n_features = rows.shape[1]
        return self

    def score(self, rows: Any) -> np.ndarray:
        """Return a score for each row, which no other row of the batch affects."""
        if self._n_features is None:
            raise InputError(f"{self.name} is not fitted. Call fit(rows) first.")
        rows = _as_rows(rows)
        if rows.shape[1] != self._n_features:
            raise InputError(
                f"{self.name} was fitted on {self._n_features} features, got "
                f"{rows.shape[1]}. Pass rows of shape (n_rows, {self._n_features})."
            )
        return self._score(rows) if len(rows) else np.empty(0)

    @abstractmethod
    def _fit(self, rows: np.ndarray) -> np.ndarray:
        """Learn from checked rows, and return their scores."""

    @abstractmethod
    def _score(self, rows: np.ndarray) -> np.ndarray: ...


def _as_rows(values: Any) -> np.ndarray:
    try:
        # Read-only arrays, which pandas hands out, would compile each kernel again.
        rows = np.require(values, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"Rows must be a table of numbers: {error}.") from None
    if rows.ndim == 1:
        rows = rows.reshape(-1, 1)
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(f"Pass rows of shape (n_rows, n_features), not {rows.shape}.")
    if not np.isfinite(rows).all():
        raise InputError("Rows hold NaN or infinite values. Drop those rows first.")
    return rows
