"""OPTICS (Ankerst, Breunig, Kriegel and Sander, 1999), as a score."""

from typing import ClassVar

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._blocks import LANES, as_blocks, first_lane, to_row, within
from aita_obs.detectors._neighbours import MIN_SAMPLES, NeighbourDetector
from aita_obs.detectors._tree import Neighbours


class OPTICS(NeighbourDetector):
    """Reachability: the least of max(distance, core distance) over the fitted rows.

    A training row is reached from those before it in the cluster order, which gives
    the reachability plot. The first has none before it, and is reached from all.
    """

    parameters: ClassVar = {"min_samples": MIN_SAMPLES}

    def _learn(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        self._cores = near.squared[:, -1].copy()
        scores = np.sqrt(_reachability(rows, as_blocks(rows), self._cores))
        opening = Neighbours(near.squared[:1], near.indices[:1])
        scores[:1] = self._least_reach(rows[:1], opening, self._cores, True)
        return np.asarray(scores)

    def _judge(self, rows: np.ndarray, near: Neighbours) -> np.ndarray:
        return self._least_reach(rows, near, self._cores, False)


@kernel()
def _reachability(
    rows: np.ndarray, waiting: np.ndarray, cores: np.ndarray
) -> np.ndarray:
    """Walk the cluster order from row 0, and return each squared reachability.

    The rows not yet visited are packed at the front of `waiting`, which is used up.
    Of equally reachable rows the earliest goes first, as in scikit-learn.
    """
    left = len(rows)
    result, measured = np.empty(left), np.empty(LANES)
    reach, row_at = np.empty(len(waiting) * LANES), np.arange(len(waiting) * LANES)
    for slot in range(len(reach)):
        reach[slot] = np.inf
    # The slot of each block's most reachable row.
    best = np.arange(len(waiting)) * LANES
    slot = 0
    while left:
        row = row_at[slot]
        result[row] = reach[slot]
        left -= 1
        reach[slot], row_at[slot] = reach[left], row_at[left]
        for feature in range(rows.shape[1]):
            moved = waiting[left // LANES, feature, left % LANES]
            waiting[slot // LANES, feature, slot % LANES] = moved
            waiting[left // LANES, feature, left % LANES] = np.nan
        for block in (slot // LANES, left // LANES):
            best[block] = block * LANES
            for at in range(block * LANES + 1, min((block + 1) * LANES, left)):
                if _sooner(reach, row_at, at, best[block]):
                    best[block] = at
        slot = 0
        for block in range((left + LANES - 1) // LANES):
            to_row(waiting, block, rows, row, measured, 0)
            nearer = within(measured, reach, block * LANES, 1)
            while nearer:
                lane = first_lane(nearer)
                nearer &= nearer - 1
                at = block * LANES + lane
                reach[at] = min(reach[at], max(measured[lane], cores[row]))
                if _sooner(reach, row_at, at, best[block]):
                    best[block] = at
            if _sooner(reach, row_at, best[block], slot):
                slot = best[block]
    return result


@kernel(inline="always")
def _sooner(reach: np.ndarray, row_at: np.ndarray, a: int, b: int) -> bool:
    return (reach[a] < reach[b]) | ((reach[a] == reach[b]) & (row_at[a] < row_at[b]))  # type: ignore[no-any-return]
