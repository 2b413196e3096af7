"""Stamped rows of numbers: what every stage of loading takes and returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._columns import is_book_column
from aita_obs.market._interval import counted
from aita_obs.market._read import Raw
from aita_obs.market._stamps import NO_STAMP, show_stamp

TOLERATED_SHARE = 0.01
MAX_BARS = 10_000_000
MAX_VALUES = 400_000_000
_EXAMPLES = 5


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

    def take(self, rows: np.ndarray) -> "Rows":
        """Return the rows at some positions, or under a mask."""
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
        time = self.time.view("M8[ns]")
        return pd.DatetimeIndex(time, name="time", copy=True).tz_localize("UTC")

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
        notes.append(f"Left out columns that some files lack: {listed(lost, ', ')}.")
    return Rows(np.concatenate([part.time for part in parts]), columns)


def in_order(parts: Sequence[Rows], notes: list[str]) -> Rows:
    """Return all rows by time, and by position where they share a stamp."""
    rows = joined(parts, notes)
    if (rows.time[1:] >= rows.time[:-1]).all():
        return rows
    return rows.take(np.argsort(rows.time, kind="stable"))


class Tally:
    """Drops and counts faulty rows. Over 1% of a file or a folder is an error."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._totals: Counter[str] = Counter()
        self._faulty: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def kept(
        self,
        rows: Rows,
        raw: Raw,
        faults: Mapping[str, np.ndarray],
        ignored: np.ndarray,
    ) -> Rows:
        """Return `rows`, still in the order of `raw`, less faulty and `ignored` ones.

        `faults` maps a description to a mask.
        """
        faults = {"no time": rows.time == NO_STAMP, **faults}
        faulty = reduce(np.logical_or, faults.values()) & ~ignored
        self._totals[raw.group] += len(rows) - int(np.count_nonzero(ignored))
        if count := int(np.count_nonzero(faulty)):
            self._faulty[raw.group] += count
            where = "" if raw.name == raw.group else f" of {raw.name}"
            examples = self._examples.setdefault(raw.group, [])
            for row in np.flatnonzero(faulty)[: _EXAMPLES + 1]:
                fault = next(name for name in faults if faults[name][row])
                examples.append(f"{raw.place(row)}{where} has {fault}")
        return rows.without(faulty | ignored)

    def report(self, notes: list[str], source: str = "") -> None:
        noun = self._noun
        if not self._totals.total():
            source = source or listed(list(self._totals), ", ")
            raise InputError(
                f"There is no {noun} in {source}. Pass data that has rows."
            )
        for group, count in self._faulty.items():
            total, examples = self._totals[group], listed(self._examples[group], "; ")
            if count > TOLERATED_SHARE * total:
                raise InputError(
                    f"{count:,} of {counted(total, noun)} in {group} are bad, which is "
                    f"over 1%: {examples}. The likely cause is mislabelled columns, or "
                    "holes saved as zeros or blanks. Name the columns with --columns "
                    "(in Python, columns=), or remove those rows."
                )
            notes.append(
                f"Dropped {counted(count, f'bad {noun}')} of {group}: {examples}."
            )


def listed(items: Sequence[str], separator: str) -> str:
    return separator.join(
        [*items[:_EXAMPLES], *["and more"] * (len(items) > _EXAMPLES)]
    )


def one_per_stamp(rows: Rows, notes: list[str]) -> Rows:
    """Keep the last sorted row at each stamp. Over 1% in conflict is an error."""
    repeated = np.append(rows.time[1:] == rows.time[:-1], False)
    earlier = np.flatnonzero(repeated)
    if not earlier.size:
        return rows
    differs = np.zeros(earlier.size, dtype=bool)
    for values in rows.columns.values():
        first, second = values[earlier], values[earlier + 1]
        differs |= (first != second) & ~(np.isnan(first) & np.isnan(second))
    conflicts = np.unique(rows.time[earlier[differs]])
    stamps = len(rows) - earlier.size
    examples = listed([show_stamp(s) for s in conflicts[: _EXAMPLES + 1]], ", ")
    if conflicts.size > TOLERATED_SHARE * stamps:
        raise InputError(
            f"{conflicts.size:,} of {counted(stamps, 'stamp')} have conflicting rows, "
            f"which is over 1%: {examples}. The likely cause is several instruments or "
            "intervals in one table, or stamps that lost their time of day. "
            "Pass one instrument at one interval, with whole stamps."
        )
    if copies := np.count_nonzero(~differs):
        notes.append(f"Dropped {counted(copies, 'duplicate row')}.")
    if conflicts.size:
        notes.append(
            f"Kept the later row at {counted(conflicts.size, 'stamp')} with "
            f"conflicting rows: {examples}."
        )
    return rows.without(repeated)


def runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last position of each run of equal labels."""
    first = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    return first, np.append(first[1:], len(labels)) - 1


def bar_opens(time: np.ndarray, interval_ns: int, offset_ns: int = 0) -> np.ndarray:
    """Return the open of the bar around each stamp. Weeks start on Monday."""
    day = 86_400 * 10**9
    monday = 4 * day if interval_ns % (7 * day) == 0 else 0
    return np.asarray(time - (time - offset_ns - monday) % interval_ns)
