"""One small adapter for each vendor's files."""

from collections.abc import Callable, Iterator, Sequence

from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._source import Reading, Source
from aita_obs.market.ticks.vendors import (
    _binance,
    _databento,
    _lobster,
    _messages,
    _tables,
    _tardis,
)

# Each adapter yields batches of events, with the book's in the order they were sent.
FILE_READERS: dict[str, Callable[[Source, Reading], Iterator[Events]]] = {
    "events": _tables.read_events,
    "table": _tables.read_table,
    "recorded trades": _tables.read_recorded_trades,
    "tardis updates": _tardis.read_updates,
    "tardis trades": _tardis.read_trades,
    "tardis books": _tardis.read_books,
}
# These read all their files in one call, because one file completes another.
FEED_READERS: dict[str, Callable[[Sequence[Source], Reading], Iterator[Events]]] = {
    "databento": _databento.read,
    "databento trades": _databento.read,
    "dbn trades": _databento.read,
    "binance depth": _binance.read,
    "binance stream": _messages.read_binance,
    "bybit": _messages.read_bybit,
    "lobster": _lobster.read,
}
