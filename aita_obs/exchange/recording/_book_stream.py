"""Every change of a streamed order book, and snapshots of it at a fixed spacing."""

import zlib
from collections import deque
from collections.abc import Awaitable, Sequence
from decimal import Decimal
from math import inf
from typing import Any, NamedTuple

from ccxt.async_support.base.ws import order_book_side
from ccxt.async_support.base.ws.order_book import OrderBook

from aita_obs.exchange._client import Client
from aita_obs.exchange._time import MILLISECOND_NS
from aita_obs.exchange.recording._rows import Message, Snapshot
from aita_obs.exchange.recording._stream import SILENCE_MS, EventLoop, Stream

_KRAKEN_DEPTH = 100
_OKX_DEPTH = 400
_KRAKEN_CHECKED_LEVELS = 10
_store_in_side = order_book_side.OrderBookSide.storeArray


class _Logged(order_book_side.OrderBookSide):  # type: ignore[misc]
    """One side of ccxt's book, which lists the prices and amounts stored in it."""

    changes: list[float]
    was_cleared: bool

    def storeArray(self, delta: list[float]) -> None:
        self.changes += delta[:2]
        _store_in_side(self, delta)

    def remove_index(self, level: list[float]) -> None:
        """Note a level that ccxt has cut off, as too deep for the subscription."""
        self.changes += level[0], 0.0

    def clear(self) -> None:
        self.was_cleared = True
        super().clear()


class _LoggedBids(_Logged):
    side = True


class _LoggedAsks(_Logged):
    side = False


_LOGGED = {order_book_side.Bids: _LoggedBids, order_book_side.Asks: _LoggedAsks}


class _Edges(NamedTuple):
    """The deepest prices that a feed of fixed depth shows."""

    bid: float = -inf
    ask: float = inf


class BookStream(Stream):
    """Fills `messages` and `snapshots`, which another thread may empty."""

    def __init__(
        self, client: Client, loop: EventLoop, after_ns: int, depth: int, every_ms: int
    ) -> None:
        self.messages: deque[Message] = deque()
        self.snapshots: deque[Snapshot] = deque()
        self._unconfirmed: list[Snapshot] = []
        self._depth, self._every_ns = depth, every_ms * MILLISECOND_NS
        self._subscribed_depth = {
            "kraken": _KRAKEN_DEPTH,
            "okx": _OKX_DEPTH,
            "bybit": 50 if depth <= 50 else 200,
        }.get(client.family)
        self._book: Any = None
        self._edges = _Edges()
        self._changed_ns = self._snapshot_due_ns = 0
        self._checksum: int | None = None
        self._checksums_agree = False
        super().__init__(client, loop, after_ns)

    def subscribe(self) -> Awaitable[Any]:
        if self.client.family in ("binance", "okx", "bybit"):
            self.api.handle_deltas = _store_levels
        depth = None if self.client.market["option"] else self._subscribed_depth
        watching: Awaitable[Any] = self.api.watch_order_book(self.client.symbol, depth)
        return watching

    def inspect(self, message: dict[str, Any]) -> None:
        super().inspect(message)
        if self.client.family == "bybit" and "topic" in message:
            if message["type"] == "snapshot":
                self._sequence = None
            self.expect_next(message["data"]["u"])
        elif self.client.family == "kraken" and message.get("channel") == "book":
            self._checksum = message["data"][0].get("checksum")

    def before_frame(self, now_ns: int) -> None:
        if self._book is not None:
            due = max(self._snapshot_due_ns, now_ns - SILENCE_MS * MILLISECOND_NS)
            while due < now_ns:
                due = self._take_snapshot(max(due, self._changed_ns))
        super().before_frame(now_ns)

    def after_frame(self) -> None:
        # Had the frame shown a lost update, these snapshots might have been stale.
        self.snapshots += self._unconfirmed
        self._unconfirmed = []
        super().after_frame()

    def take(self, result: Any) -> bool:
        if not isinstance(result, OrderBook):
            return False
        bids, asks = result["bids"], result["asks"]
        if self.client.family != "binance":
            # Binance's updates reach beyond its snapshot, and those levels are real.
            result.limit()
        is_snapshot = any(
            not isinstance(side, _Logged) or side.was_cleared for side in (bids, asks)
        )
        if self.client.family == "kraken":
            self._verify_checksum(result, is_snapshot)
        # A book must not seem to have been known before the exchange stamped it.
        time_ns = max(self.time_ns + 1, (result["timestamp"] or 0) * MILLISECOND_NS)
        before, self._edges = self._edges, self._edges_of(bids, asks)
        message = Message(
            time_ns,
            is_snapshot,
            bids=self._changes(bids, is_snapshot),
            asks=self._changes(asks, is_snapshot),
            bid_edge=max(before.bid, self._edges.bid),
            ask_edge=min(before.ask, self._edges.ask),
        )
        self.messages.append(message)
        self._book = result
        self.time_ns = self._changed_ns = time_ns
        if self.since is None:
            self._take_snapshot(time_ns)
            self.after_frame()
            self.ready()
        return True

    def _changes(self, side: Any, is_snapshot: bool) -> list[float]:
        """Return prices and amounts in turn, and begin a new list of changes."""
        if type(side) in _LOGGED:
            side.__class__ = _LOGGED[type(side)]
        if not isinstance(side, _Logged):
            # This exchange streams orders or counts, so its best levels are kept whole.
            return [value for level in _best(side, self._depth) for value in level]
        if is_snapshot:
            side.changes = [value for level in side for value in level[:2]]
        changes, side.changes, side.was_cleared = side.changes, [], False
        return changes

    def _edges_of(self, bids: Any, asks: Any) -> _Edges:
        full = self._subscribed_depth or inf
        return _Edges(
            bids[-1][0] if len(bids) >= full else -inf,
            asks[-1][0] if len(asks) >= full else inf,
        )

    def _take_snapshot(self, time_ns: int) -> int:
        """Keep the book as it is, and return when the next snapshot is due."""
        time, book = -(-time_ns // MILLISECOND_NS), self._book
        bids, asks = (_best(book[side], self._depth) for side in ("bids", "asks"))
        received = time - self.client.offset_ms
        snapshot = Snapshot(time, book["timestamp"], received, bids, asks)
        self._unconfirmed.append(snapshot)
        after_ns = time * MILLISECOND_NS
        self._snapshot_due_ns = (after_ns // self._every_ns + 1) * self._every_ns
        return self._snapshot_due_ns

    def _verify_checksum(self, book: Any, is_snapshot: bool) -> None:
        """Kraken numbers no messages, so a lost one shows only in its checksum.

        ccxt's own check drops the trailing zeros that the checksum includes.
        """
        if not is_snapshot and not self._checksums_agree:
            return
        precision = self.client.market["precision"]
        price, amount = (_decimals(precision[name]) for name in ("price", "amount"))
        digits = "".join(
            f"{level[0]:.{price}f}".replace(".", "").lstrip("0")
            + f"{level[1]:.{amount}f}".replace(".", "").lstrip("0")
            for side in ("asks", "bids")
            for level in book[side][:_KRAKEN_CHECKED_LEVELS]
        )
        # A snapshot is whole, so if it disagrees, our count of decimals is wrong.
        self._checksums_agree = zlib.crc32(digits.encode()) == self._checksum
        if not is_snapshot and not self._checksums_agree:
            raise self.out_of_step()


def _store_levels(side: Any, levels: list[list[str]]) -> None:
    """Do what ccxt's `handle_deltas` does, without its checks of every value."""
    changes = getattr(side, "changes", [])
    for level in levels:
        changes += (delta := [float(level[0]), float(level[1])])
        _store_in_side(side, delta)


def _best(side: Sequence[Sequence[float]], depth: int) -> list[tuple[float, float]]:
    """Copy the best levels, adding up orders that share a price."""
    amounts: dict[float, float] = {}
    for price, amount, *_ in side:
        if price not in amounts and len(amounts) == depth:
            break
        amounts[price] = amounts.get(price, 0) + amount
    return list(amounts.items())


def _decimals(step: float) -> int:
    return max(0, -Decimal(str(step)).normalize().adjusted())
