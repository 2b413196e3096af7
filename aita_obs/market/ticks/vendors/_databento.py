"""Databento: MBO, MBP and trades, as DBN, CSV or Parquet."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market.reading import naming_errors
from aita_obs.market.ticks._differ import BookDiffer
from aita_obs.market.ticks._events import CLEAR, GAP, SNAPSHOT, TRADE, UPDATE, Events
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
from aita_obs.market.ticks.vendors._dbn import dbn_batches
from aita_obs.market.ticks.vendors._orders import ADD, CANCEL, MODIFY, RESET, OrderBook

# A fill, `F`, repeats a trade for each resting order, and so is left out.
_EXECUTE = 5
_ACTIONS = {"a": ADD, "c": CANCEL, "m": MODIFY, "r": RESET, "t": _EXECUTE}
_LAST, _TOP_OF_BOOK, _IN_SNAPSHOT, _MAYBE_BAD_BOOK = 128, 64, 32, 4
_NO_PRICE = 9e18
_LEVELS = [
    f"{side}_{field}_{rank:02}"
    for rank in range(10)
    for side in ("bid", "ask")
    for field in ("px", "sz")
]
_NUMBERS = ("ts_recv", "price", "size", "flags", "order_id", "instrument_id")
_TYPES = dict.fromkeys((*_NUMBERS, "publisher_id")) | dict.fromkeys(
    _LEVELS, pa.float64()
)
_TYPES |= dict.fromkeys(("action", "side", "symbol"), WORDS)


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Events]:
    """Read the files as one feed, since an order may outlast the file that added it."""
    orders, differ, publishers = OrderBook(), BookDiffer(), set()
    for source in sources:
        with naming_errors(source.name):
            for batch in _whole_messages(source, reading):
                if "order_id" in batch:
                    updates = _order_updates(batch, orders)
                elif "bid_px_00" in batch:
                    updates = _level_updates(batch, differ)
                else:
                    yield _trades(batch)
                    continue
                if "publisher_id" in batch:
                    publishers.update(batch["publisher_id"].unique().tolist())
                if len(publishers) > 1:
                    raise InputError(
                        f"{source.name} mixes the books of several venues. Keep the "
                        "rows of one publisher_id."
                    )
                yield Events.joined([_trades(batch), updates])


def _whole_messages(source: Source, reading: Reading) -> Iterator[Batch]:
    """Yield batches of one instrument, each ending at a record flagged last."""
    held: Batch = {}
    if source.head.startswith(b"DBN"):
        batches = read_ahead(dbn_batches(source, _TYPES))
    else:
        batches = source.batches(_TYPES)
    for batch in batches:
        named = "symbol" in batch and batch["symbol"].null_count < len(batch["symbol"])
        batch = reading.chosen_rows(
            batch, "symbol" if named else "instrument_id", source.name
        )
        if held:
            batch = {
                name: pa.concat_arrays([held[name].cast(values.type), values])
                for name, values in batch.items()
            }
        ends = np.flatnonzero(_flags(batch) & _LAST)
        cut = ends[-1] + 1 if len(ends) else len(batch["size"])
        held = {name: values[cut:] for name, values in batch.items()}
        if cut:
            yield {name: values[:cut] for name, values in batch.items()}
    if held and len(held["size"]):
        yield held


def _flags(batch: Batch) -> np.ndarray:
    if "flags" not in batch:
        return np.full(len(batch["size"]), _LAST)
    return np.asarray(batch["flags"].fill_null(0)).astype(np.int64)


def _message_stamps(batch: Batch) -> np.ndarray:
    """Stamp each record as the one that ends its message, when the book is whole."""
    time = stamps(batch["ts_recv"])
    ends = np.flatnonzero(_flags(batch) & _LAST)
    return np.repeat(time[ends], np.diff(ends, prepend=-1)) if len(ends) else time


def _prices(values: np.ndarray) -> np.ndarray:
    """Return decimal prices. Unless exported as such, they are in billionths."""
    values = np.where(values < _NO_PRICE, values, np.nan)
    known = values[values > 0]
    return values / 1e9 if len(known) and np.median(known) > 2e6 else values


def _trades(batch: Batch) -> Events:
    traded = pa.array(looked_up(batch["action"], _ACTIONS) == _EXECUTE)
    time, side, price, size = (
        batch[name].filter(traded) for name in ("ts_recv", "side", "price", "size")
    )
    return Events.from_columns(
        stamps(time), TRADE, sides(side), _prices(floats(price)), floats(size)
    )


def _order_updates(batch: Batch, orders: OrderBook) -> Events:
    flags, side = _flags(batch), sides(batch["side"])
    action = looked_up(batch["action"], _ACTIONS)
    # A record of the top of the book replaces its side's only order.
    ids = np.where(
        flags & _TOP_OF_BOOK,
        -1 - (side > 0),
        np.asarray(batch["order_id"]).astype("i8"),
    )
    price, size = _prices(floats(batch["price"])), floats(batch["size"])
    if np.count_nonzero(price < 0) > len(price) / 100:
        raise InputError(
            "The orders have prices below zero, as a spread's can, where returns have "
            "no meaning. Pass an outright contract."
        )
    # A stray order at or below zero would otherwise join the other side of the book.
    price[price <= 0] = np.nan
    # Older files begin their snapshot with no record that clears the book.
    unannounced = (
        not orders.has_begun and flags[0] & _IN_SNAPSHOT and action[0] != RESET
    )
    row, keys, sizes = orders.apply(action, ids, side * price, size)
    kind = np.where(flags[row] & _IN_SNAPSHOT, SNAPSHOT, UPDATE)
    kind[action[row] == RESET] = CLEAR
    kind[flags[row] & _MAYBE_BAD_BOOK > 0] = GAP
    time = _message_stamps(batch)[row]
    events = Events.from_columns(time, kind, np.sign(keys), np.abs(keys), sizes)
    return (
        events.with_marks(np.array([0]), CLEAR) if unannounced and len(row) else events
    )


def _level_updates(batch: Batch, differ: BookDiffer) -> Events:
    # A file of trades with their quotes leaves out the records that end the messages.
    only_trades = (looked_up(batch["action"], _ACTIONS) == _EXECUTE).all()
    time = stamps(batch["ts_recv"]) if only_trades else _message_stamps(batch)
    books = np.array([floats(batch[name]) for name in _LEVELS if name in batch])
    books[::2] = _prices(books[::2])
    # Each row is a whole book, so one that may be bad is hidden until a good one.
    books[:, _flags(batch) & _MAYBE_BAD_BOOK > 0] = np.nan
    return differ.events(time, list(books))
