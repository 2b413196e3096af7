"""Events from a feed that repeats the best few levels in every row."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._events import BUY, CLEAR, SELL, SNAPSHOT, UPDATE, Events

_ROWS_AT_ONCE = 20_000


class BookDiffer:
    """Turns successive books into their differences. The first is a snapshot."""

    def __init__(self) -> None:
        self._last: np.ndarray = np.empty(0)

    def events(self, time: np.ndarray, bids: np.ndarray, asks: np.ndarray) -> Events:
        """Return the events that lead from each book to the next.

        `bids` and `asks` have shape (n_books, depth, 2): price and size, from the
        best level down. A level with no size, or a NaN, is passed over.
        """
        parts = []
        for start in range(0, len(time), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            books = np.stack([bids[rows], asks[rows]], axis=1, dtype=np.float64)
            if fresh := self._last.shape != books.shape[1:]:
                self._last = np.zeros(books.shape[1:])
                parts.append(Events.of([(time[start], CLEAR, 0, 0.0, 0.0)]))
            row, *columns = _differences(self._last, books, fresh)
            parts.append(Events.from_columns(time[rows][row], *columns))
            self._last = books[-1].copy()
        return Events.joined(parts)


@kernel(inline="always")
def _close_up(levels: np.ndarray) -> int:
    """Move the levels that have a price and a size to the top, and count them."""
    depth = 0
    for at in range(len(levels)):
        price, size = levels[at, 0], levels[at, 1]
        if price > 0 and size > 0:
            levels[at, 1] = 0.0
            levels[depth, 0], levels[depth, 1] = price, size
            depth += 1
    return depth


@kernel()
def _differences(
    last: np.ndarray, books: np.ndarray, fresh: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, kind, side, price and size of each level that changes."""
    shown = books.shape[2]
    most, count = 4 * shown * len(books), 0
    rows, prices, sizes = np.empty(most, np.int64), np.empty(most), np.empty(most)
    kinds, sides = np.empty(most, np.int8), np.empty(most, np.int8)
    for row in range(len(books)):
        for half, side in enumerate((BUY, SELL)):
            old, new = books[row - 1, half] if row else last[half], books[row, half]
            old_depth, new_depth, i, j = _close_up(old), _close_up(new), 0, 0
            while i < old_depth or j < new_depth:
                old_key = side * old[i, 0] if i < old_depth else -np.inf
                new_key = side * new[j, 0] if j < new_depth else -np.inf
                # Below the last level of a full side, nothing could be seen.
                unseen = (i == shown) or (j == shown) or (fresh and row == 0)
                size = new[j, 1] if new_key >= old_key else 0.0
                if new_key != old_key or size != old[i, 1]:
                    rows[count], sides[count] = row, side
                    kinds[count] = SNAPSHOT if unseen else UPDATE
                    prices[count], sizes[count] = abs(max(old_key, new_key)), size
                    count += 1
                i += old_key >= new_key
                j += new_key >= old_key
    return (
        rows[:count],
        kinds[:count].copy(),
        sides[:count].copy(),
        prices[:count].copy(),
        sizes[:count].copy(),
    )
