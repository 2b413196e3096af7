"""Any number of ticks to bars, in the memory of one batch of them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._rows import Rows, check_size, joined, runs
from aita_obs.market._wording import show_stamp

_LEAST_WORTH_SHRINKING = 100_000
# A tick is a bar of one tick, so one query merges ticks and then its own results.
_RULES = {
    "open": "arg_min(open, first_time::HUGEINT * 4294967296 + position)",
    "high": "max(high)",
    "low": "min(low)",
    "close": "arg_max(close, last_time::HUGEINT * 4294967296 + position)",
    "first_time": "min(first_time)",
    "last_time": "max(last_time)",
}
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    # Threads would add in varying order, and a bar must not depend on later ticks.
    "threads": 1,
}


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
    prices = dict.fromkeys(("open", "high", "low", "close"), price)
    return Rows(opens, {**prices, "first_time": time, "last_time": time})


def merged(bars: Rows) -> Rows:
    """Merge bars that share a stamp, by time, then position. Other columns add up."""
    stamps = (bars.time, *bars.present(("first_time", "last_time")))
    if all((time[1:] >= time[:-1]).all() for time in stamps):
        return _merged_runs(bars)
    import duckdb

    rules = (f"{_RULES.get(name, f'sum({name})')} AS {name}" for name in bars.columns)
    table = {"bar": bars.time, "position": np.arange(len(bars)), **bars.columns}
    with duckdb.connect(config=_CONFIG) as connection:
        connection.execute("SET enable_progress_bar = false")
        ticks = connection.from_df(pd.DataFrame(table, copy=False))
        query = ticks.aggregate(f"bar, {', '.join(rules)}", "bar").order("bar")
        found = {name: np.asarray(v) for name, v in query.fetchnumpy().items()}
    return Rows(found.pop("bar"), found)


def _merged_runs(bars: Rows) -> Rows:
    """Merge bars that are in order of time, as most are, which needs no grouping."""
    first, last = runs(bars.time)
    run = np.repeat(np.arange(len(first)), last - first + 1)
    columns = {}
    for name, values in bars.columns.items():
        if name in ("high", "low"):
            extreme = np.maximum if name == "high" else np.minimum
            columns[name] = extreme.reduceat(values, first)
        elif name in _RULES:
            columns[name] = values[first if name in ("open", "first_time") else last]
        else:
            # This adds in order, so a sum does not depend on where a batch ends.
            columns[name] = np.bincount(run, values)
    return Rows(bars.time[first], columns)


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
