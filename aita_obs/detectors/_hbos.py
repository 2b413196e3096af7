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
        self._edges = np.ascontiguousarray(edges)
        slots, counts = self._placed(rows)
        in_bins = counts[:, :-1:2] + counts[:, 1::2]
        densities = in_bins / np.diff(self._edges) / len(rows)
        costs = -np.log2(densities + self.params["alpha"])
        # PyOD counts a value on an edge in the bin above, and scores it below.
        self._costs = np.hstack([costs[:, :1], costs.repeat(2, axis=1)])
        self._costs[:, -1] = costs.max(axis=1)
        return _total_costs(slots, self._costs)

    def _score(self, rows: np.ndarray) -> np.ndarray:
        return _total_costs(self._placed(rows)[0], self._costs)

    def _placed(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, by feature, the rows' slots and how many rows each slot has."""
        slots = np.empty(rows.T.shape, np.uint32)
        counts = np.zeros((len(slots), 2 * self.params["n_bins"] + 1), np.int64)
        _place(rows.T, self._edges, self.params["tol"], slots, counts)
        return slots, counts


@kernel()
def _total_costs(slots: np.ndarray, costs: np.ndarray) -> np.ndarray:
    scores = np.empty(slots.shape[1])
    for row in range(len(scores)):
        total = 0.0
        for feature in range(len(slots)):
            total += costs[feature, slots[feature, row]]
        scores[row] = total
    return scores


@kernel()
def _place(
    columns: np.ndarray,
    all_edges: np.ndarray,
    tol: float,
    slots: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Write 2 × bin on its lower edge, 1 more inside it, and 2 × n_bins far out."""
    for feature in range(len(columns)):
        values, edges, placed = columns[feature], all_edges[feature], slots[feature]
        last, low, high = len(edges) - 2, edges[0], edges[-1]
        scale = (last + 1) / (high - low)
        # Most values lie further inside a bin than rounding could move its edges.
        clear = 0.5 - 1e-14 * (abs(low) + abs(high)) * scale
        for row in range(len(values)):
            position = min(max((values[row] - low) * scale, 0.0), last + 1.0)
            at = np.int32(position)
            placed[row] = 2 * at + (abs(position - at - 0.5) < clear)
        below, above = tol * (edges[1] - low), tol * (high - edges[last])
        for row in range(len(values)):
            if not placed[row] & 1:
                value, near = values[row], min(int(placed[row] / 2), last)
                # Rounding may have put a value at an edge in the bin beside its own.
                near = near + (value >= edges[near + 1]) - (value < edges[near])
                near = min(max(near, 0), last)
                far_out = low - value > below or value - high > above
                placed[row] = (
                    2 * last + 2 if far_out else 2 * near + (value != edges[near])
                )
            counts[feature, placed[row]] += 1
