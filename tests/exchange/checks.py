"""What the tests of fetching and recording compare with."""

from functools import cache

import numpy as np
import pandas as pd

import aita_obs as ao
from tests.exchange.formats import SYMBOLS

EXCHANGES = list(SYMBOLS)
OHLCV = ["open", "high", "low", "close", "volume"]


@cache
def market(bars=700):
    """Simulated minutes from 2024-01-01 00:00."""
    return ao.simulate(bars, seed=7)


def minute(number):
    return pd.Timestamp("2024-01-01", tz="UTC") + pd.Timedelta(minutes=number)


def fetch(server, folder, start=None, end=None, exchange="binance", **options):
    """Fetch between two minutes of the market."""
    times = [None if at is None else minute(at) for at in (start, end)]
    symbol = options.pop("symbol", SYMBOLS.get(exchange))
    return ao.fetch(exchange, symbol, *times, out=folder, **server.options, **options)


def record(server, folder, duration, exchange="binance", **options):
    symbol = options.pop("symbol", SYMBOLS.get(exchange))
    options = {"every": 5, "depth": 5, **server.options, **options}
    return ao.record(exchange, symbol, duration=duration, out=folder, **options)


def assert_candles(folder, expected):
    """Check with pandas alone that a folder holds these bars, each once."""
    held = pd.read_parquet(folder / "bars").set_index("time").sort_index()
    assert held.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(held[OHLCV], expected[OHLCV])


def assert_trades(held, server, start, end):
    """Check that these are the server's trades between two stamps, each once."""
    tape = server.tape[(server.tape["time"] >= start) & (server.tape["time"] < end)]
    assert len(tape)
    assert (
        held["id"].str.removeprefix("id-").astype(int).tolist()
        == (tape.index + 1).tolist()
    )
    assert stamps(held["time"]).tolist() == tape["time"].tolist()
    assert (held["side"] == "buy").tolist() == tape["buy"].tolist()
    np.testing.assert_allclose(held[["price", "size"]], tape[["price", "size"]], 1e-12)


def stamps(times):
    return pd.DatetimeIndex(times).as_unit("ms").asi8


def assert_unbroken(folder, server):
    """Check that a recording has every trade from its first to its last, in order."""
    held = pd.read_parquet(folder / "trades")
    time = stamps(held["time"])
    assert_trades(held, server, time[0], time[-1] + 1)


def at(server, time, action):
    """Call `action` once, after the first sleep that reaches a time."""
    waiting = [action]

    def check():
        if waiting and server.now >= time.value // 10**6:
            waiting.pop()()

    server.clock.listeners.append(check)


def books_after_each_message(folder):
    """Rebuild the book from a recording's updates, with no code of the package.

    Yields the time in nanoseconds, and the bids and the asks as dicts of sizes.
    """
    updates, book = pd.read_parquet(folder / "updates"), {1: {}, -1: {}}
    times = pd.DatetimeIndex(updates["time"]).asi8.tolist()
    columns = (updates[name].tolist() for name in ("kind", "side", "price", "size"))
    clear, gap = 2, 4
    for time, following, kind, side, price, size in zip(
        times, [*times[1:], None], *columns, strict=True
    ):
        if kind in (clear, gap):
            book = {1: {}, -1: {}}
        elif size:
            book[side][price] = size
        else:
            book[side].pop(price, None)
        if time != following and kind != gap:
            yield time, book[1], book[-1]
