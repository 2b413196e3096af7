"""Tardis: `incremental_book_L2`, `trades`, and `quotes` or `book_snapshot_N`."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from aita_obs.market.ticks._differ import BookDiffer
from aita_obs.market.ticks._events import CLEAR, SNAPSHOT, TRADE, UPDATE, Events
from aita_obs.market.ticks._source import (
    WORDS,
    Batch,
    Reading,
    Source,
    floats,
    looked_up,
    sides,
    stamps,
)

_COLUMNS = {"symbol": WORDS, "local_timestamp": None, "side": WORDS}
_COLUMNS |= {"price": pa.float64(), "amount": pa.float64(), "is_snapshot": WORDS}


def read_updates(source: Source, reading: Reading) -> Iterator[Events]:
    """`amount` is a level's new size, and a run of snapshot rows replaces the book."""
    in_snapshot = False
    for batch, time in _batches(source, reading, _COLUMNS):
        snapshot = looked_up(batch["is_snapshot"], {"true": 1, "1": 1}).view(np.bool_)
        events = _events(batch, time, UPDATE)
        if snapshot.any():
            events.kind[snapshot] = SNAPSHOT
            continues = np.append(in_snapshot, snapshot[:-1])
            events = events.with_marks(np.flatnonzero(snapshot & ~continues), CLEAR)
        in_snapshot = bool(snapshot[-1])
        yield events


def read_trades(source: Source, reading: Reading) -> Iterator[Events]:
    for batch, time in _batches(source, reading, _COLUMNS):
        yield _events(batch, time, TRADE)


def read_books(source: Source, reading: Reading) -> Iterator[Events]:
    names, differ = _level_columns(source), BookDiffer()
    for batch, time in _batches(
        source, reading, _COLUMNS | dict.fromkeys(names, pa.float64())
    ):
        books = np.column_stack([floats(batch[name]) for name in names])
        books = books.reshape(len(time), -1, 2, 2)
        yield differ.events(time, books[:, :, 0], books[:, :, 1])


def _level_columns(source: Source) -> list[str]:
    fields = [(side, field) for side in ("bid", "ask") for field in ("price", "amount")]
    names: list[str] = []
    while source.has(*(more := [f"{s}s[{len(names) // 4}].{f}" for s, f in fields])):
        names += more
    quotes = [f"{side}_{field}" for side, field in fields]
    return names or (quotes if source.has(*quotes) else [])


def _batches(
    source: Source, reading: Reading, types: dict[str, pa.DataType | None]
) -> Iterator[tuple[Batch, np.ndarray]]:
    clock = "local_timestamp" if source.has("local_timestamp") else "timestamp"
    for batch in source.batches(types | {clock: None}):
        batch = reading.chosen_rows(batch, "symbol", source.name)
        if len(batch[clock]):
            yield batch, stamps(batch[clock])


def _events(batch: Batch, time: np.ndarray, kind: int) -> Events:
    price, size = floats(batch["price"]), floats(batch["amount"])
    return Events.from_columns(time, kind, sides(batch["side"]), price, size)
