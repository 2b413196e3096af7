"""A server that plays recorded Binance traffic, and checks what was kept of it."""

import gzip
import json
from bisect import bisect_right
from functools import cache
from itertools import groupby

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.exchange import Clock
from tests.exchange.checks import books_after_each_message, stamps
from tests.exchange.server import Server
from tests.exchange.venue import FakeClock

# A snapshot has 1,000 levels, so after one the far ends of the two books differ.
COMPARED_LEVELS = 100


@cache
def traffic(shared):
    """Return the REST snapshot, and the trades and book updates as they arrived."""
    lines = [
        json.loads(line.partition(b" ")[2])
        for path in sorted((shared / "data" / "ticks").glob("binance_stream_*.gz"))
        for line in gzip.decompress(path.read_bytes()).splitlines()
        if b"@bookTicker" not in line
    ]
    (snapshot,) = (line for line in lines if "lastUpdateId" in line)
    return snapshot, [line["data"] for line in lines if "data" in line]


class Book:
    """The book that follows from the file alone."""

    def __init__(self, snapshot):
        self.id = snapshot["lastUpdateId"]
        self.sides = [
            {float(price): float(size) for price, size in snapshot[side]}
            for side in ("bids", "asks")
        ]

    def apply(self, message):
        """Return whether the message was an update that the book did not yet have."""
        if message["e"] != "depthUpdate" or message["u"] <= self.id:
            return False
        self.id = message["u"]
        for side, changes in zip(self.sides, (message["b"], message["a"]), strict=True):
            for price, size in changes:
                side[float(price)] = float(size)
                if not float(size):
                    del side[float(price)]
        return True


def best(bids, asks, depth):
    return [
        [(price, side[price]) for price in sorted(side, reverse=side is bids)[:depth]]
        for side in (bids, asks)
    ]


class Replay(Server):
    """Plays the messages at their own times on a test clock, or `per_second` for real.

    The market starts after a moment, and then goes on whatever the recorder does.
    """

    def __init__(self, snapshot, messages, per_second=None):
        first = pd.Timestamp(messages[0]["E"] - 1000, unit="ms", tz="UTC")
        clock = Clock() if per_second else FakeClock(first)
        super().__init__(ao.simulate(3), clock=clock)
        if per_second:
            start = self.now + 3000
            messages = [
                message | dict.fromkeys("ET", start + place * 1000 // per_second)
                for place, message in enumerate(messages)
            ]
        self.snapshot, self.messages = snapshot, messages
        self.times = np.maximum.accumulate([m["E"] for m in messages]).tolist()
        self.seconds = (self.times[-1] - self.now) / 1000
        trades = [message for message in messages if message["e"] == "trade"]
        self.first_id = trades[0]["t"]
        self.tape = pd.DataFrame(
            [(t["T"], float(t["p"]), float(t["q"]), not t["m"]) for t in trades],
            columns=["time", "price", "size", "buy"],
        )
        self._book, self._applied = Book(snapshot), 0

    def played(self):
        return bisect_right(self.times, self.now)

    def orders(self):
        return self, range(self.first_id - 1, self.first_id + len(self.tape))

    def book(self, depth, bar=None):
        start, self._applied = self._applied, self.played()
        for message in self.messages[start : self._applied]:
            self._book.apply(message)
        return best(*self._book.sides, int(depth))

    def book_id(self):
        return self._book.id

    def binance_feed(self, socket, name, channel):
        return _Feed(self, channel)

    def lost_trades(self, recorded):
        """Check a recording's trades, and return how many it lacks, all in its gaps."""
        held = pd.read_parquet(recorded.folder / "trades")
        rows = held["id"].astype(int).to_numpy() - self.first_id
        tape = self.tape.iloc[rows]
        assert len(set(rows)) == len(rows)
        assert (stamps(held["time"]) == tape["time"]).all()
        assert ((held["side"] == "buy").to_numpy() == tape["buy"]).all()
        np.testing.assert_array_equal(held[["price", "size"]], tape[["price", "size"]])
        lost = self.tape["time"].drop(rows).to_numpy()[:, None]
        gaps = recorded.gaps[recorded.gaps["table"] == "trades"]
        inside = (stamps(gaps["start"]) <= lost) & (lost < stamps(gaps["end"]))
        assert inside.any(axis=1).all()
        return len(lost)

    def lost_books(self, recorded):
        """Check each recorded book, and return how many of the file's it lacks.

        A book may be missing only before the recording began, or in one of its gaps.
        """
        book = Book(self.snapshot)

        def true_books():
            yield best(*book.sides, COMPARED_LEVELS)
            for message in self.messages:
                if book.apply(message):
                    yield best(*book.sides, COMPARED_LEVELS)

        # An update far from the best prices leaves these levels as they were.
        truth = (levels for levels, _ in groupby(true_books()))
        gap_ends = stamps(recorded.gaps.query("table != 'trades'")["end"])
        lost, last = 0, None
        for time, bids, asks in books_after_each_message(recorded.folder):
            if (held := best(bids, asks, COMPARED_LEVELS)) != last:
                skipped = next(
                    (n for n, true in enumerate(truth) if true == held), None
                )
                assert skipped is not None
                assert not skipped or last is None or time // 10**6 in gap_ends
                lost, last = lost + skipped, held
        assert next(truth, None) is None
        return lost


class _Feed:
    def __init__(self, server, channel):
        self.kind = "book" if channel == "depth" else "trades"
        self._event = "depthUpdate" if channel == "depth" else "trade"
        self._server, self._sent = server, server.played()

    def due(self):
        start, self._sent = self._sent, self._server.played()
        messages = self._server.messages[start : self._sent]
        return [message for message in messages if message["e"] == self._event]
