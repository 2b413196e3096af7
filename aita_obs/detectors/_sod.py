"""Subspace outlier detection (Kriegel, Kröger, Schubert and Zimek, 2009)."""

from typing import Any, ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import InputError, Rule, in_parts
from aita_obs.detectors._base import Parameter
from aita_obs.detectors._neighbours import N_NEIGHBORS, NeighbourDetector
from aita_obs.detectors._tree import Neighbours

_REF_SET = Rule(int, "Rows in the reference set.", least=1)
_ALPHA = Rule(
    float, "A feature counts below this share of mean variance.", positive=True, most=1
)
_ROWS_PER_TASK = 2048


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
        self._starts, places = near.reverse_neighbours()
        self._reverse_neighbours = places // np.uint32(self.k)
        self._low, self._high = rows.min(axis=0), rows.max(axis=0)
        return self._deviations(rows, near, True)

    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        # A row far outside all that was seen could otherwise score 0, whenever the
        # feature in which it is extreme is not one of those that count.
        beyond = rows - rows.clip(self._low, self._high)
        outside = np.sqrt((beyond * beyond).mean(axis=1))
        return np.asarray(np.maximum(self._deviations(rows, near, False), outside))

    def _deviations(
        self, rows: np.ndarray, near: Neighbours, training: bool
    ) -> np.ndarray:
        fitted, scores = self._tree.rows, np.zeros(len(rows))
        # In the tree's order, one row after another needs the same others in cache.
        to_score = self._tree.order if training else np.arange(len(rows))
        # A row with k copies would have them for its reference set, and scores 0.
        to_score = to_score[near.squared[to_score, -1] > 0]

        def score(first: int, last: int) -> None:
            part = to_score[first:last]
            sets = np.empty((len(part), self.params["ref_set"]), np.int64)
            # In 16 bits, which hold any allowed k, they stay in the fastest cache.
            counts = np.zeros(len(fitted), np.int16)
            graph = (self._starts, self._reverse_neighbours, near.indices)
            _reference_sets(fitted, *graph, rows, part, training, counts, sets)
            _subspace_deviations(fitted, rows, part, sets, self.params["alpha"], scores)

        in_parts(score, len(to_score), _ROWS_PER_TASK)
        return scores


@kernel()
def _reference_sets(
    fitted: np.ndarray,
    starts: np.ndarray,
    reverse_neighbours: np.ndarray,
    neighbours: np.ndarray,
    rows: np.ndarray,
    part: np.ndarray,
    training: bool,
    counts: np.ndarray,
    sets: np.ndarray,
) -> None:
    """Write the reference set of each row in `part`.

    `counts` is zero but for a row's candidates: one more than the neighbours shared.
    """
    k, size = neighbours.shape[1], sets.shape[1]
    candidates = np.empty(len(fitted) + 1, np.int32)
    shared = np.empty(len(fitted) + 1, np.int32)
    chosen, gaps = np.empty(size + 1, np.int64), np.empty(size + 1)
    for position in range(len(part)):
        row, found = part[position], np.uint64(k)
        for place in range(k):
            candidates[place] = neighbours[row, place]
            counts[neighbours[row, place]] = 1
        for place in range(k):
            near = neighbours[row, place]
            for at in range(np.uint64(starts[near]), np.uint64(starts[near + 1])):
                other = reverse_neighbours[at]
                count = counts[other]
                candidates[found] = other
                found += np.uint64(count == 0)
                counts[other] = max(count, 1) + 1
        if training:
            counts[row] = 0
        for at in range(found):
            other = np.uint32(candidates[at])
            shared[at], counts[other] = counts[other], 0

        # Bisect for the least count that earns a place, and keep those that have it.
        least, too_many = 1, k + 2
        while too_many - least > 1:
            # In 32 bits, twice as many counts fit in a vector.
            middle, enough = (least + too_many) // 2, np.int32(0)
            for at in range(found):
                enough = np.int32(enough + (shared[at] >= np.int32(middle)))
            least, too_many = (middle, too_many) if enough >= size else (least, middle)
        kept = np.uint64(0)
        for at in range(found):
            other, count = candidates[at], shared[at]
            candidates[kept], shared[kept] = other, count
            kept += np.uint64(count >= least)

        for at in range(kept):
            other, gap = candidates[at], -1.0
            if shared[at] == least:
                gap = 0.0
                for feature in range(rows.shape[1]):
                    gap += (rows[row, feature] - fitted[other, feature]) ** 2
            place = min(np.int64(at), size)  # type: ignore[assignment]
            while place and (gap, other) < (gaps[place - 1], chosen[place - 1]):
                gaps[place], chosen[place] = gaps[place - 1], chosen[place - 1]
                place -= 1
            gaps[place], chosen[place] = gap, other
        for place in range(size):
            sets[position, place] = chosen[place]


@kernel()
def _subspace_deviations(
    fitted: np.ndarray,
    rows: np.ndarray,
    part: np.ndarray,
    sets: np.ndarray,
    alpha: float,
    scores: np.ndarray,
) -> None:
    n_features, size = rows.shape[1], sets.shape[1]
    offsets, variances = np.empty(n_features), np.empty(n_features)
    for position in range(len(part)):
        total = 0.0
        for feature in range(n_features):
            origin, mean, variance = fitted[sets[position, 0], feature], 0.0, 0.0
            for place in range(size):
                mean += fitted[np.uint64(sets[position, place]), feature] - origin
            mean /= size
            for place in range(size):
                value = fitted[np.uint64(sets[position, place]), feature]
                variance += (value - origin - mean) ** 2
            offsets[feature] = rows[part[position], feature] - origin - mean
            variances[feature] = variance
            total += variance
        deviation, counted = 0.0, 0
        for feature in range(n_features):
            thin = variances[feature] < alpha * total / n_features
            deviation += thin * offsets[feature] ** 2
            counted += thin
        scores[part[position]] = np.sqrt(deviation / max(counted, 1))
