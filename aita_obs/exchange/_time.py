"""Times at an exchange: whole milliseconds since 1970 UTC."""

import time
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings
from aita_obs.market import parse_interval
from aita_obs.reporting import show

MILLISECOND_NS = 10**6
SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Clock:
    """This machine's clock. A test passes its own, to run days in a moment."""

    def time(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def as_times(stamps: Sequence[int | None] | np.ndarray) -> pd.DatetimeIndex:
    """Return milliseconds as UTC times, and None as NaT."""
    return pd.DatetimeIndex(np.array(stamps, dtype="datetime64[ms]"), tz="UTC")


def as_milliseconds(times: pd.Series | pd.Index) -> np.ndarray:
    return np.asarray(pd.DatetimeIndex(times).as_unit("ms").asi8)


def milliseconds_of(moment: datetime) -> int:
    return round(moment.timestamp() * SECOND)


def parse_time(name: str, value: str | date) -> int:
    """Return a user's `start` or `end`, which is UTC unless it names a zone."""
    return milliseconds_of(Settings.rules()[name].check(name, value))


def parse_length(name: str, value: str | float | timedelta) -> int:
    """Return a length of time such as "500ms" or "2h"; a bare number is seconds."""
    bare = str(value).replace(".", "", 1).isdecimal()
    text = value if isinstance(value, timedelta) else f"{value}{'s' * bare}"
    try:
        return max(1, parse_interval(text) // MILLISECOND_NS)
    except InputError:
        raise InputError(
            f"{name} must be a positive length of time, got {value!r}. "
            "Write it as 500ms, 30s, 5min, 2h or 14d."
        ) from None


def show_time(stamp: int) -> str:
    """Write a time for people, with seconds only where it has some."""
    return show(as_times([stamp])[0].floor("s"))


def show_span(start: int, end: int) -> str:
    return f"{show_time(start)} to {show_time(end)} UTC"
