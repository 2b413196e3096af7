"""Finding the least values, in kernels. numba's own ways are slow to compile or run."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.detectors._layout import LANES
from aita_obs.detectors._simd import count_at_most, first_lane, within


@kernel()
def argmin(values: np.ndarray) -> int:
    """Return the first position of the least value below infinity, or -1.

    `values` are whole blocks, and may be NaN.
    """
    found, least = -1, np.inf
    for first in range(0, len(values), LANES):
        rivals = within(values, first, least)
        while rivals:
            at = first + first_lane(rivals)
            rivals &= rivals - 1
            if values[at] < least:
                found, least = at, values[at]
    return found


@kernel(inline="always")
def sort_few(
    values: np.ndarray, keys: np.ndarray, count: int, ranks: np.ndarray, out: np.ndarray
) -> None:
    """Write the positions of the first `count` values in order, with ties by `keys`.

    Counting the values below each has no branch to mispredict, unless there are ties.
    `ranks` is scratch space. It and `values` have room for whole blocks.
    """
    for at in range(0, count, LANES):
        count_at_most(values, at, count, ranks)
    for at in range(count):
        out[at] = -1
    for at in range(count):
        place, moving = np.uint64(ranks[at] - 1), at
        while out[place] >= 0:
            if keys[out[place]] < keys[moving]:
                out[place], moving = moving, out[place]
            place -= np.uint64(1)
        out[place] = moving


@kernel()
def select(keys: np.ndarray, order: np.ndarray, low: int, high: int, nth: int) -> None:
    """Reorder both arrays in `low:high`, so that the least keys precede `nth`."""
    while low < nth < high:
        a, b, c = keys[low], keys[(low + high) // 2], keys[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _move_forward(keys, order, low, high, pivot)
        if nth <= split:
            high = split
        elif split > low:
            low = split
        else:
            # The pivot is the least key: pass over all its copies at once.
            above = np.nextafter(pivot, np.inf)
            low = max(_move_forward(keys, order, low, high, above), low + 1)


@kernel(no_cpython_wrapper=True)
def _move_forward(
    keys: np.ndarray, order: np.ndarray, low: int, high: int, pivot: float
) -> int:
    # Swapping every time avoids a branch that would be mispredicted half the time.
    split = np.uint64(low)
    for at in range(np.uint64(low), np.uint64(high)):
        key, item = keys[at], order[at]
        keys[at], order[at] = keys[split], order[split]
        keys[split], order[split] = key, item
        split += np.uint64(key < pivot)
    return np.int64(split)  # type: ignore[return-value]
