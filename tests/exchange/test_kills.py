"""Kills in the middle of the work. `benchmarks.streams` kills a recorder 50 times."""

import os
import signal

import numpy as np
import pytest

import aita_obs as ao
from aita_obs.exchange import _fetch, _store
from aita_obs.exchange.recording import _recorder
from tests.exchange.checks import assert_candles, fetch, market
from tests.exchange.kills import SharedClock, kill_recorder, killed
from tests.exchange.server import Server

KILLS = 25
pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """Start new files often, so that kills land on that step too."""
    monkeypatch.setattr(_store, "PART_BYTES", 4000)


def test_a_killed_fetcher_keeps_every_row_that_it_reported(tmp_path, monkeypatch):
    # Every other page, so that a kill finds some saved and some waiting.
    monkeypatch.setattr(_fetch, "SAVE_MS", 50)
    bars, rng = market(4000), np.random.default_rng(1)

    def work(report):
        savings = iter(range(10))

        def progress(task, done, total):
            report(int(task.split()[1].replace(",", "")), 0)
            # However late the kill, there must be something left to fetch.
            if next(savings, None) is None:
                signal.pause()

        fetch(server, tmp_path, 0, None, "coinbase", progress=progress)

    with Server(bars) as server:
        server.client("coinbase")
        server.page_size = 5
        for _ in range(KILLS):
            # A few rounds of asking and saving take this long.
            saved, _ = killed(work, rng.uniform(0, 0.025))
            loaded = ao.load(tmp_path)
            assert len(loaded) >= saved
            np.testing.assert_array_equal(loaded, bars[loaded.columns][: len(loaded)])
        server.page_size = None
        fetch(server, tmp_path, 0, None, "coinbase")
    assert_candles(tmp_path, bars)
    assert not list(tmp_path.rglob("*.part"))


def test_a_killed_recorder_keeps_every_row_that_it_reported(tmp_path, monkeypatch):
    # Saving all the time makes most kills land inside a saving.
    monkeypatch.setattr(_recorder, "SAVE_MS", 1)
    monkeypatch.setattr(_recorder, "POLL_MS", 1)
    assert kill_recorder(tmp_path, SharedClock(), kills=6, longest_seconds=0.1) > 100
