"""Sift a tree's leaves in single precision, then measure the few close rows exactly.

A block of rows that lie near each other passes through the leaves together. Each row
keeps the least distance seen in each of a few dozen slots. Those are distances to
different rows, so the k-th least of them bounds its k-th neighbour's, without sorting.
The bound is widened by all that rounding could hide.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._blocks import (
    LANES,
    count_lanes,
    first_lane,
    larger_of,
    smaller_of,
    to_box,
    to_row,
    within,
    within_each,
)

# Single precision is trusted for distances in this range.
NEAREST, FARTHEST = 1e-15, 1e15
# Trying a bound at each of these shares of itself bisects its logarithm.
_SHRINKS = 2 ** -(2.0 ** np.arange(7, -6, -1))
_FIRST_PAUSE_LEAVES = 8
_CLOSE_ROWS_AT_ONCE = 256


class Coarse(NamedTuple):
    """The tree and the rows that search it, in single precision and in their blocks.

    Rounding moves a row's distances by less than a share `error` plus its `slack`.
    """

    leaves: np.ndarray
    boxes: np.ndarray
    floors: np.ndarray
    rows: np.ndarray
    blocks: np.ndarray
    homes: np.ndarray
    slack: np.ndarray
    error: float


class Exact(NamedTuple):
    """The same rows as they were given, with the index of each place in the blocks."""

    fitted: np.ndarray
    order: np.ndarray
    earliest: np.ndarray
    floors: np.ndarray
    rows: np.ndarray
    turn: np.ndarray
    own: np.ndarray


@kernel()
def search(
    coarse: Coarse,
    exact: Exact,
    first: int,
    last: int,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Write the neighbours of the rows in blocks `first` up to `last`."""
    most_visits = len(coarse.leaves) * min(LANES, len(exact.rows))
    visits = np.empty(most_visits, np.int64)
    measured = np.empty(most_visits * LANES, np.float32)
    limits = np.empty(LANES, np.float32)
    for block in range(first, last):
        # One more than asked for, as a training row finds itself.
        count = _sift(coarse, block, squared.shape[1] + 1, limits, visits, measured)
        _settle(exact, block, limits, visits[:count], measured, squared, indices)


@kernel(no_cpython_wrapper=True)
def _sift(
    coarse: Coarse,
    block: int,
    wanted: int,
    limits: np.ndarray,
    visits: np.ndarray,
    measured: np.ndarray,
) -> int:
    """Set each lane's limit, and log and count the visits that may have come within it.

    A visit is `leaf * LANES + lane`, and has LANES distances in `measured`.
    """
    leaves, boxes, floors, rows, blocks, homes, slack, error = coarse
    start, width = block * LANES, (2 * wanted // LANES + 1) * LANES
    least, fresh = np.empty(LANES * width, np.float32), np.empty(LANES**2, np.float32)
    gaps = np.empty(LANES, np.float32)
    bounds, slots = np.empty(LANES), np.empty(LANES, np.int64)
    for at in range(len(least)):
        least[at] = np.inf
    for lane in range(LANES):
        bounds[lane], limits[lane], slots[lane] = FARTHEST**2, np.inf, 0
    count, pause = 0, _FIRST_PAUSE_LEAVES
    for away in range(2 * len(leaves)):
        leaf = homes[block] ^ away
        if leaf < len(leaves):
            to_box(blocks, block, boxes, leaf, gaps)
            askers, close = within_each(gaps, limits, 0), 0
            while askers:
                lane = first_lane(askers)
                askers &= askers - 1
                to_row(leaves, leaf, rows, start + lane, fresh, lane * LANES)
                limit = limits[np.uint64(lane)]
                close |= (within(fresh, lane * LANES, limit) != 0) << lane
            while close:
                lane = first_lane(close)
                close &= close - 1
                at, slot = count * LANES, lane * width + slots[lane]
                larger_of(fresh, lane * LANES, floors, leaf * LANES, measured, at)
                smaller_of(least, slot, measured, at, least, slot)
                slots[lane] = slots[lane] + LANES if slots[lane] + LANES < width else 0
                visits[count] = leaf * LANES + lane
                count += 1
        if away + 1 == pause or away + 1 == 2 * len(leaves):
            pause *= _FIRST_PAUSE_LEAVES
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
def _settle(
    exact: Exact,
    block: int,
    limits: np.ndarray,
    visits: np.ndarray,
    measured: np.ndarray,
    squared: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Measure the rows that came within the limits, and write the nearest in order."""
    fitted, order, earliest, floors, rows, turn, own = exact
    start, k, one = block * LANES, squared.shape[1], np.uint64(1)
    # Each lane's nearest rows so far, in order, after a guard that nothing passes.
    values, others = np.empty(LANES * (k + 1)), np.empty(LANES * (k + 1), np.int64)
    for at in range(len(values)):
        values[at], others[at] = np.inf, -1
    for lane in range(LANES):
        values[lane * (k + 1)] = -1.0
    room = _CLOSE_ROWS_AT_ONCE + LANES
    lanes, found = np.empty(room, np.int64), np.empty(room, np.int64)
    distances = np.empty(room)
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
            row, fit = np.uint64(turn[start + lanes[at]]), np.uint64(found[at])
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
            squared[turn[start + lane], at] = values[lane * (k + 1) + 1 + at]
            indices[turn[start + lane], at] = others[lane * (k + 1) + 1 + at]
