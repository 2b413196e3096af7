"""LOBSTER: a file of order messages, and one of the book after each of them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market.reading import naming_errors
from aita_obs.market.ticks._differ import BookDiffer
from aita_obs.market.ticks._events import TRADE, Events
from aita_obs.market.ticks._formats import LOBSTER_NAME
from aita_obs.market.ticks._source import Reading, Source, floats

_ZONE = "America/New_York"
_PRICE_UNITS = 10_000
_VISIBLE_EXECUTION, _HIDDEN_EXECUTION, _AUCTION = 4, 5, 6


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Events]:
    """Take the book from its own file: messages beyond its depth are left out."""
    days: dict[tuple[str, str], dict[str, Source]] = {}
    for source in sources:
        if not (found := LOBSTER_NAME.match(source.name)):
            raise InputError(
                f"{source.name} holds LOBSTER's messages, whose date is only in the "
                "file's name. Name it as in GOOG_2012-06-21_message.csv, and its book "
                "GOOG_2012-06-21_orderbook.csv."
            )
        if reading.wants(found["symbol"], source.name):
            rest = source.name[: found.start("part")] + source.name[found.end("part") :]
            days.setdefault((found["day"], rest), {})[found["part"].lower()] = source
    reading.timezone = _ZONE
    for (day, _), pair in sorted(days.items()):
        if len(pair) < 2:
            ((part, source),) = pair.items()
            other = "orderbook" if part == "message" else "message"
            raise InputError(
                f"{source.name} is half of a LOBSTER day. Pass its {other} file too, "
                "or the zip or folder that has both."
            )
        with naming_errors(pair["message"].name):
            yield from _read_day(day, pair["message"], pair["orderbook"])


def _read_day(day: str, messages: Source, books: Source) -> Iterator[Events]:
    # Clocks change on Sundays, when Nasdaq is closed, so noon's offset is the day's.
    midnight = pd.Timestamp(f"{day} 12:00", tz=_ZONE).value - 12 * 3600 * 10**9
    seconds, kind, _, size, price, resting = np.hstack(list(_columns(messages, 6)))
    time = midnight + np.rint(seconds * 1e9).astype(np.int64)
    traded = np.isin(kind, (_VISIBLE_EXECUTION, _HIDDEN_EXECUTION, _AUCTION))
    side = np.where(kind == _AUCTION, 0, -resting)
    trades = Events.from_columns(time, TRADE, side, price / _PRICE_UNITS, size)
    differ, first = BookDiffer(), 0
    for columns in _columns(books):
        rows = slice(first, first := first + len(columns[0]))
        if first > len(time):
            break
        levels: list[np.ndarray] = []
        for at in range(0, len(columns), 4):
            ask, ask_size, bid, bid_size = columns[at : at + 4]
            levels += bid / _PRICE_UNITS, bid_size, ask / _PRICE_UNITS, ask_size
        updates = differ.events(time[rows], levels)
        yield Events.joined([trades.take(rows).take(traded[rows]), updates])
    if first != len(time):
        raise InputError(
            f"{messages.name} and {books.name} must have a row for each other's, and "
            "differ in length. Download them again."
        )


def _columns(source: Source, wanted: int | None = None) -> Iterator[list[np.ndarray]]:
    names = [str(at) for at in range(source.head.partition(b"\n")[0].count(b",") + 1)]
    # Left open, most types become integers, which are quicker to parse than decimals.
    for batch in source.batches(dict.fromkeys(names[:wanted]), names):
        yield list(map(floats, batch.values()))
