"""When a simulated market is open, and how busy each part of the week is."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule
from aita_obs.market._interval import (
    DAY_NS,
    HOUR_NS,
    MINUTE_NS,
    WEEK_NS,
    parse_interval,
)
from aita_obs.market._zones import find_zone

_A_MONDAY_NS = 4 * DAY_NS
# Whole years inside the range of nanosecond stamps.
_FIRST_YEAR, _LAST_YEAR = 1700, 2260
_LAST_NS = pd.Timestamp(f"{_LAST_YEAR}-12-31").value


class Clock(NamedTuple):
    """The steps at which a listing could print a bar.

    Attributes
    ----------
    start_ns, interval_ns : int
        No bar opens before `start_ns`.
    hours : (int, int) or None
        The weekday session's open and close, in nanoseconds after local midnight.
    zone : tzinfo
        The zone of `hours`.
    """

    start_ns: int
    interval_ns: int
    hours: tuple[int, int] | None
    zone: tzinfo

    @classmethod
    def of(
        cls, start: object, interval: str | timedelta, hours: object, timezone: object
    ) -> "Clock":
        """Check the arguments as a user gave them."""
        zone = find_zone(timezone)
        session = None if hours is None else _hours(hours)
        return cls(_start_ns(start, zone), _interval_ns(interval), session, zone)

    def steps(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the opening and closing times of the first `count` steps."""
        if self.hours is None:
            self._check_span(count * self.interval_ns)
            opens = self.start_ns + self.interval_ns * np.arange(count)
            return opens, opens + self.interval_ns

        per_day = -((self.hours[0] - self.hours[1]) // self.interval_ns)
        # The spare week covers a start in mid-session and changes of the clocks.
        days = 7 * (count // (5 * per_day) + 2) + count // (1000 * per_day)
        self._check_span(days * DAY_NS)
        eve = pd.Timestamp(self.start_ns, tz=self.zone).date() - pd.Timedelta(days=1)
        dates = pd.date_range(eve, periods=days, unit="ns")
        dates = dates[dates.day_of_week < 5]
        first, last = (
            (dates + pd.Timedelta(offset))
            .tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
            .asi8
            for offset in self.hours
        )
        counts = -((first - last) // self.interval_ns)
        position = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        opens = np.repeat(first, counts) + self.interval_ns * position
        closes = np.minimum(opens + self.interval_ns, np.repeat(last, counts))
        skip = np.searchsorted(opens, self.start_ns)
        return opens[skip : skip + count], closes[skip : skip + count]

    def _check_span(self, span_ns: int) -> None:
        if self.start_ns + span_ns > _LAST_NS or span_ns >= 2**63:
            raise InputError(
                f"The bars would run past the year {_LAST_YEAR} or span over 292 "
                "years, which time stamps cannot hold. Ask for fewer bars or a "
                "shorter interval."
            )


def _week_of_variance() -> np.ndarray:
    """Return the average minutes' worth of variance passed by each hour of the week."""
    hour = np.arange(168) % 24 + 0.5

    def bump(at: float, width: float) -> np.ndarray:
        hours_away = (hour - at + 12) % 24 - 12
        return np.asarray(np.exp(-0.5 * (hours_away / width) ** 2))

    # Bitcoin's day in UTC: New York's open, its afternoon, and Asia's open.
    deviation = 0.75 + 0.65 * bump(15, 1.3) + 0.42 * bump(19, 2.8) + 0.25 * bump(1, 1.5)
    deviation[5 * 24 :] *= 0.6
    variance = deviation**2 / np.mean(deviation**2)
    return np.append(0, np.cumsum(60 * variance))


_WEEK_OF_VARIANCE = _week_of_variance()


def busy_minutes(time_ns: np.ndarray) -> np.ndarray:
    """Return time on a clock that runs faster in the busy hours of the week."""
    weeks, rest = np.divmod(time_ns - _A_MONDAY_NS, WEEK_NS)
    within = np.interp(rest / HOUR_NS, np.arange(169.0), _WEEK_OF_VARIANCE)
    return np.asarray(weeks * _WEEK_OF_VARIANCE[-1] + within)


def _hours(hours: object) -> tuple[int, int]:
    time = r"\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)\s*"
    found = re.fullmatch(f"{time}[-–]{time}", str(hours))
    if not found:
        raise InputError(
            f"hours must be an opening and a closing time, got {hours!r}. "
            "Write them as 09:00-17:30."
        )
    first, last = (
        int(found[at]) * HOUR_NS + int(found[at + 1]) * MINUTE_NS for at in (1, 3)
    )
    # A close that is not after the open falls on the next day.
    return first, first + ((last - first) % DAY_NS or DAY_NS)


def _start_ns(start: object, zone: tzinfo) -> int:
    time = pd.Timestamp(Rule(datetime, "").check("start", start))
    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        raise InputError(
            f"start must be a date or a time in the years {_FIRST_YEAR} to "
            f"{_LAST_YEAR}, got {start!r}. Write it as 2024-12-26 or 2024-12-26T09:30."
        )
    if time.tzinfo is None:
        time = time.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
    return int(time.value)


def _interval_ns(interval: str | timedelta) -> int:
    length = parse_interval(interval)
    if not 10**9 <= length <= DAY_NS:
        raise InputError(
            f"interval must be from one second to one day, got {interval!r}. "
            "Pass one such as 1s, 5min, 1h or 1d."
        )
    return length
