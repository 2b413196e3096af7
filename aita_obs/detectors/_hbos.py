"""Histogram-based outlier score (Goldstein and Dengel, 2012), as PyOD defines it."""

from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Rule
from aita_obs.detectors._base import Detector, Parameter

_N_BINS = Rule(int, "Bins of equal width for each feature.", least=2, most=100_000)
_ALPHA = Rule(float, "Added to each density.", positive=True, most=1)
_TOL = Rule(float, "Bin widths by which the outer bins extend.", least=0, most=1)


class HBOS(Detector):
    """The sum over features of -log2(density + alpha).

    A value beyond the outer bins takes the lowest density of its feature.
    """

    parameters: ClassVar = {
        "n_bins": Parameter(10, _N_BINS, grid=(10, 20, 50)),
        "alpha": Parameter(0.1, _ALPHA, grid=(0.1, 0.01)),
        "tol": Parameter(0.5, _TOL),
    }

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        n_bins = self.params["n_bins"]
        low, high = _extremes(rows)
        # A constant feature gets a range of 1, as in NumPy, unless rounding forbids.
        size = np.maximum(np.abs(low), np.abs(high))
        least = np.maximum(4 * n_bins * np.spacing(size), 1e-300)
        margin = np.where(high - low < least, np.maximum(0.5, least), 0)
        edges = np.linspace(low - margin, high + margin, n_bins + 1, axis=1)
        self._edges = np.ascontiguousarray(edges)
        densities = _counts(rows, self._edges) / np.diff(self._edges) / len(rows)
        costs = -np.log2(densities + self.params["alpha"])
        self._costs = np.column_stack([costs, costs.max(axis=1)])
        return self._score(rows)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return _total_costs(rows, self._edges, self._costs, self.params["tol"])


@kernel()
def _extremes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = rows[0].copy(), rows[0].copy()
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            low[feature] = min(low[feature], rows[row, feature])
            high[feature] = max(high[feature], rows[row, feature])
    return low, high


@kernel(inline="always")
def _bin(value: float, edges: np.ndarray, feature: int) -> int:
    """Return the bin whose lower edge is the last at or below `value`, or the first."""
    last = edges.shape[1] - 2
    low, high = edges[feature, 0], edges[feature, last + 1]
    at = int(min(max((value - low) / (high - low) * (last + 1), 0.0), last))
    if at > 0 and value < edges[feature, at]:
        at -= 1
    elif at < last and value >= edges[feature, at + 1]:
        at += 1
    return at


@kernel()
def _counts(rows: np.ndarray, edges: np.ndarray) -> np.ndarray:
    counts = np.zeros((len(edges), edges.shape[1] - 1))
    for row in range(len(rows)):
        for feature in range(len(edges)):
            counts[feature, _bin(rows[row, feature], edges, feature)] += 1
    return counts


@kernel()
def _total_costs(
    rows: np.ndarray, edges: np.ndarray, costs: np.ndarray, tol: float
) -> np.ndarray:
    totals, n_bins = np.zeros(len(rows)), edges.shape[1] - 1
    for row in range(len(rows)):
        for feature in range(len(edges)):
            value = rows[row, feature]
            at = _bin(value, edges, feature)
            # PyOD counts a value on an edge in the bin above, and scores it below.
            if at > 0 and value == edges[feature, at]:
                at -= 1
            low, high = edges[feature, at], edges[feature, at + 1]
            if max(low - value, value - high) > tol * (high - low):
                at = n_bins
            totals[row] += costs[feature, at]
    return totals
