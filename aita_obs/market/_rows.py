"""Stamped rows of numbers: what every stage of loading takes and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._bars import is_book_column
from aita_obs.market._interval import DAY_NS
from aita_obs.market._wording import listed
from aita_obs.market._zones import utc_index

NO_STAMP = np.iinfo(np.int64).min
MAX_BARS = 10_000_000
MAX_VALUES = 400_000_000


@dataclass(frozen=True)
class Rows:
    """Bars, trades or snapshots. The arrays may be a caller's: never write to them.

    Attributes
    ----------
    time : int64 array of shape (n_rows,)
        Nanoseconds since 1970 UTC.
    columns : mapping of str to float64 arrays of shape (n_rows,)
    """

    time: np.ndarray
    columns: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.time)

    @property
    def close(self) -> np.ndarray:
        return self.columns["close"]

    @property
    def open_or_close(self) -> np.ndarray:
        return self.columns.get("open", self.close)

    def take(self, rows: np.ndarray | slice) -> "Rows":
        """Return the rows at some positions, in a slice, or under a mask."""
        taken = {name: values[rows] for name, values in self.columns.items()}
        return Rows(self.time[rows], taken)

    def without(self, mask: np.ndarray) -> "Rows":
        return self.take(~mask) if mask.any() else self

    def updated(self, columns: Mapping[str, np.ndarray]) -> "Rows":
        return Rows(self.time, {**self.columns, **columns})

    def renamed(self, old: str, new: str) -> "Rows":
        kept = {name: v for name, v in self.columns.items() if name != new}
        return Rows(self.time, {new if n == old else n: v for n, v in kept.items()})

    def index(self) -> pd.DatetimeIndex:
        return utc_index(self.time.copy())

    def empty(self) -> np.ndarray:
        """Mark the rows with no stamp and no value."""
        empty = np.asarray(self.time == NO_STAMP)
        for values in self.columns.values() if empty.any() else ():
            empty &= np.isnan(values)
        return empty

    def present(self, names: Sequence[str]) -> list[np.ndarray]:
        return [self.columns[name] for name in names if name in self.columns]


def check_size(bars: int, columns: int, remedy: str = "a shorter period") -> None:
    if bars > MAX_BARS or bars * columns > MAX_VALUES:
        raise InputError(
            f"The data has at least {bars:,} bars of {counted(columns, 'column')}, and "
            f"the limit is {MAX_BARS:,} bars or {MAX_VALUES:,} values. Pass {remedy}."
        )


def joined(parts: Sequence[Rows], notes: list[str]) -> Rows:
    """Return the rows of all parts, with the columns that all of them have.

    Book columns stay, since a book may be missing or shallower for a while.
    """
    if len(parts) == 1:
        return parts[0]
    columns, lost = {}, []
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        if is_book_column(name) or all(name in part.columns for part in parts):
            columns[name] = np.concatenate(
                [p.columns.get(name, np.broadcast_to(np.nan, len(p))) for p in parts]
            )
        else:
            lost.append(name)
    if lost:
        notes.append(f"Left out columns that some files lack: {listed(lost)}.")
    return Rows(np.concatenate([part.time for part in parts]), columns)


def in_order(parts: Sequence[Rows], notes: list[str]) -> Rows:
    """Return all rows by time, and by position where they share a stamp."""
    rows = joined(parts, notes)
    if (rows.time[1:] >= rows.time[:-1]).all():
        return rows
    return rows.take(np.argsort(rows.time, kind="stable"))


def superseded(time: np.ndarray) -> np.ndarray:
    """Mark the sorted stamps that the next one repeats: the later row wins."""
    repeated = np.zeros(len(time), dtype=bool)
    repeated[:-1] = time[1:] == time[:-1]
    return repeated


def runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last position of each run of equal labels."""
    first = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    return first, np.append(first[1:], len(labels)) - 1


def bar_opens(time: np.ndarray, interval_ns: int, offset_ns: int = 0) -> np.ndarray:
    """Return the open of the bar around each stamp. Weeks start on Monday."""
    monday = 4 * DAY_NS if interval_ns % (7 * DAY_NS) == 0 else 0
    return np.asarray(time - (time - offset_ns - monday) % interval_ns)
