"""Partial sorting for kernels; numba's own takes seconds to compile."""

import numpy as np

from aita_obs._jit import kernel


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
