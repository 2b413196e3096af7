"""Find candidate neighbours in single precision, then measure those few exactly.

A block of rows that lie near each other passes through the leaves together. Each row
keeps the least distance seen in each of a few dozen slots. Those are distances to
different rows, so the k-th least of them bounds its k-th neighbour's, without sorting.
The bound is widened by all that rounding could hide.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._simd import (
    LANES,
    count_lanes,
    distances_to_box,
    distances_to_row,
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
_LEAVES_BEFORE_TIGHTENING = 8
_CLOSE_ROWS_AT_ONCE = 256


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
    """The same rows as they were given.

    Attributes
    ----------
    fitted, rows : arrays of shape (n_training_rows or n_rows, n_features)
    order, query_order : int arrays
        The index in `fitted` of each place in the leaves, and in `rows` of each place
        in the searching blocks.
    earliest : int array
        The lowest index in each leaf, which wins a tie.
    floors : array of shape (n_training_rows,)
    own : int array of shape (n_rows,)
        Each row's index in `fitted`, which it must not find, or -1.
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
    most_visits = len(single.leaves) * min(LANES, len(double.rows))
    visits = np.empty(most_visits, np.int64)
    measured = np.empty(most_visits * LANES, np.float32)
    limits = np.empty(LANES, np.float32)
    for block in range(first, last):
        # One more than asked for, as a training row finds itself.
        count = _find_candidates(
            single, block, squared.shape[1] + 1, limits, visits, measured
        )
        _pick_nearest(double, block, limits, visits[:count], measured, squared, indices)


@kernel(no_cpython_wrapper=True)
def _find_candidates(
    single: SinglePrecision,
    block: int,
    wanted: int,
    limits: np.ndarray,
    visits: np.ndarray,
    measured: np.ndarray,
) -> int:
    """Set each lane's limit, and log and count the visits that may have come within it.

    A visit is `leaf * LANES + lane`, and has LANES distances in `measured`.
    """
    leaves, boxes, floors, rows, blocks, home_leaves, slack, error = single
    start, width = block * LANES, (2 * wanted // LANES + 1) * LANES
    least, distances_now = (
        np.empty(LANES * width, np.float32),
        np.empty(LANES**2, np.float32),
    )
    gaps = np.empty(LANES, np.float32)
    bounds, slots = np.empty(LANES), np.empty(LANES, np.int64)
    for at in range(len(least)):
        least[at] = np.inf
    for lane in range(LANES):
        bounds[lane], limits[lane], slots[lane] = FARTHEST**2, np.inf, 0
    count, next_tightening = 0, _LEAVES_BEFORE_TIGHTENING
    for away in range(2 * len(leaves)):
        # Leaves are split at powers of two, so this visits the nearest ones first.
        leaf = home_leaves[block] ^ away
        if leaf < len(leaves):
            distances_to_box(blocks, block, boxes, leaf, gaps)
            near_box, close = within_each(gaps, 0, limits, 0), 0
            while near_box:
                lane = first_lane(near_box)
                near_box &= near_box - 1
                distances_to_row(
                    leaves, leaf, rows, start + lane, distances_now, lane * LANES
                )
                limit = limits[np.uint64(lane)]
                close |= (within(distances_now, lane * LANES, limit) != 0) << lane
            while close:
                lane = first_lane(close)
                close &= close - 1
                at, slot = count * LANES, lane * width + slots[lane]
                larger_of(
                    distances_now, lane * LANES, floors, leaf * LANES, measured, at
                )
                smaller_of(least, slot, measured, at, least, slot)
                slots[lane] = slots[lane] + LANES if slots[lane] + LANES < width else 0
                visits[count] = leaf * LANES + lane
                count += 1
        # Tightening the bounds is slow, so it is done ever more rarely, and at the end.
        if away + 1 == next_tightening or away + 1 == 2 * len(leaves):
            next_tightening *= _LEAVES_BEFORE_TIGHTENING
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
    return count


@kernel(no_cpython_wrapper=True, fastmath={"contract"})
def _pick_nearest(
    double: DoublePrecision,
    block: int,
    limits: np.ndarray,
    visits: np.ndarray,
    measured: np.ndarray,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Measure the rows that came within the limits, and write the nearest in order."""
    fitted, order, earliest, floors, rows, query_order, own = double
    start, k, one = block * LANES, squared.shape[1], np.uint64(1)
    # Each lane's nearest rows so far, in order, after a guard that nothing passes.
    values, others = np.empty(LANES * (k + 1)), np.empty(LANES * (k + 1), np.int64)
    for at in range(len(values)):
        values[at], others[at] = np.inf, -1
    for lane in range(LANES):
        values[lane * (k + 1)] = -1.0
    capacity = _CLOSE_ROWS_AT_ONCE + LANES
    lanes, found = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    distances = np.empty(capacity)
    visit = 0
    # Listing, measuring and inserting are apart, so that no branch waits for a sum.
    while visit < len(visits):
        count = 0
        while count < _CLOSE_ROWS_AT_ONCE and visit < len(visits):
            leaf, lane = visits[visit] // LANES, visits[visit] % LANES
            near = within(measured, visit * LANES, limits[lane])
            visit += 1
            end = lane * (k + 1) + k
            # Among many copies of a row, most leaves could only tie, and lose.
            if values[end] == 0 and earliest[leaf] > others[end]:
                continue
            while near:
                lanes[count] = lane
                found[count] = order[np.uint64(leaf * LANES + first_lane(near))]
                near &= near - 1
                count += 1
        for at in range(count):
            row, fit = np.uint64(query_order[start + lanes[at]]), np.uint64(found[at])
            total = 0.0
            for feature in range(rows.shape[1]):
                gap = rows[row, feature] - fitted[fit, feature]
                total += gap * gap
            distances[at] = np.inf if found[at] == own[row] else max(total, floors[fit])
        for at in range(count):
            value, other = distances[at], found[at]
            place = np.uint64(lanes[at] * (k + 1) + k)
            if (value, other) > (values[place], others[place]):
                continue
            while value < values[place - one] or (
                value == values[place - one] and other < others[place - one]
            ):
                values[place], others[place] = values[place - one], others[place - one]
                place -= one
            values[place], others[place] = value, other
    for lane in range(min(LANES, len(rows) - start)):
        for at in range(k):
            squared[query_order[start + lane], at] = values[lane * (k + 1) + 1 + at]
            indices[query_order[start + lane], at] = others[lane * (k + 1) + 1 + at]
