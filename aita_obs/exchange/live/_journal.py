"""The bars of a live run on disk, from which everything else follows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.engine import clock_of
from aita_obs.exchange._store import Store, Table
from aita_obs.exchange._time import as_milliseconds

Batch = dict[str, pd.DataFrame]
"""Bars by instrument, each indexed by time. A lone market's name is `ALONE`."""

ALONE = ""
STEPS_AT_ONCE = 5000


class Journal:
    """Saves a lone market's bars and the run's state in one step."""

    def __init__(self, table: Table, stores: Mapping[str, Store]) -> None:
        self._table, self.stores = table, stores

    @property
    def state(self) -> dict[str, Any]:
        return self._table.state

    def batches(self) -> Iterator[Batch]:
        """Yield every batch that was saved, in order, in pieces of any size."""
        for part in self._table.parts():
            yield {ALONE: part.set_index("time")}

    def as_saved(self, batch: Batch) -> Batch:
        """Return a batch with any bars that a killed run left in place of their own."""
        return batch

    def save(self, batch: Batch, state: dict[str, Any]) -> None:
        self._table.append(batch[ALONE].reset_index(names="time"), state=state)


class UniverseJournal(Journal):
    """Each market has a folder of its own, and the table says how far all are saved."""

    def batches(self) -> Iterator[Batch]:
        if "last_ns" in self.state:
            last = pd.Timestamp(self.state["last_ns"], tz="UTC")
            yield from in_steps(
                {
                    name: store["bars"].read().set_index("time").loc[:last]
                    for name, store in self.stores.items()
                }
            )

    def as_saved(self, batch: Batch) -> Batch:
        restored = dict(batch)
        for name, bars in batch.items():
            table, opens = self.stores[name]["bars"], as_milliseconds(bars.index)
            if len(bars) and (last := table.state.get("last", -1)) >= opens[0]:
                saved = table.read(int(opens[0])).set_index("time")
                restored[name] = pd.concat(
                    [saved[: bars.index[-1]], bars[opens > last]]
                )
        return restored

    def save(self, batch: Batch, state: dict[str, Any]) -> None:
        for name, bars in batch.items():
            append_new(self.stores[name]["bars"], bars)
        if lasts := [bars.index[-1].value for bars in batch.values() if len(bars)]:
            state = state | {"last_ns": max(lasts)}
        no_rows = pd.DataFrame({"time": pd.DatetimeIndex([], tz="UTC")})
        self._table.append(no_rows, state=state)


def append_new(table: Table, bars: pd.DataFrame) -> pd.DataFrame:
    """Save and return the bars that come after those in `table`.

    A kill between saving them and saving the run's state makes it fetch them again.
    """
    opens = as_milliseconds(bars.index)
    new = bars[opens > table.state.get("last", -1)]
    if len(new):
        table.append(new.reset_index(names="time"), state={"last": int(opens[-1])})
    return new


def bar_times(batch: Batch) -> np.ndarray:
    """Return every time at which a market has a bar, in nanoseconds."""
    return clock_of([_opens(bars) for bars in batch.values()])


def between(batch: Batch, first_ns: int, last_ns: int) -> Batch:
    """Return the bars from one time to another, both included."""
    return {
        name: bars.iloc[slice(*_opens(bars).searchsorted([first_ns, last_ns + 1]))]
        for name, bars in batch.items()
    }


def in_steps(batch: Batch, count: int = STEPS_AT_ONCE) -> Iterator[Batch]:
    clock = bar_times(batch)
    for first in range(0, len(clock), count):
        yield between(batch, clock[first], clock[first : first + count][-1])


def _opens(bars: pd.DataFrame) -> np.ndarray:
    return np.asarray(pd.DatetimeIndex(bars.index).as_unit("ns").asi8)
