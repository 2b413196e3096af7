"""A server that sends Binance's messages as fast as they are read, for ever."""

import json
import multiprocessing
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice

import pandas as pd

import aita_obs as ao
from aita_obs.exchange import Clock
from tests.exchange.replay import Book, best
from tests.exchange.server import Server
from tests.exchange.websocket import frame

_IDS = {"trade": b'"t":%d,"T":%d,"E":%d', "depthUpdate": b'"U":%d,"u":%d,"E":%d'}
_BATCH = 200


class Flood(Server):
    """Repeats some traffic, with the present time and with ids that count from 1."""

    def __init__(self, snapshot, messages):
        super().__init__(ao.simulate(3), clock=Clock())
        self._levels = best(*Book(snapshot).sides, 1000)
        self._templates = [(message["e"], _template(message)) for message in messages]
        self._subscribers = {}

    def book(self, depth, bar=None):
        threading.Thread(target=self._flood, daemon=True).start()
        return self._levels

    def book_id(self):
        return 0

    def binance_feed(self, socket, name, channel):
        self._subscribers["trade" if channel == "trade" else "depthUpdate"] = socket
        return _Idle()

    def _flood(self):
        while len(self._subscribers) < 2:
            time.sleep(0.01)
        sockets, self._subscribers = self._subscribers, {}
        counts, templates = dict.fromkeys(sockets, 0), cycle(self._templates)
        while not any(socket.closed for socket in sockets.values()):
            frames, now = {kind: [] for kind in sockets}, self.now
            for kind, template in islice(templates, _BATCH):
                number = counts[kind] = counts[kind] + 1
                second = now if kind == "trade" else number
                frames[kind].append(frame(template % (number, second, now)))
            for kind, socket in sockets.items():
                socket.write(b"".join(frames[kind]))


@contextmanager
def flooding(snapshot, messages):
    """Yield the URL of a `Flood` in a process of its own, whose work is not counted."""
    server = Flood(snapshot, messages)

    def serve():
        with server:
            threading.Event().wait()

    process = multiprocessing.get_context("fork").Process(target=serve)
    process.start()
    try:
        yield server.url
    finally:
        process.kill()
        process.join()
        server.close()


def messages_in(recorded):
    """Return how many messages a recording holds, having checked that none is lost."""
    assert recorded.gaps.empty
    ids = pd.read_parquet(recorded.folder / "trades", columns=["id"])["id"].astype(int)
    assert ids.tolist() == list(range(1, len(ids) + 1))
    times = pd.read_parquet(recorded.folder / "updates", columns=["time"])["time"]
    return len(ids) + times.nunique()


class _Idle:
    kind = "none"

    def due(self):
        return []


def _template(message):
    rest = {key: message[key] for key in message if key not in tuple("tTEUu")}
    text = json.dumps(rest, separators=(",", ":")).encode()
    return b"{" + _IDS[message["e"]] + b"," + text[1:]
