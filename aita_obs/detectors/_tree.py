"""Exact nearest neighbours: a k-d tree whose leaves are blocks, searched by blocks."""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import in_parts
from aita_obs.detectors._layout import LANES, as_blocks
from aita_obs.detectors._search import (
    FARTHEST,
    NEAREST,
    DoublePrecision,
    SinglePrecision,
    search,
)
from aita_obs.detectors._select import select

_BLOCKS_PER_TASK = 48
_SAMPLE_ROWS = 256


class Neighbours(NamedTuple):
    """Shape (n_rows, k) each, nearest first; of equally near rows, the earlier."""

    squared: np.ndarray
    indices: np.ndarray

    def reverse_neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """List where each training row is a neighbour of the others.

        Returns `starts` and `places`: row i is at the flat positions
        `places[starts[i] : starts[i + 1]]` of `indices`.
        """
        starts = np.zeros(len(self.indices) + 2, np.int64)
        places = np.empty(self.indices.size, np.uint32)
        _group(self.indices.ravel(), starts, places)
        return starts, places


class Tree:
    """The training rows, arranged so that a search can pass over most of them.

    They are not copied, and must not change.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        sample = rows[:: len(rows) // _SAMPLE_ROWS + 1]
        self._centre = np.median(sample, axis=0)
        # Along the principal axes, boxes fit correlated features more tightly.
        sample = sample - self._centre
        _, axes = np.linalg.eigh(np.einsum("ij,ik->jk", sample, sample))
        # In this unit, usual rows are well within single precision's range.
        self._unit = (
            max(np.median(np.abs(sample[sample != 0])), 1e-100) if sample.any() else 1.0
        )
        self._axes = axes / self._unit
        rotated = self._rotated(rows)
        n_leaves = -(-len(rows) // LANES)
        self.order = np.arange(len(rows))
        self._features, self._cuts = np.zeros(n_leaves, np.int64), np.zeros(n_leaves)
        _build_tree(rotated, self.order, self._features, self._cuts)
        self._exact = rows.take(self.order, axis=0)
        self._sorted = rotated.take(self.order, axis=0)
        self._leaves, firsts = as_blocks(self._sorted), np.arange(0, len(rows), LANES)
        sides = [
            side.reduceat(self._sorted, firsts) for side in (np.minimum, np.maximum)
        ]
        self._boxes = np.stack(sides, axis=2)
        self._earliest = np.minimum.reduceat(self.order, firsts)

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
        single_floors = np.zeros(len(self._leaves) * LANES, np.float32)
        if floors is None:
            floors = np.empty(0)
        else:
            floors = floors[self.order]
            radii = np.sqrt(floors) / self._unit
            single_floors[: len(floors)] = radii.clip(max=FARTHEST) ** 2
        query_order, rotated, blocks, home_leaves = self._in_blocks(rows)
        # Several times what converting a row and summing its squares can lose, twice.
        error = (rows.shape[1] + 8) * 2.0**-21
        sizes = np.abs(blocks).sum(axis=1, dtype=np.float64).ravel()
        slack = np.where(sizes < FARTHEST, error * sizes + NEAREST, np.inf)
        tree = self._leaves, self._boxes, single_floors
        single = SinglePrecision(*tree, rotated, blocks, home_leaves, slack, error)
        double = DoublePrecision(
            self._exact, self.order, self._earliest, floors, rows, query_order, own
        )
        found = Neighbours(np.empty((len(rows), k)), np.empty((len(rows), k), np.int32))
        in_parts(
            lambda first, last: search(single, double, first, last, *found),
            len(blocks),
            _BLOCKS_PER_TASK,
        )
        return found

    def _in_blocks(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return an order, the rotated rows in it, their blocks, and each block's leaf.

        Rows that are near each other need the same leaves, so they search together.
        """
        if rows is self.rows:
            return self.order, self._sorted, self._leaves, np.arange(len(self._leaves))
        rotated, home_leaves = self._rotated(rows), np.zeros(len(rows), np.int64)
        _find_home_leaves(rotated, self._features, self._cuts, home_leaves)
        order = np.argsort(home_leaves, kind="stable")
        rotated = rotated.take(order, axis=0)
        blocks = as_blocks(rotated)
        middles = np.arange(LANES // 2, len(blocks) * LANES, LANES)
        return order, rotated, blocks, home_leaves[order.take(middles, mode="clip")]

    def _rotated(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows along the tree's axes, in single precision."""
        # Block by block, the products are too small for BLAS to start threads.
        rotated = as_blocks(rows - self._centre).transpose(0, 2, 1) @ self._axes
        rotated = rotated.reshape(-1, rows.shape[1])[: len(rows)]
        return np.asarray(rotated.clip(-10 * FARTHEST, 10 * FARTHEST), np.float32)


@kernel()
def _build_tree(
    rows: np.ndarray, order: np.ndarray, features: np.ndarray, cuts: np.ndarray
) -> None:
    """Order the rows, and write the feature and value of the cut before each leaf.

    Leaves are split at powers of two, so `leaf ^ n` moves away as `n` grows.
    """
    keys, half = np.empty(len(rows)), 1
    while 2 * half < len(cuts):
        half *= 2
    while half:
        for middle in range(half, len(cuts), 2 * half):
            first, last = (
                (middle - half) * LANES,
                min((middle + half) * LANES, len(rows)),
            )
            widest, step = -1.0, 1 + (last - first) // _SAMPLE_ROWS
            for feature in range(rows.shape[1]):
                # Unlike the variance, this spread is not ruled by a few wild rows.
                spread = 0.0
                for at in range(first + step, last, step):
                    before = rows[order[at - step], feature]
                    spread += abs(rows[order[at], feature] - before)
                if spread > widest:
                    widest, features[middle] = spread, feature
            for at in range(first, last):
                keys[at] = rows[order[at], features[middle]]
            select(keys, order, first, last, middle * LANES)
            cuts[middle] = np.inf
            for at in range(middle * LANES, last):
                cuts[middle] = min(cuts[middle], keys[at])
        half //= 2


@kernel()
def _find_home_leaves(
    rows: np.ndarray, features: np.ndarray, cuts: np.ndarray, home_leaves: np.ndarray
) -> None:
    """Move each of `home_leaves` from 0 to the leaf in which its row lies."""
    half = 1
    while 2 * half < len(cuts):
        half *= 2
    while half:
        for row in range(len(rows)):
            middle = home_leaves[row] + half
            if middle < len(cuts):
                home_leaves[row] += half * (rows[row, features[middle]] >= cuts[middle])
        half //= 2


@kernel()
def _group(values: np.ndarray, starts: np.ndarray, places: np.ndarray) -> None:
    for place in range(len(values)):
        starts[values[place] + 2] += 1
    for value in range(2, len(starts)):
        starts[value] += starts[value - 1]
    for place in range(len(values)):
        places[starts[values[place] + 1]] = place
        starts[values[place] + 1] += 1
