"""Features from the time of the bar to be predicted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aita_obs._jit import kernel
from aita_obs.features._rolling import trailing_mean
from aita_obs.market import DAY_NS, HOUR_NS, MINUTE_NS

SEASON_BARS = 7 * 1440 + 30
"""How many moves back the same time of day is looked for."""

_DAY_MINUTES = 1440
# Minutes after New York's midnight at which news or orders arrive on a weekday, and the
# minutes over which each fades.
_EVENTS = {
    "us_data": (8 * 60 + 30, 2),
    "us_open": (9 * 60 + 30, 5),
    "us_morning": (9 * 60 + 30, 40),
    "us_late_data": (10 * 60, 3),
    "us_close": (15 * 60 + 50, 10),
}
_FUTURES_REOPEN = (18 * 60, 20)

_Named = Iterator[tuple[str, np.ndarray]]


def clock_features(time: np.ndarray) -> _Named:
    """Yield where each time lies in the hour, the day and New York's week."""
    minute = time // MINUTE_NS % _DAY_MINUTES
    for period in (5, 15, 30, 60):
        yield f"starts_{period}_minutes", minute % period == 0
        yield f"into_{period}_minutes", minute % period / period
    for period in (15, 60):
        yield f"ends_{period}_minutes", minute % period == period - 1
    for cycles in (1, 2):
        angle = minute * (2 * np.pi * cycles / _DAY_MINUTES)
        yield f"day_sine_{cycles}", np.sin(angle)
        yield f"day_cosine_{cycles}", np.cos(angle)

    utc = pd.DatetimeIndex(time.view("M8[ns]"), tz="UTC")
    local = utc.tz_convert("America/New_York").tz_localize(None).asi8
    day, minute = np.divmod(local // MINUTE_NS, _DAY_MINUTES)
    # The first day of 1970 was a Thursday.
    weekday = (day + 3) % 7

    def after(start: int, fading: int) -> np.ndarray:
        return np.asarray((minute >= start) * np.exp(-np.abs(minute - start) / fading))

    yield "weekend", weekday >= 5
    for name, event in _EVENTS.items():
        yield name, after(*event) * (weekday < 5)
    yield "futures_reopen", after(*_FUTURES_REOPEN) * (weekday == 6)


def season_features(
    time: np.ndarray, sizes: np.ndarray, level: np.ndarray, count: int, ahead_ns: int
) -> _Named:
    """Yield how far ranges beat their recent level at this time in the past.

    Parameters
    ----------
    time, sizes, level : arrays over moves
        Each move's stamp, its log range, and the log of the recent ranges up to it.
    count : int
        How many of the last moves get a value.
    ahead_ns : int
        From a move's stamp to that of the bar to be predicted.
    """
    for name, step_ns, steps, windows in [
        ("hour", HOUR_NS, 48, (1,)),
        ("day", DAY_NS, 7, (1, 5, 20)),
    ]:
        offsets = ahead_ns - step_ns * np.arange(1, steps + 1)
        starts = np.searchsorted(time, time[-count] + offsets)
        for window in windows:
            # The surprise of the `window` moves from each, stored at the last of them.
            surprise = trailing_mean(sizes, window)
            surprise[window:] -= level[:-window]
            total, found = np.zeros((2, count))
            _add_same_times(time, surprise, window, offsets, starts, total, found)
            yield f"same_time_each_{name}_{window}", total / (found + 2)


@kernel()
def _add_same_times(
    time: np.ndarray,
    surprise: np.ndarray,
    window: int,
    offsets: np.ndarray,
    starts: np.ndarray,
    total: np.ndarray,
    found: np.ndarray,
) -> None:
    """Sum and count, for each of the last moves, the known surprises at its `offsets`.

    The search for each offset's time begins at its position in `starts`.
    """
    first = len(time) - len(total)
    for step in range(len(offsets)):
        then = min(starts[step], first)
        for now in range(first, len(time)):
            wanted = time[now] + offsets[step]
            while then < now and time[then] < wanted:
                then += 1
            last = then + window - 1
            if (
                time[then] == wanted
                and then > max(now - SEASON_BARS, 0)
                and last <= now
            ):
                total[now - first] += surprise[last]
                found[now - first] += 1
