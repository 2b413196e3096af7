"""Tables that are nearly a usual one give the right bars, or a refusal."""

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load
from tests.market.tables import assert_same, minute_bars

BARS = minute_bars(60)
MILLISECONDS = BARS.index.asi8 // 10**6
INDEXES = {
    "range": pd.RangeIndex(MILLISECONDS[0], MILLISECONDS[-1] + 1, 60_000),
    "one level": pd.MultiIndex.from_arrays([BARS.index]),
    "unnamed levels": pd.MultiIndex.from_arrays([["A"] * 60, BARS.index.rename(None)]),
    "last millisecond": BARS.index + pd.Timedelta("59999ms"),
    "last microsecond": BARS.index + pd.Timedelta("59999999us"),
}


@pytest.mark.parametrize("name", INDEXES)
def test_odd_indexes(name):
    assert_same(load(BARS.set_axis(INDEXES[name])), BARS)


def test_an_unnamed_index_that_was_reset(tmp_path):
    table = BARS.rename_axis(None).reset_index()
    table.to_csv(tmp_path / "a.csv")
    assert_same(load(table), BARS)
    assert_same(load(tmp_path / "a.csv"), BARS)


def test_tickers_above_fields_after_a_reset():
    wide = pd.concat({"A": BARS, "B": BARS * 2}, axis=1)
    assert_same(load(wide.reset_index(), symbol="B"), BARS * 2)


@pytest.mark.parametrize("unit", [10**9, 10**6, 10**3])
def test_stamps_converted_without_their_unit_are_refused(unit):
    with pytest.raises(InputError, match="without their unit"):
        load(BARS.set_axis(pd.to_datetime(BARS.index.asi8 // unit)))


def test_made_up_stamps_may_start_in_1970():
    index = pd.to_datetime(np.arange(100, 160) * 60 * 10**9, utc=True).rename("time")
    assert_same(load(BARS.set_axis(index)), BARS.set_axis(index))


def test_columns_that_pandas_numbered(tmp_path):
    table = BARS.set_axis(MILLISECONDS).reset_index().set_axis(range(6), axis=1)
    table.to_csv(tmp_path / "a.csv", index=False)
    assert_same(load(tmp_path / "a.csv"), BARS)


def test_a_repeated_header_among_epochs_is_named_by_its_line(tmp_path):
    table = BARS.set_axis(pd.Index(MILLISECONDS, name="time"))
    (tmp_path / "a.csv").write_text(table[:30].to_csv() + table[30:].to_csv())
    with pytest.raises(InputError, match="line 32 is 'time'"):
        load(tmp_path / "a.csv")


def test_an_adjusted_close_alone_is_the_close():
    assert_same(load(BARS[["close"]].set_axis(["Adj Close"], axis=1)), BARS[["close"]])


def test_a_row_of_tickers_that_lost_its_label(tmp_path):
    wide = pd.concat({"A": BARS, "B": BARS * 2}, axis=1).swaplevel(axis=1)
    wide.reset_index().to_csv(tmp_path / "a.csv", index=False)
    assert_same(load(tmp_path / "a.csv", symbol="B"), BARS * 2)
    with pytest.raises(InputError, match="--symbol A"):
        load(tmp_path / "a.csv")


@pytest.mark.parametrize("first", ["00:00", "11:00", "12:00", "20:00"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %I-%p", "%m/%d/%Y %I:%M:%S %p"])
def test_a_twelve_hour_clock_may_start_at_any_hour(first, form):
    index = pd.date_range(f"2020-03-11 {first}", periods=60, freq="h", tz="UTC")
    bars = BARS.set_axis(index.as_unit("ns").rename("time"))
    assert_same(load(bars.set_axis(index.strftime(form))), bars)
