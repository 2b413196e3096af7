"""A server on loopback that answers and streams as five exchanges do.

Run as a module, it plays a simulated market in real time, to try the commands on.
"""

import argparse
import json
import threading
import time
from collections import Counter, namedtuple
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import SHUT_RDWR
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

import aita_obs as ao
from aita_obs.exchange import Client, Clock
from tests.exchange import streams
from tests.exchange.formats import ROUTES, SYMBOLS, Refusal
from tests.exchange.venue import FakeClock, Venue, ms
from tests.exchange.websocket import WebSocket, accept_key

Request = namedtuple("Request", "kind path query time")
_PAGE = b"<!DOCTYPE html><html><body><h1>Down for maintenance</h1></body></html>"


@dataclass
class _Fault:
    how: object
    on: str | None
    after: int
    times: float
    during: tuple | None
    headers: dict


class Server(Venue):
    """Serves `bars` for the length of a `with` block. See `Venue` for its knobs.

    The clock starts at `now`, by default a minute after the last bar closed.
    `requests` lists every request, with its kind: markets, time, candles, book, trades,
    funding, or stream for a websocket's handshake. `bars` are those of BTC, and `coins`
    gives the bars of others, which Binance, OKX and Bybit then list too.

    Attributes that a test may set
    ------------------------------
    streams : whether websockets are served at all
    unknown_path : the status for a path that is not served
    lose : how many of the next messages of "book" or of "trades" go missing
    """

    client_streams = ()

    def __init__(
        self, bars, now=None, *, clock=None, trades_per_bar=4, port=0, coins=None
    ):
        super().__init__(bars, clock, trades_per_bar)
        closed = bars.index[-1] + pd.Timedelta(self.step, "ms")
        self.clock = clock or FakeClock(now or closed + pd.Timedelta("1min"))
        self.requests, self.faults, self.sockets = [], [], []
        self.coins = {"BTC": self} | {
            coin: Venue(own, self.clock, trades_per_bar)
            for coin, own in (coins or {}).items()
        }
        self.streams, self.lose, self.unknown_path = True, Counter(), 404
        self.cached, self.banned_until = {}, 0
        self.pushing = threading.RLock()
        self._stopped = threading.Event()
        self._http = _Http(("127.0.0.1", port), _Handler)
        self._http.venue = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.005]).start()
        if isinstance(self.clock, FakeClock):
            self.clock.before_sleeping.append(self._greet)
            self.clock.listeners.append(self.deliver)
        else:
            threading.Thread(target=self._push_in_real_time).start()
        return self

    def __exit__(self, *error):
        self._stopped.set()
        self._http.shutdown()
        self.close()

    def close(self):
        self._http.server_close()

    @property
    def options(self):
        """The keywords that point `fetch`, `record` or a `Client` here."""
        return {"api_url": self.url, "clock": self.clock}

    def client(self, exchange="binance", symbol=None, **options):
        return Client(exchange, symbol or SYMBOLS[exchange], **self.options | options)

    def fail(self, how, *, on=None, after=0, times=None, during=None, headers=None):
        """Spoil requests of the kind `on`, once `after` of them have passed.

        `how` is a status, "html" (with status 200), "drop" (no answer), "cut" (half an
        answer) or a JSON body. It lasts for so many `times`, or `during` two times of
        the clock, or for ever.
        """
        during = during and tuple(map(ms, during))
        times = times or float("inf")
        self.faults.append(_Fault(how, on, after, times, during, headers or {}))

    def asked(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def venue_of(self, name):
        """Return the venue of the coin that a market's name, or a URL, mentions."""
        return next((v for coin, v in self.coins.items() if coin in name), self)

    def binance_feed(self, socket, name, channel):
        if channel == "depth":
            return streams.BinanceBook(self, socket, name, depth=10**6)
        return streams.BinanceTrades(self, socket, name)

    def push(self, socket):
        """Send what has happened to a subscriber."""
        with self.pushing:
            for feed in socket.feeds:
                messages = feed.due()
                lost = min(self.lose[feed.kind], len(messages))
                self.lose[feed.kind] -= lost
                socket.send(*messages[lost:])

    def deliver(self):
        """Push to every subscriber, and wait until each has read it all.

        A fault that is under way, and that spoils new streams, cuts the open ones too.
        """
        if any(
            fault.during and self._applies(fault, "stream") for fault in self.faults
        ):
            self.drop()
        for socket in list(self.sockets):
            self.push(socket)
            socket.wait_until_read()

    def drop(self):
        for socket in list(self.sockets):
            socket.drop()
        # aiohttp closes its end before it tells the stream, so that is waited for.
        for stream in list(self.client_streams):
            while stream.failure is None:
                time.sleep(0.001)

    def _greet(self):
        """Let each new subscriber read its first messages before the clock moves."""
        for socket in list(self.sockets):
            if not socket.greeted:
                socket.greeted = True
                assert socket.subscribed.wait(60)
                socket.wait_until_read()

    def _push_in_real_time(self):
        while not self._stopped.wait(0.01):
            for socket in list(self.sockets):
                self.push(socket)

    def _applies(self, fault, kind):
        now = not fault.during or fault.during[0] <= self.now < fault.during[1]
        return fault.on in (None, kind) and fault.times and now

    def fault_for(self, kind):
        for fault in self.faults:
            if not self._applies(fault, kind):
                continue
            if fault.after:
                fault.after -= 1
                continue
            fault.times -= 1
            return fault
        return None


class _Http(ThreadingHTTPServer):
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Tests kill clients in the middle of a request.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        venue, url = self.server.venue, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        kind, answer = ROUTES.get(url.path, (None, None))
        if "Sec-WebSocket-Key" in self.headers:
            kind, answer = "stream", None
        venue.requests.append(Request(kind, url.path, query, venue.now))
        fault = venue.fault_for(kind)
        how = fault and fault.how
        if url.path.startswith("/v5/") and (
            how == 403 or venue.now < venue.banned_until
        ):
            # Bybit lifts a ban only after ten minutes without a request.
            venue.banned_until = venue.now + 600_000
            self._send(403, b"access too frequent")
        elif how in ("drop", "cut"):
            if how == "cut":
                self._send(200, b'{"data": [', length=1000)
            self.close_connection = True
            self.connection.shutdown(SHUT_RDWR)
        elif how == "html":
            self._send(200, _PAGE, {"Content-Type": "text/html"})
        elif isinstance(how, int):
            self._send(how, b"", fault.headers)
        elif fault:
            self._send(200, json.dumps(how).encode())
        elif kind == "stream" and venue.streams:
            self._stream(venue, url.path)
        elif answer is None:
            self._send(venue.unknown_path, b"{}")
        else:
            try:
                self._send(200, self._answer(venue, answer, query))
            except Refusal as refusal:
                self._send(400, json.dumps(refusal.args[0]).encode())

    def _answer(self, server, answer, query):
        # Coinbase repeats a public answer for a second, unless told not to.
        cacheable = (
            "brokerage" in self.path and self.headers["Cache-Control"] != "no-cache"
        )
        until, body = server.cached.get(self.path, (0, None))
        if not cacheable or server.now >= until:
            venue = server.venue_of(query.get("symbol") or query.get("instId", ""))
            with server.pushing:
                body = json.dumps(answer(venue, query)).encode()
            if cacheable:
                server.cached[self.path] = server.now + 1000, body
        return body

    def _stream(self, server, path):
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        key = accept_key(self.headers["Sec-WebSocket-Key"])
        self.send_header("Sec-WebSocket-Accept", key)
        self.end_headers()
        self.close_connection = True
        socket = WebSocket(self.connection, self.rfile, path)
        server.sockets.append(socket)
        try:
            for message in socket.messages():
                with server.pushing:
                    socket.send(streams.answer(server, socket, message))
                    server.push(socket)
                if socket.feeds:
                    socket.subscribed.set()
        finally:
            socket.subscribed.set()
            server.sockets.remove(socket)

    def _send(self, status, body, headers=None, length=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Simulated-Market": "yes"}
        usual["Content-Length"] = length or len(body)
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--interval", default="1min", help="length of a simulated bar")
    parser.add_argument("--bars", type=int, default=10_080, help="bars of history")
    given = parser.parse_args()
    step = pd.Timedelta(given.interval)
    start = pd.Timestamp.now("UTC").floor(step) - given.bars * step
    bars = ao.simulate(2 * given.bars, start=str(start), interval=given.interval)
    ether = ao.simulate(len(bars), start=str(start), interval=given.interval, seed=1)
    options = {"trades_per_bar": 120, "port": given.port, "coins": {"ETH": ether}}
    with Server(bars, clock=Clock(), **options) as server:
        markets = ", ".join(map(" ".join, SYMBOLS.items()))
        print(f"Simulated from {start} to {bars.index[-1]}: {markets}.")
        print(f"Pass --api-url {server.url} to each command.", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
