"""Histogram-based outlier score (Goldstein and Dengel, 2012), as PyOD defines it."""

from collections.abc import Iterator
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
    quick = True
    order = "F"

    def _fit(self, rows: np.ndarray) -> np.ndarray:
        n_bins = self.params["n_bins"]
        low, high = rows.min(axis=0), rows.max(axis=0)
        # A constant feature gets a range of 1, as in NumPy, unless rounding forbids.
        size = np.maximum(np.abs(low), np.abs(high))
        least = np.maximum(4 * n_bins * np.spacing(size), 1e-300)
        margin = np.where(high - low < least, np.maximum(0.5, least), 0)
        edges = np.linspace(low - margin, high + margin, n_bins + 1, axis=1)
        self._edges, self._costs = np.ascontiguousarray(edges), []
        scores = np.zeros(len(rows))
        placed = zip(self._placed(rows), np.diff(self._edges), strict=True)
        for (slots, counts), widths in placed:
            densities = (counts[:-1:2] + counts[1::2]) / widths / len(rows)
            costs = -np.log2(densities + self.params["alpha"])
            # PyOD counts a value on an edge in the bin above, and scores it below.
            by_slot = np.concatenate([costs[:1], costs.repeat(2)])
            by_slot[-1] = costs.max()
            self._costs.append(by_slot)
            _add_costs(slots, by_slot, scores)
        return scores

    def _score(self, rows: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(rows))
        for (slots, _), costs in zip(self._placed(rows), self._costs, strict=True):
            _add_costs(slots, costs, scores)
        return scores

    def _placed(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield for each feature the rows' slots, and how many rows each slot has."""
        slots = np.empty(len(rows), np.uint32)
        for column, edges in zip(rows.T, self._edges, strict=True):
            counts = np.zeros(2 * len(edges) - 1, np.int64)
            _place(column, edges, self.params["tol"], slots, counts)
            yield slots, counts


@kernel()
def _add_costs(slots: np.ndarray, costs: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(slots)):
        scores[row] += costs[slots[row]]


@kernel()
def _place(
    values: np.ndarray,
    edges: np.ndarray,
    tol: float,
    slots: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write 2 × bin on its lower edge, 1 more inside it, and 2 × n_bins far out."""
    last = len(edges) - 2
    low, high, scale = edges[0], edges[-1], (last + 1) / (edges[-1] - edges[0])
    below, above = tol * (edges[1] - low), tol * (high - edges[last])
    for row in range(len(values)):
        value = values[row]
        at = int(min(max((value - low) * scale, 0.0), last))
        lower, upper = edges[np.uint64(at)], edges[np.uint64(at + 1)]
        if lower < value < upper:
            slots[row] = 2 * at + 1
        elif low - value > below or value - high > above:
            slots[row] = 2 * last + 2
        else:
            # Rounding may have put a value at an edge in the bin beside its own.
            at = min(max(at + (value >= upper) - (value < lower), 0), last)
            slots[row] = 2 * at + (value != edges[at])
        counts[slots[row]] += 1
