"""A market's one trading day, behind daily returns, periods a year and merged bars.

It is the calendar's session, or else a day in the market's zone. Where trading runs
through midnight and pauses daily or at weekends, as in FX and futures, the day starts
at the hour when the week does. A market that never closes keeps UTC days.
"""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import NamedTuple

import numpy as np

from aita_obs.market._calendar import Hours
from aita_obs.market._interval import DAY_NS, HOUR_NS, MINUTE_NS, WEEK_NS
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._zones import find_zone, from_wall_clock, wall_clock

# Weekdays are numbered as days since 1970 modulo 7, and 1970 began on a Thursday.
_SATURDAY, _SUNDAY, _MONDAY = 2, 3, 4
_SHORTEST_PAUSE_NS = 45 * MINUTE_NS
_LONGEST_LUNCH_NS = 3 * HOUR_NS
# A market's hours follow the clocks of its home, whatever zone its file is written in.
_HOME_ZONES = ("America/New_York", "Europe/London", "Australia/Sydney", "UTC")


@dataclass(frozen=True)
class TradingDays:
    """The trading days on which a market has bars.

    Attributes
    ----------
    dates : datetime64[D] array of shape (n_days,)
    ends : int array of shape (n_days,)
        The position of each day's last bar.
    periods_per_year : int
        252 if the market closes at weekends, else 365. For bars longer than a day,
        the bars in a year.
    """

    dates: np.ndarray
    ends: np.ndarray
    periods_per_year: int


def trading_days(
    time: np.ndarray, metadata: BarMetadata, calendar: str | None = None
) -> TradingDays:
    """Group sorted bar opens, of which there is at least one, into trading days."""
    interval_ns = metadata.interval_ns
    schedule = Schedule.of(time, interval_ns, metadata.zone)
    if calendar:
        hours = Hours.covering(calendar, time)
        dates = hours.dates[hours.periods(time, interval_ns)]
        ends = np.flatnonzero(np.append(dates[1:] != dates[:-1], True))
        dates = dates[ends]
    else:
        dates, ends = schedule.split(time, interval_ns)
    periods = 252 if schedule.closes_at_weekends else 365
    if interval_ns > DAY_NS:
        periods = max(1, round(365 * DAY_NS / interval_ns))
    return TradingDays(dates.astype("M8[D]"), ends, periods)


class Schedule(NamedTuple):
    """When a market's days start. Dates are counted in days since 1970.

    Attributes
    ----------
    zone : tzinfo
        The clocks that `start_ns` is read on.
    start_ns : int
        How long after midnight of its date a day starts; negative if on the eve.
    closes_at_weekends : bool
    """

    zone: tzinfo
    start_ns: int = 0
    closes_at_weekends: bool = False

    @classmethod
    def of(cls, time: np.ndarray, interval_ns: int, zone: tzinfo) -> "Schedule":
        """Read the schedule off the pauses between bars, for a market in `zone`."""
        pauses = np.flatnonzero(np.diff(time) >= interval_ns + _SHORTEST_PAUSE_NS)
        weekends, weekends_traded = _weekends(time, pauses)
        closes = len(weekends) > weekends_traded
        if interval_ns >= DAY_NS:
            return _of_daily_bars(time, zone, time[weekends + 1] if closes else None)
        if not len(pauses) and time[-1] + interval_ns - time[0] >= DAY_NS:
            return cls(UTC)
        hours = time // HOUR_NS * HOUR_NS
        traded = hours[np.append(True, hours[1:] != hours[:-1])]
        pauses = weekends if closes else pauses
        home, start_ns, times = _usual_opening(hours[pauses], hours[pauses + 1], zone)
        is_traded = _hours_traded(traded, home, start_ns)
        nights = (time[-1] - time[0]) // DAY_NS
        if not closes and (is_traded[-1] or times < max(2, 2 * nights / 3)):
            # With no regular pause, it never closes, unless some hours see no trade.
            seen = _hours_traded(traded, UTC, 0).sum() * max(1, interval_ns / HOUR_NS)
            return cls(UTC if seen >= 24 else zone)
        # A market that closes every night is taken to close at weekends, until seen.
        closes |= not weekends_traded
        if not _runs_through_midnight(time, interval_ns, zone):
            return cls(zone, 0, closes)
        # A thin market's first bar is often late, so go back to the end of the pause.
        start_ns -= int(np.argmin(is_traded[::-1])) * HOUR_NS
        # A day takes its date from the middle of its hours, on the clocks of UTC.
        opening = from_wall_clock(time[:1] // DAY_NS * DAY_NS + start_ns, home)[0]
        span = 24 if interval_ns > HOUR_NS and is_traded[16:].any() else is_traded.sum()
        days_late = (opening + span * HOUR_NS // 2) // DAY_NS - time[0] // DAY_NS
        return cls(home, start_ns - int(days_late) * DAY_NS, closes)

    def starts(self, dates: np.ndarray) -> np.ndarray:
        """Return when each date's trading day starts."""
        shown = dates * DAY_NS + self.start_ns
        return shown if str(self.zone) == "UTC" else from_wall_clock(shown, self.zone)

    def split(
        self, time: np.ndarray, interval_ns: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the dates that have bars, and the position of the last bar of each."""
        # A daily bar goes by its middle, which no change of the clocks moves far.
        margin = DAY_NS // 2 if interval_ns >= DAY_NS else 0
        dates = np.arange(time[0] // DAY_NS - 2, time[-1] // DAY_NS + 3)
        ends = np.searchsorted(time, self.starts(dates + 1) - margin) - 1
        with_bars = np.diff(ends, prepend=-1) > 0
        return dates[with_bars], ends[with_bars]

    def first_weekday(self, dates: np.ndarray) -> int:
        """Return the day on which weeks start: Monday, or Sunday if it is a workday."""
        sundays, mondays = (np.sum(dates % 7 == day) for day in (_SUNDAY, _MONDAY))
        return _SUNDAY if self.closes_at_weekends and 2 * sundays > mondays else _MONDAY


def _weekends(time: np.ndarray, pauses: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the last bar before each weekend off, and the count of those traded."""
    # At noon UTC on a Saturday, every market that has a weekend is closed.
    noon = _SATURDAY * DAY_NS + 12 * HOUR_NS
    weeks = np.arange((time[0] - noon) // WEEK_NS, (time[-1] - noon) // WEEK_NS) + 1
    before = np.searchsorted(time, weeks * WEEK_NS + noon) - 1
    step = time[before + 1] - time[before]
    traded = step < 36 * HOUR_NS
    # A gap of a week or so is missing data, and says nothing either way.
    closed = ~traded & (step < 6 * DAY_NS) & np.isin(before, pauses)
    return before[closed], int(traded.sum())


def _of_daily_bars(
    time: np.ndarray, zone: tzinfo, week_starts: np.ndarray | None
) -> Schedule:
    """Return the schedule of bars that each cover a day or more from their stamp."""
    closes = week_starts is not None
    shown = int(wall_clock(time[:1], zone)[0])
    if shown % DAY_NS == 0:
        return Schedule(zone, 0, closes)
    # A stamp late in the UTC day opens the next date, unless weeks then start on a
    # Tuesday: such stamps are the closing times of their own dates.
    on_the_eve = time[0] % DAY_NS >= 12 * HOUR_NS
    if week_starts is not None:
        on_the_eve &= np.mean((week_starts - HOUR_NS) // DAY_NS % 7 == _SUNDAY) > 0.5
    return Schedule(zone, shown - int(time[0] // DAY_NS + on_the_eve) * DAY_NS, closes)


def _usual_opening(
    closings: np.ndarray, openings: np.ndarray, zone: tzinfo
) -> tuple[tzinfo, int, int]:
    """Return the zone in which pauses keep the steadiest hours.

    With it come the commonest time of day at which they end, and how many end then.
    """

    def commonest(times: np.ndarray, home: tzinfo) -> tuple[int, int]:
        shown, counts = np.unique(wall_clock(times, home) % DAY_NS, return_counts=True)
        return int(shown[counts.argmax()]), int(counts.max())

    if not len(openings):
        return zone, 0, 0
    home = max(
        [*map(find_zone, _HOME_ZONES), zone],
        key=lambda home: commonest(openings, home)[1] + commonest(closings, home)[1],
    )
    return home, *commonest(openings, home)


def _hours_traded(hours: np.ndarray, zone: tzinfo, start_ns: int) -> np.ndarray:
    """Mark which of the 24 hours from the time of day `start_ns` ever have a bar."""
    since_start = (wall_clock(hours, zone) - start_ns) % DAY_NS // HOUR_NS
    return np.bincount(since_start, minlength=24) > 0


def _runs_through_midnight(time: np.ndarray, interval_ns: int, zone: tzinfo) -> bool:
    last = Schedule(zone).split(time, interval_ns)[1][:-1]
    return bool((time[last + 1] - time[last] < interval_ns + _LONGEST_LUNCH_NS).any())
