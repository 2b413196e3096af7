"""SIGKILL at random moments. Children are forked, so that none pays for imports."""

import os
import signal
import time
import traceback
from multiprocessing import RawValue

import numpy as np
import pandas as pd

import aita_obs as ao
from tests.exchange.checks import (
    assert_trades,
    books_after_each_message,
    record,
    stamps,
)
from tests.exchange.server import Server


def killed(work, seconds):
    """Run `work(report)` in a child, and return its highest counts.

    It is killed so many seconds after its first report.
    """
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda *counts: os.write(writing, b"%d %d\n" % counts))
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as reports:
        try:
            first = reports.readline()
            time.sleep(seconds)
        finally:
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
        assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL
        return np.loadtxt([first, *reports], dtype=int, ndmin=2).max(axis=0)


class SharedClock:
    """Time that forked children share. It moves 50 ms whenever one of them waits."""

    def __init__(self):
        self._seconds = RawValue("d", 1_700_000_000)

    def time(self):
        return self._seconds.value

    def sleep(self, seconds):
        self._seconds.value += max(seconds, 0.05)
        time.sleep(0.002)


def kill_recorder(folder, clock, kills, longest_seconds):
    """Kill a recorder of a live market again and again, checking its folder each time.

    Returns how many trades it holds in the end.
    """
    rng, start = np.random.default_rng(2), pd.Timestamp(int(clock.time()), unit="s")
    bars = ao.simulate(1200, start=str(start), interval="1s")

    def work(report):
        record(server, folder, None, "bybit", **options, saved=report)

    # Bybit's missed trades are asked for at once, so that a short life saves some.
    options = {"symbol": "BTC/USDT:USDT", "every": "100ms"}
    with Server(bars, clock=clock, trades_per_bar=40) as server:
        record(server, folder, 0.2, "bybit", **options)
        for _ in range(kills):
            clock.sleep(0.5)
            snapshots, trades = killed(work, rng.uniform(0, longest_seconds))
            book = pd.read_parquet(folder / "book", columns=["time"])
            held = pd.read_parquet(folder / "trades").sort_values("time", kind="stable")
            assert len(book) >= snapshots
            assert book["time"].is_unique
            assert len(held) >= trades
            time = stamps(held["time"])
            assert_trades(held, server, time[0], time[-1] + 1)
            *_, (last_ns, bids, asks) = books_after_each_message(folder)
            bar = server.opens.searchsorted(last_ns // 10**6, side="right") - 1
            # The server may be behind, so that a book arrives in a later bar.
            true = (list(map(dict, server.book(5, b))) for b in range(bar, -1, -1))
            assert [bids, asks] in true
    return len(held)
