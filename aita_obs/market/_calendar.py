"""An exchange's sessions from exchange_calendars."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._interval import MINUTE_NS

# The library's sessions include closing auctions. Continuous trading ends this sooner.
_CLOSING_AUCTION_NS = {"XSTO": 5 * MINUTE_NS}
# A session can begin on the eve of its date, or end on the day after.
_MARGIN = pd.Timedelta(days=7)


class Hours(NamedTuple):
    """The periods in which an exchange trades, in order, in nanoseconds since 1970.

    Attributes
    ----------
    opens, closes : int64 arrays of shape (n_periods,)
        A session with a lunch pause is two periods.
    session_closes : int64 array of shape (n_periods,)
        When each period's session ends.
    reopenings : int64 array of shape (n_periods,)
        How often the exchange has been closed before each period.
    dates : datetime64[D] array of shape (n_periods,)
        The date that the exchange gives each period's session.
    """

    name: str
    opens: np.ndarray
    closes: np.ndarray
    session_closes: np.ndarray
    reopenings: np.ndarray
    dates: np.ndarray

    @classmethod
    def covering(cls, name: str, time: np.ndarray) -> "Hours":
        """Return the hours of the calendar `name` in the years that `time` spans."""
        first, last = pd.Timestamp(time[0]), pd.Timestamp(time[-1])
        hours, (earliest, latest) = _hours(_code(name), first.year, last.year)
        if hours is None or first < earliest or last.normalize() > latest:
            limit = (
                f"begins on {earliest:%Y-%m-%d}"
                if first < earliest
                else f"ends on {latest:%Y-%m-%d}"
            )
            raise InputError(
                f"The {_code(name)} calendar {limit}, and the bars run from "
                f"{first:%Y-%m-%d} to {last:%Y-%m-%d}. Cut the bars to its range, "
                "upgrade exchange_calendars, or leave calendar out."
            )
        return hours

    def periods(self, time: np.ndarray, interval_ns: int) -> np.ndarray:
        """Return the first period that each bar overlaps, or -1 if there is none."""
        period = np.searchsorted(self.closes, time, side="right")
        opens = np.append(self.opens, np.iinfo(np.int64).max)[period]
        return np.where(time + interval_ns > opens, period, -1)


@cache
def _code(name: str) -> str:
    import exchange_calendars

    known = exchange_calendars.get_calendar_names()
    return str(exchange_calendars.resolve_alias(choose("calendar", name, known)))


@lru_cache(maxsize=32)
def _hours(
    code: str, first_year: int, last_year: int
) -> tuple[Hours | None, tuple[pd.Timestamp, pd.Timestamp]]:
    """Return the hours of these years, and the first and last date that they cover."""
    from exchange_calendars import get_calendar

    start = pd.Timestamp(first_year, 1, 1) - _MARGIN
    end = pd.Timestamp(last_year, 12, 31) + _MARGIN
    try:
        calendar = get_calendar(code, start=start, end=end)
    except ValueError:
        # Some calendars know their holidays for certain years only.
        bounded = get_calendar(code)
        start = max(start, bounded.bound_min() or start)
        end = min(end, bounded.bound_max() or end)
        if end - start <= _MARGIN:
            return None, (start, end)
        calendar = get_calendar(code, start=start, end=end)
    return _periods(code, calendar), (start, end)


def _periods(code: str, calendar: Any) -> Hours:
    ends = calendar.closes_nanos - _CLOSING_AUCTION_NS.get(code, 0)
    pause, resume = calendar.break_starts_nanos, calendar.break_ends_nanos
    # A day without a pause has NaT there, which is the lowest integer.
    paused = (pause > calendar.opens_nanos) & (resume < ends)
    opens = np.sort(np.concatenate([calendar.opens_nanos, resume[paused]]))
    closes = np.sort(np.concatenate([ends, pause[paused]]))
    reopenings = np.append(0, np.cumsum(opens[1:] > closes[:-1]))
    dates = np.repeat(calendar.sessions.to_numpy("M8[D]"), 1 + paused)
    return Hours(code, opens, closes, np.repeat(ends, 1 + paused), reopenings, dates)
