"""OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999), as a score."""

from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._layout import LANES, as_blocks
from aita_obs.detectors._neighbours import MIN_SAMPLES, NeighbourDetector
from aita_obs.detectors._select import argmin
from aita_obs.detectors._simd import (
    distances_to_row,
    first_lane,
    larger_of,
    smaller_of,
    within_each,
)
from aita_obs.detectors._tree import Neighbours

_FIRST_RESET_STEP = 16


class OPTICS(NeighbourDetector):
    """Reachability: the least of max(distance, core distance) over the fitted rows.

    A training row is reached from those before it in the cluster order, which gives
    the reachability plot. The first has none before it, and is reached from all.
    """

    parameters: ClassVar = {"min_samples": MIN_SAMPLES}

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        self._cores = near.squared[:, -1].copy()
        scores, by_core = np.empty(len(rows)), np.argsort(self._cores)
        visited, tracked = (as_blocks(np.full(rows.shape, np.nan)) for _ in range(2))
        starts, places = near.reverse_neighbours()
        graph = starts, places // np.uint32(self.k), near.squared.take(places)
        _cluster_order(rows, self._cores, by_core, *graph, visited, tracked, scores)
        scores = np.sqrt(scores)
        opening = Neighbours(near.squared[:1], near.indices[:1])
        scores[:1] = self._least_reachability(rows[:1], opening, self._cores, True)
        return np.asarray(scores)

    def _score_from(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        return self._least_reachability(rows, near, self._cores, False)


@kernel()
def _cluster_order(
    rows: np.ndarray,
    cores: np.ndarray,
    by_core: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    squared: np.ndarray,
    visited: np.ndarray,
    tracked: np.ndarray,
    result: np.ndarray,
) -> None:
    """Walk the cluster order from row 0, and write each squared reachability.

    Of equally reachable rows the earliest goes first, as in scikit-learn. From
    `starts[row]` on, `others` lists the rows that have it as a neighbour, and `squared`
    their distances.

    Only its own neighbours can reach a row at less than its core distance, and most
    rows are visited before the walk has to go so far. The few others are then tracked:
    measured from every row so far, and from each later one. `visited` and `tracked`
    are buffers for those two sets of rows, as blocks of NaN.
    """
    n_rows, size = len(rows), len(visited) * LANES
    # A visited row's reach is NaN. `block_minima` has the least reach of each block.
    reach, block_minima = np.empty(size), np.empty((len(visited) // LANES + 1) * LANES)
    floors, limits, row_at = np.empty(size), np.empty(size), np.empty(size, np.int64)
    measured, least = np.empty(LANES), np.empty(LANES)
    for at in range(size):
        reach[at] = np.inf
    for at in range(len(block_minima)):
        block_minima[at] = np.inf
    row, level, n_checked, n_tracked, reset_step = 0, np.inf, 0, 0, _FIRST_RESET_STEP
    for step in range(n_rows):
        result[row], reach[row], floors[step] = level, np.nan, cores[row]
        for feature in range(rows.shape[1]):
            visited[step // LANES, feature, step % LANES] = rows[row, feature]
        own_block, low = row // LANES, np.inf
        for at in range(own_block * LANES, (own_block + 1) * LANES):
            low = reach[at] if reach[at] < low else low
        block_minima[own_block] = low

        for at in range(starts[row], starts[row + 1]):
            _lower(reach, block_minima, others[at], max(squared[at], cores[row]))
        # A start among sparse rows has most others tracked, which is soon needless.
        if step == reset_step:
            n_checked, n_tracked, reset_step = 0, 0, 4 * reset_step
        for block in range((n_tracked + LANES - 1) // LANES):
            distances_to_row(tracked, block, rows, row, measured, 0)
            nearer = within_each(measured, 0, limits, block * LANES)
            while nearer:
                at = block * LANES + first_lane(nearer)
                nearer &= nearer - 1
                if at < n_tracked:
                    distance = measured[at % LANES]
                    _lower(reach, block_minima, row_at[at], max(distance, cores[row]))
                    limits[at] = reach[row_at[at]]

        own_block = max(argmin(block_minima), 0)
        level = block_minima[own_block]
        row = own_block * LANES
        while level < np.inf and reach[row] != level:
            row += 1
        while n_checked < n_rows and cores[by_core[n_checked]] <= level:
            other = by_core[n_checked]
            n_checked += 1
            if not reach[other] > cores[other]:
                continue
            for lane in range(LANES):
                least[lane] = np.inf
            for block in range(step // LANES + 1):
                distances_to_row(visited, block, rows, other, measured, 0)
                larger_of(measured, 0, floors, block * LANES, measured, 0)
                smaller_of(least, 0, measured, 0, least, 0)
            low = np.inf
            for lane in range(LANES):
                low = min(low, least[lane])
            _lower(reach, block_minima, other, low)
            if (reach[other], other) < (level, row):
                level, row = reach[other], other
            for feature in range(rows.shape[1]):
                tracked[n_tracked // LANES, feature, n_tracked % LANES] = rows[
                    other, feature
                ]
            limits[n_tracked], row_at[n_tracked] = reach[other], other
            n_tracked += 1


@kernel(inline="always")
def _lower(reach: np.ndarray, block_minima: np.ndarray, row: int, value: float) -> None:
    if value < reach[row]:
        reach[row], block_minima[row // LANES] = (
            value,
            min(block_minima[row // LANES], value),
        )
