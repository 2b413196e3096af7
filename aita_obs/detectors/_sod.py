"""Subspace outlier detection (Kriegel, Kröger, Schubert and Zimek, 2009)."""

from typing import Any, ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import InputError, Rule
from aita_obs.detectors._base import Parameter
from aita_obs.detectors._neighbours import N_NEIGHBORS, NeighbourDetector
from aita_obs.detectors._threads import in_parts
from aita_obs.detectors._tree import Neighbours

_REF_SET = Rule(int, "Rows in the reference set.", least=1)
_ALPHA = Rule(
    float, "A feature counts below this share of mean variance.", positive=True, most=1
)
_ROWS_PER_TASK = 4096


class SOD(NeighbourDetector):
    """Distance from a reference set, in the features where that set varies little.

    The reference set is the training rows that share most neighbours with the row;
    of those that share equally many, the nearest.
    """

    parameters: ClassVar = {
        "n_neighbors": N_NEIGHBORS,
        "ref_set": Parameter(10, _REF_SET),
        "alpha": Parameter(0.8, _ALPHA, grid=(0.8, 0.95)),
    }

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        if self.params["ref_set"] > self.k:
            raise InputError(
                f"SOD's ref_set ({self.params['ref_set']}) cannot exceed n_neighbors "
                f"({self.k}). Lower ref_set, or raise n_neighbors."
            )

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        grid = super().grid
        if tried := grid.get("n_neighbors"):
            grid["n_neighbors"] = tuple(k for k in tried if k >= self.params["ref_set"])
        return grid

    def max_rows(self, n_features: int) -> float:
        # Each row counts through its neighbours' neighbours.
        return min(super().max_rows(n_features), 3e10 // self.k**2)

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        self._starts, self._admirers = _reverse(near.indices)
        self._low, self._high = rows.min(axis=0), rows.max(axis=0)
        return self._deviations(rows, near, True)

    def _judge(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        # A row far outside all that was seen could otherwise score 0, whenever the
        # feature in which it is extreme is not one of those that count.
        beyond = rows - rows.clip(self._low, self._high)
        outside = np.sqrt((beyond * beyond).mean(axis=1))
        return np.asarray(np.maximum(self._deviations(rows, near, False), outside))

    def _deviations(
        self, rows: np.ndarray, near: Neighbours, training: bool
    ) -> np.ndarray:
        scores = np.zeros(len(rows))
        fitted = (self._tree.rows, self._starts, self._admirers)
        size, alpha = self.params["ref_set"], self.params["alpha"]

        def score(first: int, last: int) -> None:
            _deviate(*fitted, rows, *near, training, size, alpha, first, last, scores)

        in_parts(score, len(rows), _ROWS_PER_TASK)
        return scores


@kernel()
def _reverse(neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the rows that have each row as a neighbour: `admirers[starts[row]:]`."""
    n_rows, k = neighbours.shape
    starts, admirers = np.zeros(n_rows + 2, np.int64), np.empty(n_rows * k, np.uint32)
    for row in range(n_rows):
        for place in range(k):
            starts[neighbours[row, place] + 2] += 1
    for row in range(n_rows):
        starts[row + 2] += starts[row + 1]
    for row in range(n_rows):
        for place in range(k):
            admirers[starts[neighbours[row, place] + 1]] = row
            starts[neighbours[row, place] + 1] += 1
    return starts, admirers


@kernel()
def _deviate(
    fitted: np.ndarray,
    starts: np.ndarray,
    admirers: np.ndarray,
    rows: np.ndarray,
    squared: np.ndarray,
    neighbours: np.ndarray,
    training: bool,
    size: int,
    alpha: float,
    first: int,
    last: int,
    scores: np.ndarray,
) -> None:
    k, n_features = neighbours.shape[1], rows.shape[1]
    # One more than the neighbours shared, for each candidate; 0 for the other rows.
    counts = np.zeros(len(fitted), np.uint32)
    candidates, tally = np.empty(len(fitted) + 1, np.uint32), np.zeros(k + 2, np.int64)
    chosen, gaps = np.zeros(size + 1, np.int64), np.empty(size + 1)
    offsets, variances = np.empty(n_features), np.empty(n_features)
    for row in range(first, last):
        if squared[row, k - 1] == 0:
            continue  # Its reference set would be its own copies.
        for place in range(k):
            candidates[place] = neighbours[row, place]
            counts[neighbours[row, place]] = 1
        found = k
        for place in range(k):
            neighbour = neighbours[row, place]
            for at in range(
                np.uint64(starts[neighbour]), np.uint64(starts[neighbour + 1])
            ):
                other = admirers[at]
                new = counts[other] == 0
                candidates[np.uint64(found)] = other
                found += new
                counts[other] += 1 + new
        if training:
            counts[row] = 0
        for count in range(k + 2):
            tally[count] = 0
        for at in range(found):
            tally[counts[candidates[at]]] += 1
        least, above = k + 1, 0
        while above + tally[least] < size:
            above += tally[least]
            least -= 1

        taken = 0
        for at in range(found):
            other = candidates[at]
            count, counts[other] = counts[other], 0
            if count < least:
                continue
            gap = -1.0
            if count == least:
                gap = 0.0
                for feature in range(n_features):
                    gap += (rows[row, feature] - fitted[other, feature]) ** 2
            place = taken
            while place and (gap, other) < (gaps[place - 1], chosen[place - 1]):
                gaps[place], chosen[place] = gaps[place - 1], chosen[place - 1]
                place -= 1
            gaps[place], chosen[place] = gap, other
            taken = min(taken + 1, size)

        total = 0.0
        for feature in range(n_features):
            origin, mean, variance = fitted[chosen[0], feature], 0.0, 0.0
            for place in range(size):
                mean += fitted[chosen[place], feature] - origin
            mean /= size
            for place in range(size):
                variance += (fitted[chosen[place], feature] - origin - mean) ** 2
            offsets[feature] = rows[row, feature] - origin - mean
            variances[feature] = variance
            total += variance
        deviation, counted = 0.0, 0
        for feature in range(n_features):
            if variances[feature] < alpha * total / n_features:
                deviation += offsets[feature] ** 2
                counted += 1
        scores[row] = np.sqrt(deviation / max(counted, 1))
