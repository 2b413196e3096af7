"""Exact nearest neighbours: a k-d tree whose leaves are blocks, searched by blocks."""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._blocks import (
    LANES,
    as_blocks,
    first_lane,
    to_box,
    to_row,
    within,
)
from aita_obs.detectors._select import select
from aita_obs.detectors._threads import in_parts

_BLOCKS_PER_TASK = 48


class Neighbours(NamedTuple):
    """Shape (n_rows, k) each, nearest first; of equally near rows, the earlier."""

    squared: np.ndarray
    indices: np.ndarray


class Tree:
    """The training rows, arranged so that a search can pass over most of them."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows.copy()
        self._order, self._features, self._cuts = _arrange(self.rows)
        self._leaves = as_blocks(rows[self._order])
        sides = [extreme.reduce(self._leaves, axis=2) for extreme in (np.fmin, np.fmax)]
        self._boxes = np.stack(sides, axis=2)
        self._earliest = np.minimum.reduceat(self._order, range(0, len(rows), LANES))

    def nearest(
        self,
        rows: np.ndarray,
        k: int,
        own: np.ndarray | None = None,
        floors: np.ndarray | None = None,
    ) -> Neighbours:
        """Find the `k` training rows nearest to each of `rows`.

        Parameters
        ----------
        own : array of shape (n_rows,), optional
            Each row's index among the training rows, which is then left out.
        floors : array of shape (n_training_rows,), optional
            No squared distance to a training row counts as less than its floor.
        """
        own = np.full(len(rows), -1) if own is None else own
        floors = np.zeros(len(self.rows)) if floors is None else floors
        homes = _homes(rows, self._features, self._cuts)
        # Rows that are near each other need the same leaves, so they search together.
        turn = np.argsort(homes, kind="stable")
        blocks = as_blocks(rows[turn])
        found = Neighbours(np.empty((len(rows), k)), np.empty((len(rows), k), np.int32))
        tree = (self._leaves, self._boxes, self._earliest, self._order, floors)

        def search(first: int, last: int) -> None:
            _search(*tree, rows, blocks, turn, homes, own, first, last, *found)

        in_parts(search, len(blocks), _BLOCKS_PER_TASK)
        return found


@kernel()
def _middle(low: int, high: int) -> int:
    """Split leaves at a power of two: `leaf ^ n` then moves away as `n` grows."""
    half = 1
    while 2 * half < high - low:
        half *= 2
    return low + half


@kernel()
def _arrange(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows' order, and the feature and value of the cut before each leaf."""
    n_rows, n_features = rows.shape
    n_leaves = (n_rows + LANES - 1) // LANES
    order, keys = np.arange(n_rows), np.empty(n_rows)
    features, cuts = np.zeros(n_leaves, np.int64), np.zeros(n_leaves)
    pending = [(0, n_leaves)]
    while pending:
        low, high = pending.pop()
        if high - low < 2:
            continue
        middle = _middle(low, high)
        first, last = low * LANES, min(high * LANES, n_rows)
        widest, step = -1.0, 1 + (last - first) // 256
        for feature in range(n_features):
            # Unlike the variance, this spread is not ruled by a few wild rows.
            spread = 0.0
            for at in range(first + step, last, step):
                spread += abs(
                    rows[order[at], feature] - rows[order[at - step], feature]
                )
            if spread > widest:
                widest, features[middle] = spread, feature
        for at in range(first, last):
            keys[at] = rows[order[at], features[middle]]
        select(keys, order, first, last, middle * LANES)
        cuts[middle] = np.inf
        for at in range(middle * LANES, last):
            cuts[middle] = min(cuts[middle], keys[at])
        pending.append((low, middle))
        pending.append((middle, high))
    return order, features, cuts


@kernel()
def _homes(rows: np.ndarray, features: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    homes = np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        low, high = 0, len(cuts)
        while high - low > 1:
            middle = _middle(low, high)
            if rows[row, features[middle]] < cuts[middle]:
                high = middle
            else:
                low = middle
        homes[row] = low
    return homes


@kernel()
def _search(
    leaves: np.ndarray,
    boxes: np.ndarray,
    earliest: np.ndarray,
    order: np.ndarray,
    floors: np.ndarray,
    rows: np.ndarray,
    blocks: np.ndarray,
    turn: np.ndarray,
    homes: np.ndarray,
    own: np.ndarray,
    first: int,
    last: int,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    k = squared.shape[1]
    worst, gaps, measured = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    # Each lane's nearest rows so far, in order, after a guard that nothing passes.
    values, others = np.empty(LANES * (k + 1)), np.empty(LANES * (k + 1), np.int32)
    one = np.uint64(1)
    for block in range(first, last):
        start = block * LANES
        size = min(LANES, len(rows) - start)
        for lane in range(LANES):
            worst[lane] = np.inf if lane < size else -1.0
            for at in range(lane * (k + 1), (lane + 1) * (k + 1)):
                values[at], others[at] = np.inf, -1
            values[lane * (k + 1)] = -1.0
        home = homes[turn[start + size // 2]]
        for away in range(2 * len(leaves)):
            leaf = home ^ away
            if leaf >= len(leaves):
                continue
            to_box(blocks, block, boxes, leaf, gaps)
            askers = within(gaps, worst, 0, 1)
            while askers:
                lane = first_lane(askers)
                askers &= askers - 1
                end = np.uint64(lane * (k + 1) + k)
                # Among many copies of a row, most leaves could only tie, and lose.
                if gaps[lane] == worst[lane] and earliest[leaf] > others[end]:
                    continue
                row = turn[np.uint64(start + lane)]
                to_row(leaves, leaf, rows, row, measured, 0)
                near = within(measured, worst, lane, 0)
                while near:
                    slot = first_lane(near)
                    near &= near - 1
                    other = order[np.uint64(leaf * LANES + slot)]
                    value = max(measured[slot], floors[np.uint64(other)])
                    if other == own[row] or (value, other) > (values[end], others[end]):
                        continue
                    place = end
                    while value < values[place - one] or (
                        value == values[place - one] and other < others[place - one]
                    ):
                        values[place] = values[place - one]
                        others[place] = others[place - one]
                        place -= one
                    values[place], others[place] = value, other
                    worst[lane] = values[end]
        for lane in range(size):
            for at in range(k):
                squared[turn[start + lane], at] = values[lane * (k + 1) + 1 + at]
                indices[turn[start + lane], at] = others[lane * (k + 1) + 1 + at]
