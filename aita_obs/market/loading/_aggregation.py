"""Any number of trades or quotes to bars, in the memory of one batch of them."""

from collections.abc import Callable

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._bars import PRICES
from aita_obs.market._merging import merged_price
from aita_obs.market._rows import Rows, check_size, joined, runs
from aita_obs.market._wording import show_stamp

_LEAST_WORTH_SHRINKING = 100_000


def refuse_run_below_zero(time: np.ndarray, negative: np.ndarray, name: str) -> None:
    """Refuse two negative prices in a row. Unlike a lone one, they may be real."""
    if (twice := negative[:-1] & negative[1:]).any():
        raise InputError(
            f"In {name}, the price is below zero at {show_stamp(time[twice.argmax()])},"
            " where returns have no meaning. Pass only the rows before or after, or "
            "remove them if they are mistakes."
        )


def as_bars(opens: np.ndarray, time: np.ndarray, price: np.ndarray) -> Rows:
    """Return a bar for each tick, stamped with the open of the bar it belongs to."""
    prices = dict.fromkeys(PRICES, price)
    return Rows(opens, {**prices, "first_time": time, "last_time": time})


def merged(bars: Rows) -> Rows:
    """Merge bars that share a stamp, by time, then position. Other columns add up."""
    by_open, by_close = (_order(bars, name) for name in ("first_time", "last_time"))
    first, last = runs(opens := bars.time[by_open])
    run = np.empty(len(bars), np.int64)
    run[by_open] = np.repeat(np.arange(len(first)), last - first + 1)
    columns = {}
    for name, values in bars.columns.items():
        if name in PRICES:
            ordered = values[by_close if name == "close" else by_open]
            columns[name] = merged_price(name, ordered, first, last)
        elif name == "first_time":
            columns[name] = values[by_open][first]
        elif name == "last_time":
            columns[name] = values[by_close][last]
        else:
            # This adds in the file's order, so no sum depends on where a batch ends.
            columns[name] = np.bincount(run, values)
    return Rows(opens[first], columns)


def _order(bars: Rows, name: str) -> np.ndarray | slice:
    """Return what sorts bars by a column of times. Most are in order already."""
    time = bars.columns[name]
    if (time[1:] >= time[:-1]).all() and (bars.time[1:] >= bars.time[:-1]).all():
        return slice(None)
    return np.lexsort((time, bars.time))


class RunningMerge:
    """The result of `shrink` on all the rows added, without holding them all."""

    def __init__(self, shrink: Callable[[Rows], Rows], notes: list[str]) -> None:
        self._shrink, self._notes = shrink, notes
        self._parts: list[Rows] = []
        self._waiting = self._settled = 0

    def add(self, rows: Rows) -> None:
        self._parts += [rows] if len(rows) else []
        self._waiting += len(rows)
        # Each row is then shrunk a few times at most, in whatever order they come.
        if self._waiting > max(self._settled, _LEAST_WORTH_SHRINKING):
            self.result()

    def result(self) -> Rows | None:
        if not self._parts:
            return None
        if self._waiting:
            self._parts = [self._shrink(joined(self._parts, self._notes))]
        self._waiting, self._settled = 0, len(self._parts[0])
        check_size(self._settled, len(self._parts[0].columns), "a longer --interval")
        return self._parts[0]
