"""Each exchange's public websocket: its requests and messages, over a `Venue`."""

import json
import zlib

from tests.exchange.formats import OKX_CONTRACT, binance_unit, iso, text


class Feed:
    """A subscription. `due` returns what has happened since the last call."""

    def __init__(self, server, socket, name):
        self.socket, self.name, self.venue = socket, name, server.venue_of(name)


class TradeFeed(Feed):
    kind = "trades"

    def __init__(self, *where):
        super().__init__(*where)
        self._sent = self.venue.published()

    def due(self):
        first, self._sent = self._sent + 1, self.venue.published()
        count = self._sent - first + 1
        if count <= 0:
            return []
        return self.messages(
            self.venue.trades(first_id=first, oldest=count, capped=False)
        )


class BookFeed(Feed):
    """Sends the book, and then the levels that differ from one bar to the next."""

    kind = "book"
    deletes_what_slides_out = True

    def __init__(self, *where, depth):
        super().__init__(*where)
        self.depth, self.bar, self.shown = depth, None, None

    def due(self):
        running, messages = self.venue.running_bar(), []
        if self.bar is None:
            self.bar, self.shown = running, self.venue.book(self.depth)
            messages += self.messages(self.venue.now, *self.shown, snapshot=True)
        while self.bar < running:
            self.bar += 1
            before, self.shown = self.shown, self.venue.book(self.depth, self.bar)
            whole = self.venue.book(10**6, self.bar)
            sides = map(self._changes, before, self.shown, whole)
            time = int(self.venue.opens[self.bar])
            messages += self.messages(time, *sides, snapshot=False)
        return messages

    def _changes(self, before, after, whole):
        kept = dict(after if self.deletes_what_slides_out else whole)
        gone = [[price, 0.0] for price, _ in before if price not in kept]
        return gone + [level for level in after if level not in before]


class BinanceTrades(TradeFeed):
    def messages(self, trades):
        event = {"e": "trade", "s": self.name}
        return [
            event
            | {"E": t, "T": t, "t": n, "p": str(p), "m": not buy}
            | {"q": str(q * binance_unit(self.name, p))}
            for n, t, p, q, buy in trades
        ]


class BinanceBook(BookFeed):
    def messages(self, time, bids, asks, snapshot):
        """The snapshot comes by REST. Each bar's update takes ten ids."""
        ids = {"U": 10 * self.bar + 1, "u": 10 * self.bar + 10}
        if "public" in self.socket.path or "_" in self.name:
            ids["pu"] = 10 * self.bar
        bids, asks = (
            [text(p, q * binance_unit(self.name, p)) for p, q in side]
            for side in (bids, asks)
        )
        event = {"e": "depthUpdate", "E": time, "s": self.name, "b": bids, "a": asks}
        return [] if snapshot else [event | ids]


def binance(server, socket, request):
    for stream in request["params"]:
        name, channel, *_ = stream.split("@")
        socket.feeds.append(server.binance_feed(socket, name.upper(), channel))
    return {"result": None, "id": request["id"]}


class OkxTrades(TradeFeed):
    def messages(self, trades):
        """One order's fills at one price are one entry, with the id of the last."""
        orders, unit = [], _okx_unit(self.name)
        for n, t, p, q, buy in trades:
            count, size = 1, q
            if self.venue.aggregates and orders and orders[-1][:3] == (t, p, buy):
                *_, count, size = orders.pop()
                count, size = count + 1, size + q
            orders.append((t, p, buy, n, count, size))
        return [
            {
                "arg": {"channel": "trades", "instId": self.name},
                "data": [
                    {"instId": self.name, "tradeId": str(n), "count": str(count)}
                    | {"px": str(p), "sz": str(q / unit), "ts": str(t)}
                    | {"side": "buy" if buy else "sell"}
                ],
            }
            for t, p, buy, n, count, q in orders
        ]


class OkxBook(BookFeed):
    def messages(self, time, bids, asks, snapshot):
        bids, asks = (
            [text(price, size / _okx_unit(self.name), 0, 1) for price, size in side]
            for side in (bids, asks)
        )
        ids = {"seqId": self.bar + 1, "prevSeqId": -1 if snapshot else self.bar}
        return [
            {
                "arg": {"channel": "books", "instId": self.name},
                "action": "snapshot" if snapshot else "update",
                "data": [{"bids": bids, "asks": asks, "ts": str(time)} | ids],
            }
        ]


def okx(server, socket, request):
    if request == "ping":
        return "pong"
    (topic,) = request["args"]
    where = server, socket, topic["instId"]
    books = topic["channel"] == "books"
    socket.feeds.append(OkxBook(*where, depth=400) if books else OkxTrades(*where))
    return {"event": "subscribe", "arg": topic}


class BybitTrades(TradeFeed):
    def messages(self, trades):
        rows = [
            {"i": f"id-{n:08}", "T": t, "p": str(p), "v": str(q), "s": self.name}
            | {"S": "Buy" if buy else "Sell", "BT": False}
            for n, t, p, q, buy in trades
        ]
        # A message holds up to 1,024, which is more than ccxt keeps by default.
        topic = {"topic": f"publicTrade.{self.name}", "type": "snapshot"}
        return [topic | {"data": rows[i : i + 1024]} for i in range(0, len(rows), 1024)]


class BybitBook(BookFeed):
    def messages(self, time, bids, asks, snapshot):
        bids, asks = ([text(*level) for level in side] for side in (bids, asks))
        return [
            {
                "topic": f"orderbook.{self.depth}.{self.name}",
                "type": "snapshot" if snapshot else "delta",
                "ts": time,
                "data": {"s": self.name, "b": bids, "a": asks, "u": self.bar + 2},
            }
        ]


def bybit(server, socket, request):
    for topic in request.get("args", ()):
        _, *depth, name = topic.split(".")
        where = server, socket, name
        feed = BybitBook(*where, depth=int(depth[0])) if depth else BybitTrades(*where)
        socket.feeds.append(feed)
    words = "pong" if request["op"] == "ping" else "subscribe"
    return {"success": True, "ret_msg": words, "op": request["op"]}


class KrakenTrades(TradeFeed):
    def messages(self, trades):
        return [
            {
                "channel": "trade",
                "type": "update",
                "data": [
                    {"symbol": self.name, "trade_id": n, "price": p, "qty": q}
                    | {"side": "buy" if buy else "sell", "timestamp": iso(t)}
                ],
            }
            for n, t, p, q, buy in trades
        ]


class KrakenBook(BookFeed):
    deletes_what_slides_out = False

    def messages(self, time, bids, asks, snapshot):
        digits = "".join(
            str(int(f"{value:.{decimals}f}".replace(".", "")) or "")
            for side in self.shown[::-1]
            for level in side[:10]
            for value, decimals in zip(level, (1, 8), strict=True)
        )
        book = {
            "symbol": self.name,
            "bids": [{"price": price, "qty": size} for price, size in bids],
            "asks": [{"price": price, "qty": size} for price, size in asks],
            "checksum": zlib.crc32(digits.encode()),
            "timestamp": iso(time),
        }
        kind = "snapshot" if snapshot else "update"
        return [{"channel": "book", "type": kind, "data": [book]}]


def kraken(server, socket, request):
    if request["method"] == "ping":
        return {"method": "pong"}
    asked = request["params"]
    where = server, socket, asked["symbol"][0]
    if asked["channel"] == "book":
        socket.feeds.append(KrakenBook(*where, depth=asked.get("depth", 10)))
    else:
        socket.feeds.append(KrakenTrades(*where))
    return {"method": "subscribe", "success": True, "result": asked}


class CoinbaseTrades(TradeFeed):
    began = False

    def due(self):
        """A subscription begins with the latest trades, however old."""
        past = [] if self.began else self.venue.trades(newest=20)
        self.began = True
        return (self.messages(past, "snapshot") if past else []) + super().due()

    def messages(self, trades, kind="update"):
        rows = [
            {"trade_id": str(n), "product_id": self.name, "time": iso(t)}
            | {"price": str(p), "size": str(q), "side": "SELL" if buy else "BUY"}
            for n, t, p, q, buy in trades[::-1]
        ]
        event = {"type": kind, "trades": rows}
        return [_coinbase(self.socket, "market_trades", self.venue.now, event)]


class CoinbaseBook(BookFeed):
    def messages(self, time, bids, asks, snapshot):
        updates = [
            {"side": name, "price_level": str(price), "new_quantity": str(size)}
            for name, side in [("bid", bids), ("offer", asks)]
            for price, size in side
        ]
        event = {"type": "snapshot" if snapshot else "update", "updates": updates}
        event["product_id"] = self.name
        return [_coinbase(self.socket, "l2_data", time, event)]


def coinbase(server, socket, request):
    for name in request["product_ids"]:
        where = server, socket, name
        level2 = request["channel"] == "level2"
        feed = CoinbaseBook(*where, depth=10**6) if level2 else CoinbaseTrades(*where)
        socket.feeds.append(feed)
    event = {"subscriptions": {request["channel"]: request["product_ids"]}}
    return _coinbase(socket, "subscriptions", server.now, event)


def answer(server, socket, message):
    """Subscribe as the exchange at the socket's path would, and return its reply."""
    request = json.loads(message) if message.startswith("{") else message
    for start, exchange in _PATHS.items():
        if socket.path.startswith(start):
            return exchange(server, socket, request)
    raise AssertionError(socket.path)


def _coinbase(socket, channel, time, event):
    socket.sequence += 1
    head = {"channel": channel, "timestamp": iso(time)}
    return head | {"sequence_num": socket.sequence, "events": [event]}


def _okx_unit(name):
    return OKX_CONTRACT if name.endswith("SWAP") else 1


_PATHS = {
    "/ws/v5/public": okx,
    "/ws/": binance,
    "/stream/": binance,
    "/public/ws/": binance,
    "/v5/public/": bybit,
    "/v2": kraken,
    "/": coinbase,
}
