"""A stream of events of any length, kept in chunks in memory or on disk."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError, replacing, user_path
from aita_obs.market._wording import show_stamp
from aita_obs.market.ticks._events import KIND_NAMES, TRADE, Events

# Events take 26 bytes each. Those beyond this many wait in temporary files.
EVENTS_IN_MEMORY = 10_000_000
SIMULATED_KEY = b"aita_obs.simulated"


class Chunk:
    """Sorted events, with the facts that can be had without reading them."""

    def __init__(self, events: Events, on_disk: bool = False) -> None:
        self.rows = events.rows
        self.first_ns, self.last_ns = int(events.time[0]), int(events.time[-1])
        self.trades = int(np.count_nonzero(events.kind == TRADE))
        self._stored: Events | Path = self._write(events) if on_disk else events

    def __deepcopy__(self, memo: object) -> "Chunk":
        return self  # It never changes, and its file lasts as long as it does.

    def events(self) -> Events:
        if isinstance(self._stored, Events):
            return self._stored
        with self._stored.open("rb") as file:
            return Events(*(np.load(file) for _ in Events._fields))

    def _write(self, events: Events) -> Path:
        handle, name = tempfile.mkstemp(prefix="aita-obs-ticks-")
        # A copy sent to a worker process reads the file, and never deletes it.
        weakref.finalize(self, Path(name).unlink, missing_ok=True)
        try:
            with os.fdopen(handle, "wb") as file:
                for column in events:
                    np.save(file, column)
        except OSError as error:
            raise InputError(
                f"Cannot keep the ticks in {Path(name).parent}: {error}. They take 26 "
                "bytes an event; set TMPDIR to a folder with room for them."
            ) from error
        return Path(name)


def stored(batches: Iterable[Events], in_memory: int = 0) -> list[Chunk]:
    """Keep sorted batches as chunks, when `in_memory` events are held already."""
    chunks = []
    for events in batches:
        if events.rows:
            in_memory += events.rows
            chunks.append(Chunk(events, on_disk=in_memory > EVENTS_IN_MEMORY))
    return chunks


@dataclass(frozen=True, eq=False, repr=False)
class Ticks:
    """One instrument's trades and book updates, in the order they were received.

    `ao.load_ticks` makes them. `ao.load(ticks)` turns them into bars, and
    `ao.backtest(..., ticks=ticks)` fills orders on them.

    Attributes
    ----------
    parts : sequence of Chunk
        The events, which `chunks` reads.
    source : str
        The files or the simulation that the events came from.
    notes : tuple of str
        One sentence for each thing that was dropped or assumed in reading.
    simulated : bool
        Whether outputs must say "simulated".
    timezone : str or None
        The market's zone, where the feed or the user gave one.
    """

    parts: Sequence[Chunk]
    source: str
    notes: tuple[str, ...] = ()
    simulated: bool = False
    timezone: str | None = None

    def __len__(self) -> int:
        return sum(chunk.rows for chunk in self.parts)

    def __repr__(self) -> str:
        return (
            f"<Ticks of {self.source}: {len(self) - self.trade_count:,} book events "
            f"and {self.trade_count:,} trades, from {show_stamp(self.first_ns)} to "
            f"{show_stamp(self.last_ns)}>"
        )

    @property
    def trade_count(self) -> int:
        return sum(chunk.trades for chunk in self.parts)

    @property
    def has_book(self) -> bool:
        return len(self) > self.trade_count

    @property
    def first_ns(self) -> int:
        return self.parts[0].first_ns

    @property
    def last_ns(self) -> int:
        return self.parts[-1].last_ns

    def chunks(self) -> Iterator[Events]:
        """Yield the events, about a million at a time and in whole messages."""
        return (chunk.events() for chunk in self.parts)

    def table(self) -> pd.DataFrame:
        """Return all the events as one DataFrame, with their kinds in words."""
        events = Events.joined(list(self.chunks()))
        table: pd.DataFrame = events.to_arrow().to_pandas()
        return table.assign(kind=pd.Categorical.from_codes(events.kind, KIND_NAMES))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a Parquet file, which `load_ticks` reads faster than a vendor's."""
        import pyarrow.parquet as pq

        target = user_path(path)
        schema = Events.of([]).to_arrow().schema
        if self.simulated:
            schema = schema.with_metadata({SIMULATED_KEY: b"true"})
        with replacing(target) as draft, pq.ParquetWriter(draft, schema) as file:
            for events in self.chunks():
                file.write_table(events.to_arrow())
        return target
