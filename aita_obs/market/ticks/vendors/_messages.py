"""Feeds saved as one JSON message a line: Binance's streams and Bybit's downloads."""

import json
import re
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from aita_obs.core import counted
from aita_obs.market.reading import naming_errors
from aita_obs.market.ticks._events import (
    BUY,
    CHUNK_EVENTS,
    CLEAR,
    GAP,
    SELL,
    SNAPSHOT,
    TRADE,
    UPDATE,
    Events,
)
from aita_obs.market.ticks._source import Reading, Source, unit_ns

# Prices and sizes in turn. A list for each level would keep the garbage collector busy.
Levels = list[float]
# A snapshot is fetched while updates stream in, and is at most this many behind them.
_RECENT_UPDATES = 2_000


class Gathered:
    """Events gathered a message at a time, and made into arrays all at once."""

    def __init__(self) -> None:
        self._runs, self._levels = array("q"), array("d")

    @property
    def is_full(self) -> bool:
        return len(self._levels) >= CHUNK_EVENTS // 2

    def add(self, time: int, kind: int, side: int, levels: Levels) -> None:
        self._runs.extend((int(time), kind, side, len(levels) // 2))
        self._levels.fromlist(levels)

    def mark(self, time: int, kind: int) -> None:
        self.add(time, kind, 0, [0.0, 0.0])

    def add_book(self, time: int, kind: int, bids: Levels, asks: Levels) -> None:
        if kind == SNAPSHOT:
            self.mark(time, CLEAR)
        self.add(time, kind, BUY, bids)
        self.add(time, kind, SELL, asks)

    def take(self) -> Events:
        runs = np.reshape(self._runs, (-1, 4))
        price, size = np.reshape(self._levels, (-1, 2)).T
        self._runs, self._levels = array("q"), array("d")
        return Events.from_columns(
            *np.repeat(runs[:, :3], runs[:, 3], 0).T, price, size
        )


class BinanceBook(Gathered):
    """Applies the updates that are newer than the snapshot, and marks lost ones."""

    def __init__(self) -> None:
        super().__init__()
        self._last_id: int | None = None
        self._recent: deque[tuple[int, int, Levels, Levels]] = deque(
            maxlen=_RECENT_UPDATES
        )

    def update(
        self, time: int, previous_id: int, last_id: int, bids: Levels, asks: Levels
    ) -> None:
        self._recent.append((previous_id, last_id, bids, asks))
        self._apply(time, UPDATE, previous_id, last_id, bids, asks)

    def snapshot(self, time: int, last_id: int, bids: Levels, asks: Levels) -> None:
        self.add_book(time, SNAPSHOT, bids, asks)
        self._last_id = last_id
        for update in self._recent:
            self._apply(time, SNAPSHOT, *update)

    def _apply(
        self,
        time: int,
        kind: int,
        previous_id: int,
        last_id: int,
        bids: Levels,
        asks: Levels,
    ) -> None:
        if self._last_id is not None:
            if last_id <= self._last_id:
                return
            if previous_id > self._last_id:
                self.mark(time, GAP)
            self._last_id = last_id
        self.add(time, kind, BUY, bids)
        self.add(time, kind, SELL, asks)


def read_binance(sources: Sequence[Source], reading: Reading) -> Iterator[Events]:
    """Read depth updates, REST snapshots and trades, but not the best quotes."""
    book, time, trades_from, unstamped = BinanceBook(), 0, None, None
    for name, received, message in _messages(sources, reading, skip=b"bookTicker"):
        data = message.get("data", message)
        if "s" in data and not reading.wants(data["s"], name):
            continue
        time = received or _in_ns(data.get("E", 0)) or time
        kind = data.get("e")
        if "lastUpdateId" in data:
            unstamped = (
                data["lastUpdateId"],
                _levels(data["bids"]),
                _levels(data["asks"]),
            )
        # A snapshot that comes first and has no stamp takes the next message's.
        if unstamped and time:
            book.snapshot(time, *unstamped)
            unstamped = None
        if kind == "depthUpdate":
            # Only futures name the previous update, since their ids skip.
            previous_id = data.get("pu", data["U"] - 1)
            bids, asks = _levels(data["b"]), _levels(data["a"])
            book.update(time, previous_id, data["u"], bids, asks)
        elif kind in ("trade", "aggTrade") and trades_from in (None, kind):
            # The two streams report the same trades, so only the first is read.
            trades_from, side = kind, SELL if data["m"] else BUY
            book.add(time, TRADE, side, [float(data["p"]), float(data["q"])])
        if book.is_full:
            yield book.take()
    yield book.take()


def read_bybit(sources: Sequence[Source], reading: Reading) -> Iterator[Events]:
    """Read snapshots and deltas, whose ids rise by one, and any public trades."""
    gathered, last_id = Gathered(), None
    for name, received, message in _messages(sources, reading):
        topic, data = message.get("topic", ""), message.get("data")
        if not topic or not reading.wants(topic.rpartition(".")[2], name):
            continue
        time = received or message["ts"] * 10**6
        if topic.startswith("publicTrade."):
            for trade in data:
                side = BUY if trade["S"] == "Buy" else SELL
                gathered.add(time, TRADE, side, [float(trade["p"]), float(trade["v"])])
        elif topic.startswith("orderbook."):
            is_snapshot = message["type"] == "snapshot"
            if not is_snapshot and last_id is not None:
                if data["u"] == last_id:
                    continue
                if data["u"] != last_id + 1:
                    gathered.mark(time, GAP)
            kind, last_id = SNAPSHOT if is_snapshot else UPDATE, data["u"]
            gathered.add_book(time, kind, _levels(data["b"]), _levels(data["a"]))
        if gathered.is_full:
            yield gathered.take()
    yield gathered.take()


def _levels(pairs: Sequence[Sequence[str]]) -> Levels:
    return [float(number) for price, size in pairs for number in (price, size)]


def _messages(
    sources: Sequence[Source], reading: Reading, skip: bytes = b"\0"
) -> Iterator[tuple[str, int, Any]]:
    """Yield each line's file, its receive time or 0, and its message."""
    for source in sorted(sources, key=_first_stamp):
        broken = 0
        with naming_errors(source.name):
            blocks = source.blocks(has_header=False)
            for line in chain.from_iterable(map(bytes.splitlines, blocks)):
                if skip in line or not line.strip():
                    continue
                stamp, brace, rest = line.partition(b"{")
                try:
                    count = int(stamp) if stamp.strip() else 0
                    message = json.loads((brace + rest).decode())
                except ValueError:
                    broken += 1
                    continue
                yield source.name, _in_ns(count), message
        if broken:
            reading.notes.append(
                f"Skipped {counted(broken, 'broken line')} of {source.name}."
            )


def _in_ns(count: int) -> int:
    return count * unit_ns(count)


def _first_stamp(source: Source) -> int:
    found = re.search(rb'^\d+|(?<="E":) *\d+|(?<="ts":) *\d+', source.head)
    return _in_ns(int(found[0])) if found else 0
