"""Events from a feed that repeats the best few levels in every row."""

from collections.abc import Sequence

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._book import KEY, SIZE
from aita_obs.market.ticks._events import BUY, CLEAR, SELL, SNAPSHOT, UPDATE, Events

# This many books stay in the processor's cache between being gathered and compared.
_ROWS_AT_ONCE = 4_000


class BookDiffer:
    """Turns successive books into their differences. The first is a snapshot."""

    def __init__(self) -> None:
        self._last: np.ndarray = np.empty(0)

    def events(self, time: np.ndarray, columns: Sequence[np.ndarray]) -> Events:
        """Return the events that lead from each book to the next.

        Each level has four `columns`, from the best level down: the bid's price and
        size, and the ask's. A level with no size, or a NaN, is passed over.
        """
        parts = []
        for start in range(0, len(time), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            books = np.array([column[rows] for column in columns], np.float64)
            books = books.reshape(-1, 2, 2, len(time[rows]))
            if fresh := self._last.shape != (2, len(books) + 1, 2):
                self._last = np.full((2, len(books) + 1, 2), -np.inf)
                parts.append(Events.of([(time[start], CLEAR, 0, 0.0, 0.0)]))
            changes, new = Events.empty(books.size), np.empty_like(self._last[0])
            count = _differences(
                time[rows].copy(), books, self._last, new, fresh, changes
            )
            parts.append(changes.take(np.arange(count)))
        return Events.joined(parts)


@kernel(_nrt=False)
def _differences(
    time: np.ndarray,
    books: np.ndarray,
    last: np.ndarray,
    new: np.ndarray,
    fresh: bool,
    changes: Events,
) -> int:
    """Write each level that changes to `changes`, and count them.

    `last` has the keys and sizes of each side's latest levels. A key is as in `Book`,
    and one of minus infinity ends the side. `new` is room for one such side.
    """
    shown, count = len(books), 0
    for row in range(len(time)):
        for half, side in enumerate((BUY, SELL)):
            old, i, j = last[half], 0, 0
            if not _read_side(books[:, half, :, row], side, old, new):
                continue
            while old[i, KEY] > -np.inf or new[j, KEY] > -np.inf:
                key = max(old[i, KEY], new[j, KEY])
                was_shown, is_shown = old[i, KEY] == key, new[j, KEY] == key
                if not (was_shown and is_shown and old[i, SIZE] == new[j, SIZE]):
                    # Below the last level of a full side, nothing could be seen.
                    unseen = i == shown or j == shown or (fresh and row == 0)
                    changes.time[count], changes.side[count] = time[row], side
                    changes.kind[count] = SNAPSHOT if unseen else UPDATE
                    changes.price[count] = abs(key)
                    changes.size[count] = new[j, SIZE] if is_shown else 0.0
                    count += 1
                i, j = i + was_shown, j + is_shown
            for rank in range(j + 1):
                old[rank, KEY], old[rank, SIZE] = new[rank, KEY], new[rank, SIZE]
    return count


@kernel(inline="always")
def _read_side(levels: np.ndarray, side: int, old: np.ndarray, new: np.ndarray) -> bool:
    """Write the levels with a price and a size to `new`, and say if any has changed."""
    depth, differs = 0, False
    for rank in range(len(levels)):
        price, size = levels[rank, 0], levels[rank, 1]
        if 0 < price < np.inf and size > 0:
            at, depth = np.uint64(depth), depth + 1
            new[at, KEY], new[at, SIZE] = side * price, size
            differs |= (old[at, KEY] != side * price) | (old[at, SIZE] != size)
    new[depth, KEY] = -np.inf
    return bool(differs or old[depth, KEY] > -np.inf)
