"""Tardis: `incremental_book_L2`, `trades`, and `quotes` or `book_snapshot_N`."""

from collections.abc import Iterable, Iterator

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
    read_ahead,
    sides,
    stamps,
)
from aita_obs.market.ticks.vendors._tardis_lines import HEADER, PADDING, parse_updates

_COLUMNS = {"symbol": WORDS, "timestamp": None, "local_timestamp": None, "side": WORDS}
_COLUMNS |= {"price": pa.float64(), "amount": pa.float64(), "is_snapshot": WORDS}


def read_updates(source: Source, reading: Reading) -> Iterator[Events]:
    """`amount` is a level's new size, and a run of snapshot rows replaces the book."""
    in_snapshot = False
    for events in _updates(source, reading):
        snapshot = events.kind == SNAPSHOT
        if snapshot.any():
            continues = np.append(in_snapshot, snapshot[:-1])
            events = events.with_marks(np.flatnonzero(snapshot & ~continues), CLEAR)
        in_snapshot = bool(snapshot[-1])
        yield events


def _updates(source: Source, reading: Reading) -> Iterator[Events]:
    if not source.head.startswith((HEADER + b"\n", HEADER + b"\r")):
        yield from _as_updates(source.batches(_COLUMNS), source, reading)
        return
    blocks = source.blocks(has_header=True, padding=PADDING)
    for block, parsed in read_ahead((block, parse_updates(block)) for block in blocks):
        if parsed is None:
            yield from _as_updates(source.parse(block, _COLUMNS), source, reading)
        elif reading.wants(parsed[0], source.name):
            yield parsed[1]


def _as_updates(
    batches: Iterable[Batch], source: Source, reading: Reading
) -> Iterator[Events]:
    for batch, time in _chosen(batches, source, reading):
        snapshot = looked_up(batch["is_snapshot"], {"true": 1, "1": 1})
        yield _events(batch, time, np.where(snapshot, SNAPSHOT, UPDATE))


def read_trades(source: Source, reading: Reading) -> Iterator[Events]:
    for batch, time in _chosen(source.batches(_COLUMNS), source, reading):
        yield _events(batch, time, TRADE)


def read_books(source: Source, reading: Reading) -> Iterator[Events]:
    names, differ = _level_columns(source), BookDiffer()
    batches = source.batches(_COLUMNS | dict.fromkeys(names, pa.float64()))
    for batch, time in _chosen(batches, source, reading):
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


def _chosen(
    batches: Iterable[Batch], source: Source, reading: Reading
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Yield the chosen instrument's rows, and the times at which they were received."""
    for batch in batches:
        batch = reading.chosen_rows(batch, "symbol", source.name)
        clock = batch["local_timestamp" if "local_timestamp" in batch else "timestamp"]
        if len(clock):
            yield batch, stamps(clock)


def _events(batch: Batch, time: np.ndarray, kind: np.ndarray | int) -> Events:
    price, size = floats(batch["price"]), floats(batch["amount"])
    return Events.from_columns(time, kind, sides(batch["side"]), price, size)
