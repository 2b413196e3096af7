"""Binance's downloads of depth: a CSV of updates, and one of snapshots."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from aita_obs.market._rows import runs
from aita_obs.market.reading import naming_errors
from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._source import (
    WORDS,
    Reading,
    Source,
    floats,
    looked_up,
    sides,
    stamps,
)
from aita_obs.market.ticks.vendors._messages import BinanceBook, Levels

_TYPES = dict.fromkeys(("symbol", "side", "update_type"), WORDS)
_TYPES |= dict.fromkeys(("timestamp", "first_update_id", "last_update_id", "pu"))
_TYPES |= dict.fromkeys(("price", "qty"), pa.float64())


class _Message(NamedTuple):
    time: int
    last_id: int
    is_snapshot: bool
    previous_id: int
    bids: Levels
    asks: Levels


def read(sources: Sequence[Source], reading: Reading) -> Iterator[Events]:
    book = BinanceBook()
    streams = (_messages(source, reading) for source in sources)
    pieces = heapq.merge(*streams, key=lambda message: message[:3])
    # A message that the end of a batch cut in two is joined again here.
    for (time, last_id, is_snapshot), group in groupby(pieces, lambda m: m[:3]):
        parts = list(group)
        bids = [number for part in parts for number in part.bids]
        asks = [number for part in parts for number in part.asks]
        if is_snapshot:
            book.snapshot(time, last_id, bids, asks)
        else:
            book.update(time, parts[0].previous_id, last_id, bids, asks)
        if book.is_full:
            yield book.take()
    yield book.take()


def _messages(source: Source, reading: Reading) -> Iterator[_Message]:
    with naming_errors(source.name):
        for batch in source.batches(_TYPES):
            batch = reading.chosen_rows(batch, "symbol", source.name)
            if not len(time := stamps(batch["timestamp"])):
                continue
            last_id = np.asarray(batch["last_update_id"])
            if "pu" in batch:
                previous_id = floats(batch["pu"])
            else:
                previous_id = floats(batch["first_update_id"]) - 1
            snapshot = np.zeros(len(time), np.int8)
            if "update_type" in batch:
                snapshot = looked_up(batch["update_type"], {"snap": 1})
            side = sides(batch["side"])
            levels = np.column_stack([floats(batch["price"]), floats(batch["qty"])])
            for first, last in zip(*runs(2 * last_id + snapshot), strict=True):
                own, is_bid = levels[first : last + 1], side[first : last + 1] > 0
                yield _Message(
                    int(time[first]),
                    int(last_id[first]),
                    bool(snapshot[first]),
                    previous_id[first],
                    own[is_bid].ravel().tolist(),
                    own[~is_bid].ravel().tolist(),
                )
