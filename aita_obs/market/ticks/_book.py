"""The book builder: the size at each price, kept up to date event by event."""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel

# The fields that every level has. A caller may ask for more, which start at zero.
KEY, SIZE = 0, 1
BIDS, ASKS = 0, 1
# Most updates lie this near the best price.
_NEAR_LEVELS = 8


class Book(NamedTuple):
    """Both sides of a book, each sorted so that its best level comes last.

    A busy level is then found quickly, and adding or deleting it moves few others.

    Attributes
    ----------
    levels : float64 array of shape (2, n_fields, capacity)
        A level's `KEY` is its price for a bid and minus its price for an ask, so on
        either side a higher key is a better one.
    depth : int64 array of shape (2,)
        How many levels each side has.
    synced : bool array of shape (1,)
        Whether there has been a snapshot, and no gap since.
    """

    levels: np.ndarray
    depth: np.ndarray
    synced: np.ndarray

    @classmethod
    def empty(cls, fields: int = 2) -> "Book":
        return cls(np.zeros((2, fields, 0)), np.zeros(2, np.int64), np.zeros(1, bool))

    def with_room(self, events: int) -> "Book":
        """Return the book with room for a new level from each of `events`."""
        used = int(self.depth.max())
        if used + events <= self.levels.shape[2]:
            return self
        # Memory that is never written to costs nothing.
        levels = np.empty((*self.levels.shape[:2], 2 * (used + events)))
        levels[:, :, :used] = self.levels[:, :, :used]
        return self._replace(levels=levels)


@kernel(inline="always")
def half_of(side: int) -> int:
    """Return `BIDS` for a buy and `ASKS` for a sell."""
    # An unsigned index spares the test for one that counts from the end.
    return np.uint64(side < 0)  # type: ignore[return-value]


@kernel(inline="always")
def find_level(book: Book, half: int, key: float) -> tuple[int, bool]:
    """Return where the level with `key` is or would go, and whether it is there."""
    levels, depth = book.levels, book.depth[half]
    first = depth - _NEAR_LEVELS
    if first < 0:
        at = 0
        while at < depth and levels[half, KEY, np.uint64(at)] < key:
            at += 1
    else:
        # The search counts, which leaves no branch for the processor to guess wrong.
        # It narrows a deep level's place to a quarter at a time.
        if levels[half, KEY, np.uint64(first)] > key:
            first, span = 0, first
            while span > _NEAR_LEVELS:
                quarter, below = span >> 2, 0
                for part in range(1, 4):
                    below += levels[half, KEY, np.uint64(first + part * quarter)] < key
                first, span = first + below * quarter, span - 3 * quarter
        at = first
        for step in range(_NEAR_LEVELS):
            at += levels[half, KEY, np.uint64(first + step)] < key
    return at, at < depth and levels[half, KEY, np.uint64(at)] == key


@kernel(inline="always")
def set_level(
    book: Book, half: int, at: int, exists: bool, key: float, size: float
) -> None:
    """Resize, add or delete the level that `find_level` looked for."""
    levels, depth = book.levels, book.depth[half]
    if exists and size > 0:
        levels[half, SIZE, np.uint64(at)] = size
    elif exists:
        for field in range(levels.shape[1]):
            for i in range(at, depth - 1):
                moved = levels[half, field, np.uint64(i + 1)]
                levels[half, field, np.uint64(i)] = moved
        book.depth[half] = depth - 1
    elif size > 0:
        for field in range(levels.shape[1]):
            for i in range(depth, at, -1):
                moved = levels[half, field, np.uint64(i - 1)]
                levels[half, field, np.uint64(i)] = moved
            levels[half, field, at] = 0.0
        levels[half, KEY, at], levels[half, SIZE, at] = key, size
        book.depth[half] = depth + 1


@kernel(inline="always")
def reset(book: Book, synced: bool) -> None:
    """Empty the book, for a snapshot or after a gap."""
    book.depth[BIDS] = book.depth[ASKS] = 0
    book.synced[0] = synced


@kernel(inline="always")
def level(book: Book, half: int, rank: int) -> tuple[float, float]:
    """Return the price and size of a side's best level (rank 0), or a deeper one."""
    at = np.uint64(book.depth[half] - 1 - rank)
    return abs(book.levels[half, KEY, at]), book.levels[half, SIZE, at]


@kernel(inline="always")
def has_both_sides(book: Book) -> bool:
    return bool(book.synced[0] and book.depth[BIDS] > 0 and book.depth[ASKS] > 0)


@kernel(inline="always")
def is_whole(book: Book) -> bool:
    """Return whether the book may be used: in sync, two-sided and not crossed."""
    return has_both_sides(book) and level(book, BIDS, 0)[0] < level(book, ASKS, 0)[0]
