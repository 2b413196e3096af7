"""From a feed of single orders to the sizes of the levels that they rest at."""

import numpy as np
import pandas as pd

from aita_obs._jit import kernel

ADD, CANCEL, MODIFY, RESET = 1, 2, 3, 4


class OrderBook:
    """The orders at rest. A level's key is its price, negative for an ask."""

    def __init__(self) -> None:
        self.has_begun = False
        self._ids = np.empty(0, np.int64)
        self._keys = self._sizes = np.empty(0)

    def apply(
        self, action: np.ndarray, ids: np.ndarray, keys: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row, key and new size of each level that changes.

        `CANCEL` takes its size off the order, and `ADD` and `MODIFY` state the order
        anew. A `RESET` is returned with a key of zero. Other actions do nothing.
        """
        resting, self.has_begun = len(self._ids), True
        # Numbering the orders and levels lets the kernel use arrays for its tables.
        order, order_ids = pd.factorize(np.concatenate([self._ids, ids]))
        level, level_keys = pd.factorize(np.concatenate([self._keys, keys]))
        order_level = np.zeros(len(order_ids), int)
        order_size = np.zeros(len(order_ids))
        order_level[:resting], order_size[:resting] = level[:resting], self._sizes
        level_size = np.zeros(len(level_keys))
        np.add.at(level_size, level[:resting], self._sizes)
        row, changed, new_sizes = _apply(
            action,
            order[resting:],
            level[resting:],
            sizes.copy(),
            order_level,
            order_size,
            level_size,
        )
        alive = order_size > 0
        self._ids, self._sizes = order_ids[alive], order_size[alive]
        self._keys = level_keys[order_level[alive]]
        return row, np.append(level_keys, 0.0)[changed], new_sizes


@kernel()
def _apply(
    action: np.ndarray,
    order: np.ndarray,
    level: np.ndarray,
    size: np.ndarray,
    order_level: np.ndarray,
    order_size: np.ndarray,
    level_size: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows, changed = np.empty((2, 2 * len(action)), np.int64)
    sizes, count = np.empty(2 * len(action)), 0
    for row in range(len(action)):
        if action[row] == RESET:
            order_size[:] = level_size[:] = 0.0
            rows[count], changed[count], sizes[count] = row, -1, 0.0
            count += 1
        elif ADD <= action[row] <= MODIFY:
            old_level, old_size = order_level[order[row]], order_size[order[row]]
            new_level, new_size = level[row], size[row] if level[row] >= 0 else 0.0
            if action[row] == CANCEL:
                new_level, new_size = old_level, max(old_size - size[row], 0.0)
            order_level[order[row]], order_size[order[row]] = new_level, new_size
            if old_size > 0:
                level_size[old_level] -= old_size
            if new_size > 0:
                level_size[new_level] += new_size
            left = old_size > 0 and (new_size == 0 or new_level != old_level)
            for at, touched in ((old_level, left), (new_level, new_size > 0)):
                if touched:
                    rows[count], changed[count], sizes[count] = row, at, level_size[at]
                    count += 1
    return rows[:count], changed[:count], sizes[:count]
