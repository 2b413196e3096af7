"""What arrives of a book, and the tables that it is stored as."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from aita_obs.exchange._time import as_times
from aita_obs.exchange._units import Units
from aita_obs.market import level_names
from aita_obs.market.ticks import BUY, CLEAR, SELL, SNAPSHOT, UPDATE, Events


class Snapshot(NamedTuple):
    """The best levels at one moment, as prices and the exchange's amounts.

    `received` is by our clock. `time` is the same moment by the exchange's, which also
    stamps the trades, and is never before `exchange_time`: so a snapshot cannot seem
    known earlier than it was.
    """

    time: int
    exchange_time: int | None
    received: int
    bids: Sequence[Sequence[float]]
    asks: Sequence[Sequence[float]]


class Message(NamedTuple):
    """The levels that one message set, as prices and amounts in turn.

    On a feed of fixed depth, a price beyond the edges has only slid in or out.
    """

    time_ns: int
    is_snapshot: bool
    bids: list[float]
    asks: list[float]
    bid_edge: float
    ask_edge: float


def snapshot_table(
    snapshots: Sequence[Snapshot], depth: int, units: Units
) -> pd.DataFrame:
    """Return a row for each, with NaN where a side has fewer than `depth` levels."""
    levels = np.full((len(snapshots), depth, 2, 2), np.nan)
    for row, snapshot in enumerate(snapshots):
        for side, held in enumerate((snapshot.bids, snapshot.asks)):
            for level, (price, amount, *_) in enumerate(held[:depth]):
                levels[row, level, side] = price, units.in_base(amount, price)
    times = {
        name: as_times([getattr(snapshot, name) for snapshot in snapshots])
        for name in ("time", "exchange_time", "received")
    }
    values = levels.reshape(len(snapshots), 4 * depth).T
    return pd.DataFrame(times | dict(zip(level_names(depth), values, strict=True)))


def update_events(messages: Sequence[Message], units: Units) -> Events:
    """Return messages as events. Those of a snapshot follow a `CLEAR`."""
    times, is_snapshot, bids, asks, bid_edges, ask_edges = zip(*messages, strict=True)
    # Each message gives three runs of rows: its CLEAR if any, its bids and its asks.
    clears = [[0.0, 0.0] if flag else [] for flag in is_snapshot]
    runs = list(chain.from_iterable(zip(clears, bids, asks, strict=True)))
    lengths = np.array(list(map(len, runs))) // 2
    price, amount = np.fromiter(chain.from_iterable(runs), np.float64).reshape(-1, 2).T
    side = np.tile([0, BUY, SELL], len(messages)).repeat(lengths)
    message = np.arange(len(messages)).repeat(3).repeat(lengths)
    slid = np.where(
        side == BUY,
        price < np.array(bid_edges)[message],
        price > np.array(ask_edges)[message],
    )
    kind = np.where(slid | np.array(is_snapshot)[message], SNAPSHOT, UPDATE)
    kind[side == 0] = CLEAR
    size = units.in_base(amount, np.where(side == 0, 1, price))
    return Events.from_columns(np.array(times)[message], kind, side, price, size)
