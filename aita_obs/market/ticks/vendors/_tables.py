"""Our own event table, and any table of trades or snapshots that `load` reads."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._bars import has_quotes
from aita_obs.market._rows import NO_STAMP, Rows, in_order
from aita_obs.market.reading import Table
from aita_obs.market.ticks._differ import BookDiffer
from aita_obs.market.ticks._events import KIND_NAMES, TRADE, Events
from aita_obs.market.ticks._source import (
    Reading,
    Source,
    floats,
    looked_up,
    sides,
    stamps,
)
from aita_obs.market.ticks._ticks import SIMULATED_KEY

_SIDES = ("bid", "ask")
_KINDS = {name: kind for kind, name in enumerate(KIND_NAMES)}
_TYPES = dict.fromkeys(Events._fields) | {"price": pa.float64(), "size": pa.float64()}


def read_events(source: Source, reading: Reading) -> Iterator[Events]:
    if source.format == "parquet":
        reading.simulated |= SIMULATED_KEY in (source.schema.metadata or {})
    for batch in source.batches(_TYPES):
        kind, side = batch["kind"], batch["side"]
        if not pa.types.is_integer(kind.type):
            kind = looked_up(kind, _KINDS, unknown=-1)
        yield Events.from_columns(
            stamps(batch["time"]),
            np.asarray(kind),
            np.asarray(side) if pa.types.is_integer(side.type) else sides(side),
            floats(batch["price"]),
            floats(batch["size"]),
        )


def read_recorded_trades(source: Source, reading: Reading) -> Iterator[Events]:
    """Stamp a recording's trades when they arrived, as its book updates are."""
    for batch in source.batches(dict.fromkeys(("arrival", *Events._fields))):
        arrival = stamps(batch["arrival"])
        yield Events.from_columns(
            np.where(arrival == NO_STAMP, stamps(batch["time"]), arrival),
            TRADE,
            sides(batch["side"]),
            floats(batch["price"]),
            floats(batch["size"]),
        )


def read_table(source: Source, reading: Reading) -> Iterator[Events]:
    """Read trades, snapshots of a book, or trades with the quotes beside them."""
    differ = BookDiffer()
    for table in Table.each(source.part, reading.hints, "batch"):
        if not len(table.raw.frame):
            continue
        if table.kind() == "bars" and "size" not in table.fields:
            raise InputError(
                f"{source.name} holds bars, and ticks are trades or book updates. "
                "Pass it as the data, and the ticks of the same market beside it."
            )
        for symbol in table.symbols:
            reading.wants(symbol, source.name)
        rows = table.rows.without(table.ignored)
        reading.notes += table.notes
        reading.simulated |= table.simulated
        if table.kind() != "book":
            yield _trades(rows, source.name)
        if has_quotes(rows.columns) and len(rows):
            rows = in_order([rows], [])
            yield differ.events(rows.time, _levels(rows.columns, source.name))


def _trades(rows: Rows, name: str) -> Events:
    if not (sizes := rows.present(("size", "volume"))):
        raise InputError(
            f"The trades of {name} have no size, which fills on ticks need. Name its "
            "column with --columns size=HEADER (in Python, columns=)."
        )
    buy_share = rows.columns.get("side", np.full(len(rows), np.nan))
    side = np.nan_to_num(2 * buy_share - 1)
    return Events.from_columns(rows.time, TRADE, side, rows.columns["price"], sizes[0])


def _levels(columns: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
    """Return the prices and sizes of the levels that both sides have."""
    best = {f"{side}_price_1": columns.get(side, np.empty(0)) for side in _SIDES}
    columns, rank = {**best, **columns}, 1
    levels: list[np.ndarray] = []
    while all(f"{side}_size_{rank}" in columns for side in _SIDES):
        for side in _SIDES:
            levels += columns[f"{side}_price_{rank}"], columns[f"{side}_size_{rank}"]
        rank += 1
    if not levels:
        raise InputError(
            f"The quotes of {name} have no sizes, which fills on ticks need. Pass it "
            "as the data instead, and its spread is charged on bars."
        )
    return levels
