"""Find candidate neighbours in single precision, then measure those few exactly.

A block of rows that lie near each other passes through the leaves together. Each row
keeps the least distance seen in each of a few dozen slots. Those are distances to
different rows, so the k-th least of them bounds its k-th neighbour's, without sorting.
The bound is widened by all that rounding could hide.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._layout import LANES
from aita_obs.detectors._select import sort_few
from aita_obs.detectors._simd import (
    count_lanes,
    distances_to_box,
    distances_to_rows,
    first_lane,
    larger_of,
    smaller_of,
    within,
    within_each,
)

# Single precision is trusted for distances in this range.
NEAREST, FARTHEST = 1e-15, 1e15
# Trying a bound at each of these shares of itself bisects its logarithm.
_SHRINKS = 2 ** -(2.0 ** np.arange(7, -6, -1))
_LEAVES_AT_ONCE = 8


class SinglePrecision(NamedTuple):
    """The tree and the rows that search it, in single precision and in their blocks.

    Rounding moves a row's distances by less than a share `error` plus its `slack`.

    Attributes
    ----------
    leaves : array of shape (n_leaves, n_features, LANES)
        The training rows, a block for each leaf.
    boxes : array of shape (n_leaves, n_features, 2)
        Each leaf's lowest and highest values.
    floors : array
        The least squared distance to each training row, in the order of the leaves.
    rows, blocks : arrays
        The rows that search, sorted by their leaf, and the same rows in blocks.
    home_leaves : int array
        The leaf at which each block's search starts.
    """

    leaves: np.ndarray
    boxes: np.ndarray
    floors: np.ndarray
    rows: np.ndarray
    blocks: np.ndarray
    home_leaves: np.ndarray
    slack: np.ndarray
    error: float


class DoublePrecision(NamedTuple):
    """The same rows with their exact values.

    Attributes
    ----------
    fitted : array of shape (n_training_rows, n_features)
        In the order of the leaves, like `floors`.
    rows : array of shape (n_rows, n_features)
    order, query_order : int arrays
        The training row at each place in the leaves, and the index in `rows` of each
        place in the searching blocks.
    earliest : int array
        The lowest index in each leaf, which wins a tie.
    floors : array of shape (n_training_rows,), or empty
    own : int array of shape (n_rows,)
        Each row's index among the training rows, which it must not find, or -1.
    """

    fitted: np.ndarray
    order: np.ndarray
    earliest: np.ndarray
    floors: np.ndarray
    rows: np.ndarray
    query_order: np.ndarray
    own: np.ndarray


@kernel()
def search(
    single: SinglePrecision,
    double: DoublePrecision,
    first: int,
    last: int,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Write the neighbours of the rows in blocks `first` up to `last`."""
    n_leaves, k = len(single.leaves), squared.shape[1]
    visited = np.empty(LANES * n_leaves, np.int64)
    measured = np.empty(min(LANES, len(double.rows)) * n_leaves * LANES, np.float32)
    limits, ends = np.empty(LANES, np.float32), np.empty(LANES, np.int64)
    for block in range(first, last):
        # One more than asked for, as a training row finds itself.
        _find_candidates(single, block, k + 1, limits, ends, visited, measured)
        _pick_nearest(double, block, limits, ends, visited, measured, squared, indices)


@kernel(no_cpython_wrapper=True)
def _find_candidates(
    single: SinglePrecision,
    block: int,
    wanted: int,
    limits: np.ndarray,
    ends: np.ndarray,
    visited: np.ndarray,
    measured: np.ndarray,
) -> None:
    """Set each lane's limit, and log the leaves that may have a row within it.

    A lane's log runs from `lane * n_leaves` up to `ends[lane]`. Each entry has its leaf
    in `visited`, and LANES distances in `measured`.
    """
    leaves, boxes, floors, rows, blocks, home_leaves, slack, error = single
    start, width = block * LANES, (2 * wanted // LANES + 1) * LANES
    rows = rows[start:]
    least = np.empty(LANES * width, np.float32)
    gaps, near_box = np.empty(LANES, np.float32), np.empty(_LEAVES_AT_ONCE, np.int64)
    # A pair is a leaf and a lane that is near its box, and has LANES distances.
    most_pairs = _LEAVES_AT_ONCE * LANES
    pair_leaves = np.empty(most_pairs, np.uint32)
    pair_lanes, close = np.empty(most_pairs, np.uint32), np.empty(most_pairs, np.uint32)
    distances = np.empty(most_pairs * LANES, np.float32)
    bounds, slots = np.empty(LANES), np.empty(LANES, np.int64)
    for at in range(len(least)):
        least[at] = np.inf
    for lane in range(LANES):
        bounds[lane], limits[lane] = FARTHEST**2, np.inf
        slots[lane], ends[lane] = 0, lane * len(leaves)
    next_tightening = _LEAVES_AT_ONCE
    # Testing boxes, measuring and logging are apart, so that no branch waits for a sum.
    for first in range(0, 2 * len(leaves), _LEAVES_AT_ONCE):
        # Leaves are split at powers of two, so this visits the nearest ones first.
        nearest = home_leaves[block] ^ first
        for away in range(_LEAVES_AT_ONCE):
            near_box[away] = 0
            if nearest ^ away < len(leaves):
                distances_to_box(blocks, block, boxes, nearest ^ away, gaps)
                near_box[away] = within_each(gaps, 0, limits, 0)
        count = 0
        for away in range(_LEAVES_AT_ONCE):
            leaf, waiting = nearest ^ away, near_box[away]
            at, count = count, count + count_lanes(waiting)
            while waiting:
                # Two lanes at a time. If one is left, it is measured twice.
                rest = waiting & (waiting - 1)
                lanes = first_lane(waiting), first_lane(rest or waiting)
                waiting = rest & (rest - 1)
                distances_to_rows(leaves, leaf, rows, lanes, distances, at * LANES)
                for lane in lanes:
                    pair_leaves[np.uint64(at)], pair_lanes[np.uint64(at)] = leaf, lane
                    at += 1
        n_close = 0
        for pair in range(count):
            close[np.uint64(n_close)] = pair
            n_close += within(distances, pair * LANES, limits[pair_lanes[pair]]) != 0
        for position in range(n_close):
            pair = close[position]
            leaf, lane = pair_leaves[pair], pair_lanes[pair]
            at, slot = ends[lane] * LANES, lane * width + slots[lane]
            larger_of(distances, pair * LANES, floors, leaf * LANES, measured, at)
            smaller_of(least, slot, measured, at, least, slot)
            slots[lane] = slots[lane] + LANES if slots[lane] + LANES < width else 0
            visited[np.uint64(ends[lane])] = leaf
            ends[lane] += 1
        # Tightening the bounds is slow, so it is done ever more rarely, and at the end.
        done = first + _LEAVES_AT_ONCE
        if done == next_tightening or done >= 2 * len(leaves):
            next_tightening *= _LEAVES_AT_ONCE
            for step in range(len(_SHRINKS)):
                for lane in range(LANES):
                    trial, under = bounds[lane] * _SHRINKS[step], 0
                    for at in range(lane * width, (lane + 1) * width, LANES):
                        under += count_lanes(within(least, at, trial))
                    bounds[lane] = trial if under >= wanted else bounds[lane]
            for lane in range(LANES):
                if bounds[lane] < FARTHEST**2:
                    radius = np.sqrt(bounds[lane]) * (1 + error) + slack[start + lane]
                    limits[lane] = radius * radius


@kernel(no_cpython_wrapper=True, fastmath={"contract"})
def _pick_nearest(
    double: DoublePrecision,
    block: int,
    limits: np.ndarray,
    ends: np.ndarray,
    visited: np.ndarray,
    measured: np.ndarray,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Measure the rows that came within the limits, and write the nearest in order."""
    fitted, order, earliest, floors, rows, query_order, own = double
    k = squared.shape[1]
    room = 2 * k + 3 * LANES
    values, ranks = np.empty(room), np.empty(room)
    others, by_rank = np.empty(room, np.int64), np.empty(room, np.int64)
    for lane in range(min(LANES, len(rows) - block * LANES)):
        row, count = np.uint64(query_order[block * LANES + lane]), 0
        visit, end, limit = lane * len(earliest), ends[lane], limits[lane]
        while visit < end:
            # The nearest so far lead `others`, and a batch of candidates follows them.
            first = count
            # Among many copies of a row, most leaves could only tie, and lose.
            latest = others[k - 1] if count == k and values[k - 1] == 0 else len(order)
            while visit < end and count < 2 * k + LANES:
                leaf = visited[np.uint64(visit)]
                near = within(measured, visit * LANES, limit)
                near = near if earliest[np.uint64(leaf)] < latest else 0
                free, count = np.uint64(count), count + count_lanes(near)
                visit += 1
                # Writing four, whether or not there are so many, saves most branches.
                while True:
                    for _ in range(4):
                        others[free] = leaf * LANES + first_lane(near)
                        near &= near - 1
                        free += np.uint64(1)
                    if not near:
                        break
            # Until they are measured, the new ones are places in the leaves.
            new, totals = others[first:count], values[first:count]
            for at in range(len(new)):
                totals[at] = 0
            # With the candidates as the inner loop, they wait for memory together.
            for feature in range(rows.shape[1]):
                value = rows[row, feature]
                for at in range(len(new)):
                    gap = value - fitted[np.uint64(new[at]), feature]
                    totals[at] += gap * gap
            for at in range(len(new)):
                place = np.uint64(new[at])
                total = max(totals[at], floors[place]) if len(floors) else totals[at]
                new[at] = order[place]
                totals[at] = np.inf if new[at] == own[row] else total
            sort_few(values, others, count, ranks, by_rank)
            count = min(count, k)
            for at in range(count):
                which = np.uint64(by_rank[at])
                squared[row, at], indices[row, at] = values[which], others[which]
            for at in range(count if visit < end else 0):
                values[at], others[at] = squared[row, at], indices[row, at]
        for at in range(count, k):
            squared[row, at], indices[row, at] = np.inf, -1
