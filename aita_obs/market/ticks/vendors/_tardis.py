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
from aita_obs.market.ticks.vendors._tardis_lines import (
    PADDING,
    TRADES,
    UPDATES,
    parse_lines,
)

_COLUMNS = {"symbol": WORDS, "timestamp": None, "local_timestamp": None, "side": WORDS}
_COLUMNS |= {"price": pa.float64(), "amount": pa.float64(), "is_snapshot": WORDS}


def read_updates(source: Source, reading: Reading) -> Iterator[Events]:
    """`amount` is a level's new size, and a run of snapshot rows replaces the book."""
    in_snapshot = False
    for events in _rows(source, reading, UPDATES):
        snapshot = events.kind == SNAPSHOT
        if snapshot.any():
            continues = np.append(in_snapshot, snapshot[:-1])
            events = events.with_marks(np.flatnonzero(snapshot & ~continues), CLEAR)
        in_snapshot = bool(snapshot[-1])
        yield events


def read_trades(source: Source, reading: Reading) -> Iterator[Events]:
    return _rows(source, reading, TRADES)


def _rows(source: Source, reading: Reading, header: bytes) -> Iterator[Events]:
    """Yield an event for each row. Lines as Tardis wrote them are read fastest."""

    def converted(batches: Iterable[Batch]) -> Iterator[Events]:
        for batch, time in _chosen(batches, source, reading):
            kind: np.ndarray | int = TRADE
            if header == UPDATES:
                snapshot = looked_up(batch["is_snapshot"], {"true": 1, "1": 1})
                kind = np.where(snapshot, SNAPSHOT, UPDATE)
            price, size = floats(batch["price"]), floats(batch["amount"])
            yield Events.from_columns(time, kind, sides(batch["side"]), price, size)

    if not source.head.startswith((header + b"\n", header + b"\r")):
        yield from converted(source.batches(_COLUMNS))
        return
    blocks = source.blocks(has_header=True, padding=PADDING)
    tried = ((block, parse_lines(block, header == TRADES)) for block in blocks)
    for block, parsed in read_ahead(tried):
        if parsed is None:
            yield from converted(source.parse(block, _COLUMNS))
        elif reading.wants(parsed[0], source.name):
            yield parsed[1]


def read_books(source: Source, reading: Reading) -> Iterator[Events]:
    names, differ = _level_columns(source), BookDiffer()
    batches = source.batches(_COLUMNS | dict.fromkeys(names, pa.float64()))
    for batch, time in _chosen(batches, source, reading):
        yield differ.events(time, [floats(batch[name]) for name in names])


def _level_columns(source: Source) -> list[str]:
    fields = [(side, field) for side in ("bid", "ask") for field in ("price", "amount")]
    names: list[str] = []
    while source.has(*(more := [f"{s}s[{len(names) // 4}].{f}" for s, f in fields])):
        names += more
    quotes = [f"{side}_{field}" for side, field in fields]
    return names or quotes


def _chosen(
    batches: Iterable[Batch], source: Source, reading: Reading
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Yield the chosen instrument's rows, and the times at which they were received."""
    for batch in batches:
        batch = reading.chosen_rows(batch, "symbol", source.name)
        clock = batch["local_timestamp" if "local_timestamp" in batch else "timestamp"]
        if len(clock):
            yield batch, stamps(clock)
