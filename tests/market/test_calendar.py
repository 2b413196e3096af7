import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from tests.markets import as_bars, minutes, random_walk


def around_the_clock(start, days):
    return random_walk(days * 1440, index=minutes(days * 1440, start))


def clock(bars, marks):
    return bars.index[marks].strftime("%d %H:%M").tolist()


def test_sessions_skip_holidays_and_follow_the_clocks():
    # Good Friday to Easter Monday are closed, and summer time begins in between.
    bars = as_bars(around_the_clock("2024-03-28", 6), calendar="xetr")
    assert len(bars) == 2 * 510
    assert clock(bars, [0]) == ["28 08:00"]
    assert clock(bars, bars.after_break) == ["02 07:00"]
    assert clock(bars, bars.session_end) == ["28 16:29", "02 15:29"]
    assert "Dropped 7,620 of 8,640 bars" in bars.metadata.notes[-1]


def test_stockholm_stops_five_minutes_early_on_short_days_too():
    bars = as_bars(around_the_clock("2024-01-04", 2), calendar="XSTO")
    assert clock(bars, bars.session_end) == ["04 16:24", "05 11:54"]


def test_a_lunch_pause_is_a_break_and_no_session_end():
    table = around_the_clock("2024-01-04", 1)
    bars = as_bars(table, calendar="XHKG", break_intervals=10_000)
    assert clock(bars, bars.after_break) == ["04 05:00"]
    assert clock(bars, bars.session_end) == ["04 07:59"]


def test_a_market_that_never_closes_has_no_break():
    bars = as_bars(around_the_clock("2024-01-04", 2), calendar="24/7")
    assert not bars.after_break.any()
    assert clock(bars, bars.session_end) == ["04 23:59", "05 23:59"]


def test_a_quiet_close_ends_its_session_only_once_a_later_bar_shows_it():
    table = around_the_clock("2024-01-04", 2)
    table = table.drop(table.loc["2024-01-04 16:20":"2024-01-04 16:29"].index)
    whole = as_bars(table.loc[:"2024-01-05 12:00"], calendar="XETR")
    assert clock(whole, whole.session_end) == ["04 16:19"]
    assert not as_bars(
        table.loc[:"2024-01-04 16:19"], calendar="XETR"
    ).session_end.any()


def test_a_long_bar_is_kept_if_it_overlaps_the_session():
    hours = pd.date_range("2024-01-04", periods=24, freq="h", tz="UTC")
    bars = as_bars(random_walk(24, index=hours), calendar="NYSE")
    assert clock(bars, [0, -1]) == ["04 14:00", "04 20:00"]
    assert np.flatnonzero(bars.session_end).tolist() == [6]


@pytest.mark.parametrize(
    ("calendar", "start", "step", "message"),
    [
        ("XETRA", "2024-01-04", "min", "Did you mean XETR"),
        ("XETR", "2024-01-06", "min", "lies in a session of XETR"),
        ("XETR", "2024-01-04", "D", "shorter than a day"),
        ("XTKS", "1980-01-04", "min", "calendar begins on 1997"),
    ],
)
def test_what_no_calendar_can_serve_is_explained(calendar, start, step, message):
    index = pd.date_range(start, periods=50, freq=step, tz="UTC")
    with pytest.raises(ao.InputError, match=message):
        as_bars(random_walk(50, index=index), calendar=calendar)
