"""Small markets for the reader's tests."""

import ast
import re

import numpy as np
import pandas as pd

from aita_obs.market import BarMetadata

START = pd.Timestamp("2024-03-13 10:00", tz="UTC").as_unit("ns")


def at(*seconds):
    """Return stamps this many seconds after the start."""
    return pd.DatetimeIndex(START + pd.to_timedelta(seconds, "s"), name="time")


def minute_bars(count=200):
    opens = 1000 + np.arange(count) % 17 * 0.25
    return pd.DataFrame(
        {
            "open": opens,
            "high": opens + 1,
            "low": opens - 1,
            "close": opens + 0.5,
            "volume": np.arange(count) + 1.0,
        },
        index=at(*range(0, 60 * count, 60)),
    )


def daily_bars(count=250):
    """Return weekdays near 600, each opening a little apart from the last close."""
    random = np.random.default_rng(0)
    path = 600 * np.exp(random.normal(0, 0.004, 2 * count).cumsum())
    opens, closes = path[::2], path[1::2]
    columns = {
        "open": opens,
        "high": np.maximum(opens, closes) * 1.002,
        "low": np.minimum(opens, closes) * 0.998,
        "close": closes,
        "volume": random.uniform(1e5, 1e6, count),
    }
    days = pd.bdate_range("2023-01-02", periods=count, tz="UTC", unit="ns", name="time")
    return pd.DataFrame(columns, days)


def suggested(message):
    """Return the keywords of each remedy that a message offers."""
    offers = re.findall(r"\(in Python, (\w+)=('.*?'|\{.*?\})\)", str(message))
    return [{name: ast.literal_eval(value)} for name, value in offers]


def quotes(*rows):
    """Return a book from rows of seconds, bid and ask."""
    seconds, bid, ask = zip(*rows, strict=True)
    return pd.DataFrame({"time": at(*seconds), "bid": bid, "ask": ask})


def ticks(*rows):
    """Return trades from rows of seconds, price, size and side."""
    seconds, price, size, side = zip(*rows, strict=True)
    columns = {"time": at(*seconds), "price": price, "size": size, "side": side}
    return pd.DataFrame(columns)


def notes(table):
    return " ".join(BarMetadata.of(table).notes)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_freq=False, rtol=1e-12)
