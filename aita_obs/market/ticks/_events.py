"""The event table, to which every feed of trades and book updates is converted."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

TRADE = 0
"""`size` units traded at `price`. The side is the aggressor's, or 0 if unknown."""
UPDATE = 1
"""The level at `price` now shows `size`. A size of zero deletes it."""
CLEAR = 2
"""A snapshot begins: the book is emptied, and is trusted from here on."""
SNAPSHOT = 3
"""A level of a snapshot, or one that enters or leaves a feed of fixed depth.

It sets the level's size as an update does, but nobody placed or pulled an order.
"""
GAP = 4
"""Updates were lost, so the book is unknown until the next snapshot."""
KIND_NAMES = ("trade", "update", "clear", "snapshot", "gap")

BUY, SELL = 1, -1
CHUNK_EVENTS = 1_000_000
_TYPES = (np.int64, np.int8, np.int8, np.float64, np.float64)


class Events(NamedTuple):
    """Trades and book updates, as arrays of shape (n_events,).

    Rows that share a stamp are one message. The book is only looked at between
    messages, because it can be crossed or empty in the middle of one.

    Attributes
    ----------
    time : int64 array
        When the event was received, in nanoseconds since 1970 UTC.
    kind : int8 array
        `TRADE`, `UPDATE`, `CLEAR`, `SNAPSHOT` or `GAP`.
    side : int8 array
        `BUY` for a bid or a trade that a buyer caused, and `SELL` for the opposite.
    price, size : float64 arrays
    """

    time: np.ndarray
    kind: np.ndarray
    side: np.ndarray
    price: np.ndarray
    size: np.ndarray

    @classmethod
    def from_columns(cls, time: np.ndarray, *others: np.ndarray | float) -> "Events":
        """Convert the five columns to their types. A number fills its column."""
        return cls(
            *(
                np.ascontiguousarray(values, dtype)
                if np.ndim(values)
                else np.full(len(time), values, dtype)
                for values, dtype in zip((time, *others), _TYPES, strict=True)
            )
        )

    @classmethod
    def of(cls, rows: Iterable[tuple[int, int, int, float, float]]) -> "Events":
        """Gather rows of time, kind, side, price and size."""
        table = np.array(list(rows), list(zip(cls._fields, _TYPES, strict=True)))
        return cls.from_columns(*(table[name] for name in cls._fields))

    @classmethod
    def empty(cls, rows: int) -> "Events":
        """Make room for events that a kernel will write."""
        return cls(*(np.empty(rows, dtype) for dtype in _TYPES))

    @classmethod
    def from_arrow(cls, table: pa.Table | pa.RecordBatch) -> "Events":
        time = table["time"].cast(pa.timestamp("ns", "UTC")).cast(pa.int64())
        others = (np.asarray(table[name]) for name in cls._fields[1:])
        return cls.from_columns(np.asarray(time), *others)

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        parts = [part for part in parts if part.rows] or [cls.of([])]
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def rows(self) -> int:
        return len(self.time)

    def to_arrow(self) -> pa.Table:
        time = pa.array(self.time, pa.timestamp("ns", "UTC"))
        return pa.table({**self._asdict(), "time": time})

    def take(self, rows: np.ndarray | slice) -> "Events":
        """Return the rows at some positions, under a mask or in a slice."""
        return Events(*(column[rows] for column in self))

    def split(self, time: int) -> tuple["Events", "Events"]:
        """Return the sorted events before `time`, and the rest."""
        at = int(np.searchsorted(self.time, time))
        return self.take(slice(at)), self.take(slice(at, None))

    def with_marks(self, rows: np.ndarray, kind: int) -> "Events":
        """Insert an event of `kind` before each of `rows`, with that row's stamp."""
        marks = (self.time[rows], kind, 0, 0.0, 0.0)
        pairs = zip(self, marks, strict=True)
        return Events(*(np.insert(column, rows, mark) for column, mark in pairs))

    def in_order(self) -> "Events":
        """Sort by time. At one stamp trades come first, and the rest keep their order.

        A level that shrinks because of a trade is then never taken for a cancellation.
        """
        earlier, later, of_book = self.time[:-1], self.time[1:], self.kind != TRADE
        trade_follows = np.flatnonzero(of_book[:-1] & ~of_book[1:])
        tied = later[trade_follows] == earlier[trade_follows]
        if not (tied.any() or (later < earlier).any()):
            return self
        rank = 2 * (self.time - self.time.min()) + of_book
        return self.take(np.argsort(rank, kind="stable"))

    def frozen(self) -> "Events":
        """Return read-only views, so that a kernel is compiled for one type alone."""
        return Events(*map(_read_only, self))


def _read_only(values: np.ndarray) -> np.ndarray:
    view = values.view()
    view.flags.writeable = False
    return view
