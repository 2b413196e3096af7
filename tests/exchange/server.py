"""An HTTP server on loopback that answers as Binance, OKX, Kraken and Coinbase do.

Run as a module, it plays a simulated market in real time, to try the commands on.
"""

import argparse
import json
import socket
import threading
from collections import namedtuple
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

import aita_obs as ao
from aita_obs.exchange import Client, Clock
from tests.exchange.formats import ROUTES, SYMBOLS, Refusal
from tests.exchange.venue import FakeClock, Venue, ms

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
    `requests` lists every request, with its kind: markets, time, candles, book, trades.
    """

    def __init__(self, bars, now=None, *, clock=None, trades_per_bar=4, port=0):
        super().__init__(bars, clock, trades_per_bar)
        closed = bars.index[-1] + pd.Timedelta(self.step, "ms")
        self.clock = clock or FakeClock(now or closed + pd.Timedelta("1min"))
        self.requests, self.faults = [], []
        self._http = _Http(("127.0.0.1", port), _Handler)
        self._http.venue = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.005]).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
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

    def fault_for(self, kind):
        for fault in self.faults:
            if fault.on not in (None, kind) or not fault.times:
                continue
            if fault.during and not fault.during[0] <= self.now < fault.during[1]:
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
        venue.requests.append(Request(kind, url.path, query, venue.now))
        fault = venue.fault_for(kind)
        how = fault and fault.how
        if how in ("drop", "cut"):
            if how == "cut":
                self._send(200, b'{"data": [', length=1000)
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
        elif how == "html":
            self._send(200, _PAGE, {"Content-Type": "text/html"})
        elif isinstance(how, int):
            self._send(how, b"", fault.headers)
        elif fault:
            self._send(200, json.dumps(how).encode())
        elif answer is None:
            self._send(404, b"")
        else:
            try:
                self._send(200, json.dumps(answer(venue, query)).encode())
            except Refusal as refusal:
                self._send(400, json.dumps(refusal.args[0]).encode())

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
    with Server(bars, clock=Clock(), trades_per_bar=120, port=given.port) as server:
        markets = ", ".join(map(" ".join, SYMBOLS.items()))
        print(f"Simulated from {start} to {bars.index[-1]}: {markets}.")
        print(f"Pass --api-url {server.url} to each command.", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
