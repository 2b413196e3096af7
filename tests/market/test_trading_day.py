import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.market import BarMetadata, Bars

NEW_YORK = "America/New_York"


def sessions(zone, first, days, opens, hours, step="30min", weekdays=range(5)):
    """Return prices and each bar's true date. `opens` is in hours from midnight."""
    stamps, dates = [], []
    for date in pd.date_range(first, periods=days):
        if date.day_of_week in weekdays:
            start = date + pd.Timedelta(hours=opens)
            end = start + pd.Timedelta(hours=hours)
            day = pd.date_range(start, end, freq=step, inclusive="left", tz=zone)
            stamps.append(day)
            dates += [date] * len(day)
    index = stamps[0].append(stamps[1:])
    moves = np.random.default_rng(0).normal(0, 1e-3, len(index))
    table = pd.DataFrame({"close": 100 * np.exp(moves.cumsum()), "volume": 1.0}, index)
    return table, pd.DatetimeIndex(dates)


def bars_of(table, **keywords):
    return Bars.of(ao.load(table), ao.Settings(**keywords))


def local(table, zone):
    return table.index.tz_convert(zone).strftime("%a %H:%M").tolist()


MARKETS = {
    "stock": (NEW_YORK, 9.5, 6.5),
    "extended hours": (NEW_YORK, 4, 16),
    "futures": (NEW_YORK, -6, 23),
    "currency": (NEW_YORK, -7, 24),
    "Sydney": ("Australia/Sydney", 10, 6),
    "Kolkata": ("Asia/Kolkata", 9.25, 6),
}
ZONES = [
    *("UTC", NEW_YORK, "America/Los_Angeles", "America/Sao_Paulo", "Europe/Berlin"),
    *("Asia/Kolkata", "Asia/Kathmandu", "Asia/Tokyo", "Pacific/Auckland"),
]


@pytest.mark.parametrize("name", MARKETS)
@pytest.mark.parametrize("written_in", ["own", "UTC"])
def test_every_bar_gets_its_session_date_across_changes_of_the_clocks(name, written_in):
    zone, opens, hours = MARKETS[name]
    table, dates = sessions(zone, "2024-02-21", 56, opens, hours)
    bars = bars_of(table if written_in == "own" else table.tz_convert("UTC"))
    assert (bars.dates == dates).all()
    assert bars.days.periods_per_year == 252


@settings(deadline=None, max_examples=40, derandomize=True)
@given(
    st.sampled_from([*MARKETS, "crypto"]),
    st.sampled_from(ZONES),
    st.sampled_from(["2024-01-03", "2024-03-01", "2024-03-21", "2024-10-17"]),
)
def test_a_market_written_in_any_zone_gives_the_same_result(name, written_in, first):
    if name == "crypto":
        table, _ = sessions("UTC", first, 25, 0, 24, weekdays=range(7))
    else:
        zone, opens, hours = MARKETS[name]
        table, _ = sessions(zone, first, 25, opens, hours)
    rewritten = table.tz_convert(written_in).tz_localize(None)
    scores = pd.Series(np.random.default_rng(1).random(len(table)), table.index)
    ours, theirs = (
        ao.backtest(market, scores, min_scores=20, percentile=80)
        for market in (table, ao.load(rewritten, timezone=written_in))
    )
    pd.testing.assert_frame_equal(ours.trades, theirs.trades)
    assert ours.returns.tolist() == theirs.returns.tolist()
    assert ours.summary["sharpe"] == theirs.summary["sharpe"]


def test_a_thin_market_whose_first_bar_is_often_late_keeps_its_days():
    table, dates = sessions(NEW_YORK, "2024-01-01", 42, 4, 16)
    kept = (table.index.hour >= 7) | (table.index.day_of_week == 3)
    assert (bars_of(table[kept].tz_convert("UTC")).dates == dates[kept]).all()


def test_a_thin_coin_keeps_utc_days_in_any_zone():
    table, dates = sessions("UTC", "2024-01-01", 19, 0, 24, "min", range(7))
    kept = np.random.default_rng(0).random(len(table)) < 0.03
    bars = bars_of(table[kept].tz_convert("Asia/Tokyo"))
    assert (bars.dates == dates[kept]).all()
    assert bars.days.periods_per_year == 365


def test_months_of_missing_data_are_no_weekends():
    table, _ = sessions("UTC", "2024-01-01", 200, 0, 24, "4h", range(7))
    assert bars_of(pd.concat([table[:90], table[-90:]])).days.periods_per_year == 365


def test_a_calendar_gives_its_sessions_dates():
    table, dates = sessions("Australia/Sydney", "2024-02-05", 2, 10, 6)
    assert (bars_of(table.tz_convert("UTC"), calendar="XASX").dates == dates).all()


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Tokyo"])
@pytest.mark.parametrize("in_utc", [False, True])
def test_weekdays_stamped_at_midnight_make_weeks_from_monday_to_friday(zone, in_utc):
    table, dates = sessions(zone, "2024-01-01", 140, 0, 24, "D")
    table = table.tz_convert("UTC") if in_utc else table
    assert (bars_of(table).dates == dates).all()
    weeks = ao.load(table, interval="1w")
    assert weeks["close"].tolist() == table["close"][4::5].tolist()
    assert len(weeks) == 20


def test_daily_bars_stamped_at_their_closing_time_keep_their_dates():
    table, dates = sessions(NEW_YORK, "2024-02-01", 60, 16, 1, "D")
    assert (bars_of(table).dates == dates).all()


def test_a_week_from_sunday_to_thursday_is_one_week():
    table, _ = sessions("Asia/Riyadh", "2024-01-07", 21, 10, 5, "h", (6, 0, 1, 2, 3))
    assert ao.load(table, interval="1w")["volume"].tolist() == [25] * 3


@pytest.mark.parametrize("written_in", [NEW_YORK, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("kind", ["bars", "trades"])
def test_futures_merge_to_twenty_days_and_four_weeks(written_in, kind):
    table, _ = sessions(NEW_YORK, "2024-02-26", 28, -6, 23, "h")
    table = table.tz_convert(written_in)
    if kind == "trades":
        table = table.set_axis(["price", "size"], axis="columns")
    days, weeks = (ao.load(table, interval=interval) for interval in ("1d", "1w"))
    assert days["volume"].tolist() == [23] * 20
    assert weeks["volume"].tolist() == [115] * 4
    assert local(weeks, NEW_YORK) == ["Sun 18:00"] * 4
    assert (bars_of(days).dates == pd.bdate_range("2024-02-26", periods=20)).all()
    assert ao.load(days, interval="1w").index.equals(weeks.index)


@pytest.mark.parametrize(("step", "first"), [("min", "09:00"), ("30min", "09:15")])
def test_hours_are_merged_on_the_market_s_clock(step, first):
    table, _ = sessions("Asia/Kolkata", "2024-01-01", 3, 9.25, 6.25, step)
    assert local(ao.load(table, interval="1h"), "Asia/Kolkata")[0] == f"Mon {first}"


def test_start_and_end_without_a_zone_are_in_the_market_s():
    table, _ = sessions(NEW_YORK, "2024-04-04", 6, 9.5, 6.5, "min")
    market = ao.load(table.tz_localize(None), timezone=NEW_YORK)
    result = ao.backtest(
        market, "EC", start="2024-04-08 12:00", end="2024-04-09T15:00Z"
    )
    shown = local(result.equity.iloc[[0, -1]], NEW_YORK)
    assert shown == ["Mon 12:00", "Tue 10:59"]


@pytest.mark.parametrize(
    ("zone", "found"),
    [(NEW_YORK, NEW_YORK), ("Asia/Kolkata", "UTC+05:30"), ("UTC", "UTC")],
)
def test_the_zone_is_read_off_written_offsets_and_travels(tmp_path, zone, found):
    table, _ = sessions(zone, "2024-03-01", 20, 10, 2)
    table.rename_axis("time").to_csv(tmp_path / "bars.csv")
    ao.load(tmp_path / "bars.csv").to_parquet(tmp_path / "bars.parquet")
    assert BarMetadata.of(ao.load(tmp_path / "bars.parquet")).timezone == found


def test_daily_bars_in_tokyo_have_no_weekend_dates(shared):
    bars = bars_of(shared / "formats" / "yfinance_tokyo.csv")
    assert np.is_busday(bars.dates).all()
