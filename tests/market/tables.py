"""Small markets for the reader's tests."""

import numpy as np
import pandas as pd

from aita_obs.market import About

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
    return " ".join(About.of(table).notes)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_freq=False, rtol=1e-12)
