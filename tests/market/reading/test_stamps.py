import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load
from tests.market.tables import assert_same, minute_bars

BARS = minute_bars(20)
TIME = BARS.index
SPELLINGS = {
    "seconds": TIME.asi8 // 10**9,
    "float seconds": TIME.asi8 / 1e9,
    "milliseconds": TIME.asi8 // 10**6,
    "microseconds": TIME.asi8 // 10**3,
    "nanoseconds": TIME.asi8,
    "a change of unit": TIME.asi8 // np.repeat([10**6, 10**3], 10),
    "naive": TIME.tz_localize(None).as_unit("s"),
    "another zone": TIME.tz_convert("America/New_York"),
    "changing offsets": [*TIME[:9].tz_convert("Asia/Kolkata"), *TIME[9:]],
    "compact": TIME.strftime("%Y%m%d%H%M").astype(int),
    **{
        form: TIME.strftime(form)
        for form in (
            "%Y-%m-%dT%H:%M:%S.000Z",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y/%m/%d %H:%M",
            "%Y.%m.%d %H:%M",
            "%d.%m.%Y %H:%M:%S",
            "%m/%d/%Y %I:%M %p",
            "%d %b %Y %H:%M",
        )
    },
}


def stamped(stamps):
    return BARS.reset_index().assign(time=stamps)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_of_a_stamp_gives_the_same_table(tmp_path, spelling):
    table = stamped(SPELLINGS[spelling])
    table.to_csv(tmp_path / "bars.csv", index=False)
    assert_same(load(table), BARS)
    assert_same(load(tmp_path / "bars.csv"), BARS)


def test_a_date_and_a_time_of_day_are_joined():
    assert_same(load(stamped(TIME.time).assign(Date=TIME.date)), BARS)
    with pytest.raises(InputError, match="have no date"):
        load(stamped(TIME.time))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M"])
def test_timezone_places_naive_stamps(form):
    local = TIME.tz_convert("Europe/Berlin").strftime(form)
    assert_same(load(stamped(local), timezone="Europe/Berlin"), BARS)


@pytest.mark.parametrize("spelling", ["seconds", "another zone", "changing offsets"])
def test_timezone_leaves_stamps_that_have_a_zone(spelling):
    assert_same(load(stamped(SPELLINGS[spelling]), timezone="Asia/Tokyo"), BARS)


@pytest.mark.parametrize(
    ("stamps", "timezone", "message"),
    [
        (TIME.strftime("01/02/%Y %H:%M"), None, "day or the month first"),
        (
            [*TIME[:7].astype(str), "noon", *TIME[8:].astype(str)],
            None,
            "row 7 is 'noon'",
        ),
        (range(20), None, "row 0 is '0'"),
        (45_000 + np.arange(20) / 997, None, "not a stamp"),
        (TIME.strftime("2924-%m-%d %H:%M"), None, "outside the years"),
        (TIME.strftime("2024-03-31 02:%M"), "Europe/Berlin", "skip or repeat"),
        (TIME.tz_localize(None), "Berlin", "Unknown timezone"),
    ],
)
def test_doubtful_stamps_are_refused(stamps, timezone, message):
    with pytest.raises(InputError, match=message):
        load(stamped(stamps), timezone=timezone)


def test_stamps_at_the_close_move_to_the_open():
    assert_same(load(stamped(TIME + pd.Timedelta("1min")), stamps="close"), BARS)


def test_a_stamp_on_the_last_millisecond_moves_to_the_open():
    assert_same(load(stamped(TIME.asi8 // 10**6 + 59_999), stamps="close"), BARS)


@pytest.mark.parametrize(
    ("form", "dates"),
    [
        ("%d/%m/%Y", "day-first"),
        ("%m/%d/%Y", "month-first"),
        ("%m/%d/%y", "month-first"),
    ],
)
def test_dates_settles_the_order_of_day_and_month(form, dates):
    bars = BARS.shift(-10, "D").shift(2, "D")
    table = stamped(bars.index.strftime(f"{form} %H:%M"))
    assert_same(load(table, dates=dates), bars)
    with pytest.raises(InputError, match="--dates"):
        load(table)


def test_days_from_may_into_june():
    days = pd.date_range("2024-05-25", periods=20, tz="UTC", unit="ns")
    assert load(stamped(days.strftime("%b %d, %Y"))).index.equals(days)


def test_a_date_and_a_time_in_digits(tmp_path):
    bars = BARS.shift(-10, "h")
    table = stamped(bars.index.strftime("%H%M%S")).assign(date=20240313)
    table.to_csv(tmp_path / "a.csv", index=False)
    assert_same(load(tmp_path / "a.csv"), bars)


def test_the_repeated_hour_of_a_file_that_is_newest_first():
    hours = pd.date_range("2024-10-26 20:00", periods=20, freq="h", tz="UTC", unit="ns")
    table = stamped(hours.tz_convert("Europe/Berlin").tz_localize(None))[::-1]
    assert_same(
        load(table, timezone="Europe/Berlin"), BARS.set_axis(hours.rename("time"))
    )


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M EST", "%d.%m.%Y %H:%M CET"])
def test_a_zone_in_letters_is_never_taken_for_utc(form):
    with pytest.raises(InputError, match="not a stamp"):
        load(stamped(TIME.strftime(form)))


def test_a_zone_in_the_header_is_never_taken_for_utc():
    with pytest.raises(InputError, match="Found no time"):
        load(stamped(TIME.tz_localize(None)).rename(columns={"time": "Time (EET)"}))


def test_an_offset_after_gmt():
    local = (TIME + pd.Timedelta("1h")).strftime("%d.%m.%Y %H:%M:%S.000 GMT+0100")
    assert_same(load(stamped(local)), BARS)


def test_midnight_as_a_date_alone():
    bars = BARS.shift(-10, "h")
    stamps = bars.index.strftime("%d/%m/%Y %H:%M").str.removesuffix(" 00:00")
    assert_same(load(stamped(stamps)), bars)
