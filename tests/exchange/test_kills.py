"""SIGKILL at random moments. Children are forked, so that none pays for imports."""

import mmap
import os
import signal
import time
import traceback
from functools import partial

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import _fetch, _store
from tests.exchange.checks import (
    assert_candles,
    assert_trades,
    fetch,
    market,
    minute,
    record,
    stamps,
)
from tests.exchange.server import Server
from tests.exchange.venue import FakeClock

KILLS = 50
pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


class SharedClock(FakeClock):
    """A clock that the server and a forked child both see."""

    def __init__(self, start):
        self._cell = np.frombuffer(mmap.mmap(-1, 8))
        super().__init__(start)

    @property
    def seconds(self):
        return float(self._cell[0])

    @seconds.setter
    def seconds(self, value):
        self._cell[0] = value


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """Start new files often, so that kills land on that step too."""
    monkeypatch.setattr(_store, "PART_BYTES", 4000)


def killed(work, rng):
    """Run `work(report)` in a child, kill it, and return its highest counts."""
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
            # A few rounds of asking and saving take this long.
            time.sleep(rng.uniform(0, 0.025))
        finally:
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
        assert os.waitstatus_to_exitcode(status) == -signal.SIGKILL
        return np.loadtxt([first, *reports], dtype=int, ndmin=2).max(axis=0)


def test_a_killed_fetcher_keeps_every_row_that_it_reported(tmp_path, monkeypatch):
    # Every other page, so that a kill finds some saved and some waiting.
    monkeypatch.setattr(_fetch, "SAVE_MS", 50)
    bars, rng = market(6000), np.random.default_rng(1)

    def work(report):
        def progress(task, done, total):
            report(int(task.split()[1].replace(",", "")), 0)

        fetch(server, tmp_path, 0, None, "coinbase", progress=progress)

    with Server(bars) as server:
        server.client("coinbase")
        server.page_size = 5
        for _ in range(KILLS):
            saved, _ = killed(work, rng)
            loaded = ao.load(tmp_path)
            assert len(loaded) >= saved
            np.testing.assert_array_equal(loaded, bars[loaded.columns][: len(loaded)])
        server.page_size = None
        fetch(server, tmp_path, 0, None, "coinbase")
    assert_candles(tmp_path, bars)
    assert not list(tmp_path.rglob("*.part"))


def test_a_killed_recorder_keeps_every_row_that_it_reported(tmp_path):
    rng = np.random.default_rng(2)

    def work(kill, report):
        # Speaking up on connecting lets a kill land before the first saving, too.
        early = {"say": lambda _: report(0, 0)} if kill % 3 == 0 else {}
        record(server, tmp_path, None, "coinbase", depth=2, saved=report, **early)

    with Server(market(), clock=SharedClock(minute(1)), trades_per_bar=40) as server:
        record(server, tmp_path, 10, "coinbase", depth=2)
        for kill in range(KILLS):
            snapshots, trades = killed(partial(work, kill), rng)
            book = pd.read_parquet(tmp_path / "book", columns=["time"])
            held = pd.read_parquet(tmp_path / "trades")
            assert len(book) >= snapshots
            assert book["time"].is_unique
            assert ao.load(tmp_path)["trade_count"].sum() == len(held) >= trades
            time = stamps(held["time"])
            assert_trades(held, server, time[0], time[-1] + 1)
