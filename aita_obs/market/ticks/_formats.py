"""How to tell whose format a file of ticks is in."""

import re
from contextlib import suppress
from pathlib import Path

from aita_obs.core import InputError
from aita_obs.market.reading import flattened, naming_errors, parts_of
from aita_obs.market.stored import MANIFEST
from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._source import Source
from aita_obs.market.ticks._ticks import Ticks

# The formats that hold book updates, which `load` cannot read as a table.
FEEDS = (
    *("events", "tardis updates", "databento", "binance depth", "binance stream"),
    *("dbn trades", "bybit", "lobster"),
)
# Where the header of a DBN file gives its schema, and the number of `trades`.
_DBN_SCHEMA, _DBN_TRADES = slice(24, 26), b"\x04\x00"
LOBSTER_NAME = re.compile(
    r"(?P<symbol>.*?)_?(?P<day>\d{4}-\d\d-\d\d)_.*(?P<part>message|orderbook)", re.I
)
_LOBSTER_MESSAGE = re.compile(rb"\d{1,5}\.\d+,[1-7],\d+,\d+,-?\d+,-?1\s*(,|\n)")
_LOBSTER_BOOK = re.compile(rb"(-?\d+,\d+,-?\d+,\d+,?)+\r?\n")
_JSON_LINE = re.compile(rb"\s*(\d+\s+)?\{")
_BINANCE_WORDS = (b'"depthUpdate"', b'"lastUpdateId"')


def format_of(source: Source) -> str:
    """Name a file's format. Whatever is no vendor's is a "table"."""
    head, has = source.head, source.has
    if head.startswith(b"DBN"):
        return "dbn trades" if head[_DBN_SCHEMA] == _DBN_TRADES else "databento"
    if line := _JSON_LINE.match(head):
        streamed = line[1] and b'"stream"' in head
        if streamed or any(word in head for word in _BINANCE_WORDS):
            return "binance stream"
        return "bybit" if b'"orderbook.' in head else "table"
    if _LOBSTER_MESSAGE.match(head) or (
        LOBSTER_NAME.match(source.name)
        and ("message" in source.name.lower() or _LOBSTER_BOOK.match(head))
        and head[:1].isdigit()
    ):
        return "lobster"
    if source.headers.keys() == set(Events._fields):
        return "events"
    if has("ts_recv", "action", "side", "price", "size"):
        booked = has("order_id") or has("bid_px_00")
        return "databento" if booked else "databento trades"
    if has("timestamp", "first_update_id", "last_update_id", "side", "price", "qty"):
        return "binance depth"
    if has("timestamp", "is_snapshot", "side", "price", "amount"):
        return "tardis updates"
    if has("local_timestamp", "side", "price", "amount"):
        return "tardis trades"
    if has("local_timestamp", "bids[0].price") or has("local_timestamp", "bid_amount"):
        return "tardis books"
    return "recorded trades" if has("time", "arrival", "side", "price") else "table"


def has_feed(sources: object) -> bool:
    """Return whether there are ticks, or a file or DataFrame of book updates."""
    if isinstance(sources, Ticks):
        return True
    for given in flattened(sources):
        # What cannot be read here is left for the ordinary reader to explain.
        with suppress(InputError), naming_errors(given):
            if isinstance(given, Path) and (given / MANIFEST).exists():
                continue
            if any(format_of(Source(part)) in FEEDS for part in parts_of(given, [])):
                return True
    return False
