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
    symbol = options.pop("symbol", SYMBOLS[exchange])
    return ao.fetch(exchange, symbol, *times, out=folder, **server.options, **options)


def record(server, folder, duration, exchange="binance", **options):
    symbol = options.pop("symbol", SYMBOLS[exchange])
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
    assert held["id"].astype(int).tolist() == (tape.index + 1).tolist()
    assert stamps(held["time"]).tolist() == tape["time"].tolist()
    assert (held["side"] == "buy").tolist() == tape["buy"].tolist()
    np.testing.assert_allclose(held[["price", "size"]], tape[["price", "size"]], 1e-12)


def stamps(times):
    return pd.DatetimeIndex(times).as_unit("ms").asi8
