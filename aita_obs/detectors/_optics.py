"""OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999), as a score."""

from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._blocks import (
    LANES,
    as_blocks,
    first_lane,
    larger_of,
    smaller_of,
    to_row,
    within_each,
)
from aita_obs.detectors._neighbours import MIN_SAMPLES, NeighbourDetector
from aita_obs.detectors._tree import Neighbours

_FIRST_REST = 16


class OPTICS(NeighbourDetector):
    """Reachability: the least of max(distance, core distance) over the fitted rows.

    A training row is reached from those before it in the cluster order, which gives
    the reachability plot. The first has none before it, and is reached from all.
    """

    parameters: ClassVar = {"min_samples": MIN_SAMPLES}

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        self._cores = near.squared[:, -1].copy()
        scores, by_core = np.empty(len(rows)), np.argsort(self._cores)
        visited, awake = (as_blocks(np.full(rows.shape, np.nan)) for _ in range(2))
        graph = (near.squared, *near.admirers())
        _walk(rows, self._cores, by_core, *graph, visited, awake, scores)
        scores = np.sqrt(scores)
        opening = Neighbours(near.squared[:1], near.indices[:1])
        scores[:1] = self._least_reach(rows[:1], opening, self._cores, True)
        return np.asarray(scores)

    def _judge(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        return self._least_reach(rows, near, self._cores, False)


@kernel()
def _walk(
    rows: np.ndarray,
    cores: np.ndarray,
    by_core: np.ndarray,
    squared: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    visited: np.ndarray,
    awake: np.ndarray,
    result: np.ndarray,
) -> None:
    """Walk the cluster order from row 0, and write each squared reachability.

    Of equally reachable rows the earliest goes first, as in scikit-learn.

    Only its own neighbours can reach a row at less than its core distance, and most
    rows are visited before the walk has to go so far. The few others are then woken:
    measured from every row so far, and from each later one. `visited` and `awake` are
    room for those two sets of rows, as blocks of NaN.
    """
    n_rows, k = squared.shape
    size = len(visited) * LANES
    # A visited row's reach is NaN. `lows` holds the least reach in each block of rows.
    reach, lows = np.empty(size), np.empty(len(visited))
    floors, limits, row_at = np.empty(size), np.empty(size), np.empty(size, np.int64)
    measured, least = np.empty(LANES), np.empty(LANES)
    for at in range(size):
        reach[at] = lows[at // LANES] = np.inf
    row, level, n_asked, n_awake, rest = 0, np.inf, 0, 0, _FIRST_REST
    for step in range(n_rows):
        result[row], reach[row], floors[step] = level, np.nan, cores[row]
        for feature in range(rows.shape[1]):
            visited[step // LANES, feature, step % LANES] = rows[row, feature]
        home, low = row // LANES, np.inf
        for at in range(home * LANES, (home + 1) * LANES):
            low = reach[at] if reach[at] < low else low
        lows[home] = low

        for at in range(starts[row], starts[row + 1]):
            other = places[at] // k
            distance = squared[other, places[at] - other * k]
            _lower(reach, lows, other, max(distance, cores[row]))
        # A start among sparse rows wakes most of the others, who need not stay so.
        if step == rest:
            n_asked, n_awake, rest = 0, 0, 4 * rest
        for block in range((n_awake + LANES - 1) // LANES):
            to_row(awake, block, rows, row, measured, 0)
            nearer = within_each(measured, limits, block * LANES)
            while nearer:
                at = block * LANES + first_lane(nearer)
                nearer &= nearer - 1
                if at < n_awake:
                    distance = measured[at % LANES]
                    _lower(reach, lows, row_at[at], max(distance, cores[row]))
                    limits[at] = reach[row_at[at]]

        home, level = 0, np.inf
        for block in range(len(lows)):
            if lows[block] < level:
                home, level = block, lows[block]
        row = home * LANES
        while level < np.inf and reach[row] != level:
            row += 1
        while n_asked < n_rows and cores[by_core[n_asked]] <= level:
            other = by_core[n_asked]
            n_asked += 1
            if not reach[other] > cores[other]:
                continue
            for lane in range(LANES):
                least[lane] = np.inf
            for block in range(step // LANES + 1):
                to_row(visited, block, rows, other, measured, 0)
                larger_of(measured, 0, floors, block * LANES, measured, 0)
                smaller_of(least, 0, measured, 0, least, 0)
            low = np.inf
            for lane in range(LANES):
                low = min(low, least[lane])
            _lower(reach, lows, other, low)
            if (reach[other], other) < (level, row):
                level, row = reach[other], other
            for feature in range(rows.shape[1]):
                awake[n_awake // LANES, feature, n_awake % LANES] = rows[other, feature]
            limits[n_awake], row_at[n_awake] = reach[other], other
            n_awake += 1


@kernel(inline="always")
def _lower(reach: np.ndarray, lows: np.ndarray, row: int, value: float) -> None:
    if value < reach[row]:
        reach[row], lows[row // LANES] = value, min(lows[row // LANES], value)
