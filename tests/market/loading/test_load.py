import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load, simulate
from aita_obs.market import BarMetadata, parse_interval
from tests.market.tables import assert_same, at, minute_bars, notes, quotes

MINUTE = 60 * 10**9
RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def test_a_gap_is_reported_and_stays_a_gap():
    bars = pd.DataFrame({"close": [100.0, 100, 102]}, index=at(0, 60, 8 * 3600))
    market = load(bars)
    assert_same(market, bars)
    assert BarMetadata.of(market).interval_ns == MINUTE
    assert "gap of 478 bars follows 2024-03-13 10:01" in notes(market)


def test_copies_are_kept_once_and_the_later_of_two_rows_wins():
    bars = minute_bars(1000)
    bars.iloc[2, 4] = 17
    unfinished = bars[2:3].assign(volume=6.0)
    market = load(pd.concat([bars[:2], bars[1:2], unfinished, bars[2:]]))
    assert_same(market, bars)
    assert BarMetadata.of(market).notes == (
        "Dropped 1 duplicate row.",
        "Kept the later row at 1 stamp with conflicting rows: 2024-03-13 10:02.",
    )


def test_conflicts_at_over_one_percent_of_stamps_are_an_error():
    bars = minute_bars(1000)
    assert len(load(bars, bars[:10] * 2)) == len(load(bars, bars)) == 1000
    with pytest.raises(InputError, match=r"11 of 1,000 stamps.*several instruments"):
        load(bars, bars[:11] * 2)


def test_newest_first_is_sorted():
    assert_same(load(minute_bars(4)[::-1]), minute_bars(4))


def test_bad_bars_are_dropped_and_reported_by_line(tmp_path):
    bars = minute_bars(1002)
    bars.iloc[10, :4] = [100, 101, 99, 102]
    bars.iloc[500, 0] = 0
    bars.to_csv(tmp_path / "bars.csv")
    market = load(tmp_path / "bars.csv")
    assert_same(market, bars.drop(bars.index[[10, 500]]))
    assert "line 12 has its open or close above its high" in notes(market)
    assert "line 502 has a missing or non-positive price" in notes(market)


@pytest.mark.parametrize(
    ("prices", "kept"),
    [
        ([100, 100, 99, 100.09], True),
        ([100, 100, 99, 100.11], False),
        ([99.91, 101, 100, 100], True),
        ([99.89, 101, 100, 100], False),
        ([100, 99.99, 100, 100], False),
        ([100, np.inf, 99, 100], False),
        ([100, 101, np.nan, 100], False),
        ([100, 101, 99, -100], False),
        ([-999, -999, -999, -999], False),
    ],
)
def test_a_bar_is_bad_beyond_ten_basis_points(prices, kept):
    bars = minute_bars() / 10
    bars.iloc[5, :4] = prices
    assert (bars.index[5] in load(bars).index) == kept


def test_over_one_percent_of_bad_bars_is_an_error():
    bars = minute_bars(1000)
    bars.iloc[:10, 0] = 0
    assert len(load(bars)) == 990
    bars.iloc[10, 0] = 0
    with pytest.raises(InputError, match=r"11 of 1,000 bars.*mislabelled columns"):
        load(bars)


def test_only_a_bar_of_zero_volume_at_the_previous_close_is_padding():
    bars = minute_bars(5)
    bars.iloc[1] = [*[1000.5] * 4, 0]
    bars.iloc[2] = [*[1000.5] * 4, 3]
    bars.iloc[3, 4] = 0
    market = load(bars)
    assert_same(market, bars.drop(bars.index[1]))
    assert "1 flat bar of zero volume" in notes(market)


def test_with_closes_alone_padding_repeats_the_previous_close():
    bars = minute_bars(4)[["close"]].assign(close=[5.0, 5, 6, 6], volume=[1, 0, 0, 2])
    assert load(bars).index.equals(at(0, 120, 180))


def test_an_impossible_volume_becomes_missing():
    market = load(minute_bars(3).assign(volume=[-1, np.inf, 2]))
    np.testing.assert_array_equal(market["volume"], [np.nan, np.nan, 2])
    assert "volume missing in 2 bars" in notes(market)


def test_several_files_in_any_order_make_one_table(tmp_path):
    bars = minute_bars()
    bars[90:].to_csv(tmp_path / "b.csv")
    bars[:100].assign(mine=1).to_parquet(tmp_path / "a.parquet")
    market = load(tmp_path / "b.csv", tmp_path / "a.parquet")
    assert_same(market, bars)
    assert BarMetadata.of(market).source == "b.csv, a.parquet"
    assert "some files lack: mine" in notes(market)


def test_own_numeric_columns_are_kept_and_the_callers_table_is_not_changed():
    own = {"My Score": [1, 2, 3], "h": 0.5, "size": 2.0, "price": 9.0, "epoch": 1}
    bars = minute_bars(3).assign(**own, remark="text", blob=b"\xff")[::-1]
    before = bars.copy()
    market = load(bars)
    assert_same(market, bars[::-1].drop(columns=["remark", "blob"]).astype(float))
    assert "remark" in notes(market)
    market.iloc[:] = 0.0
    assert_same(bars, before)
    assert not bars.attrs


def test_a_clean_table_shares_no_writes_with_the_result():
    bars = minute_bars(3)
    market = load(bars)
    market.iloc[0, 0] = 1.0
    bars.iloc[1, 0] = 2.0
    assert (bars.iloc[0, 0], market.iloc[1, 0]) == (1000, 1000.25)
    assert not bars.attrs


def test_regular_prices_are_closes_and_not_trades():
    daily = pd.DataFrame({"Price": [5.0, 6, 7]}, index=at(0, 86_400, 172_800))
    market = load(daily)
    assert_same(market, daily.set_axis(["close"], axis=1))
    assert BarMetadata.of(market).interval_ns == 1440 * MINUTE


def test_columns_names_what_is_not_recognised():
    bars = minute_bars(3).reset_index().rename(columns={"close": "PX", "time": "When"})
    assert_same(load(bars, columns={"close": "PX", "time": "when"}), minute_bars(3))
    with pytest.raises(InputError, match="Unknown column"):
        load(bars, columns={"close": "Last"})


def test_several_instruments_need_a_choice():
    bars = minute_bars(3)
    both = pd.concat([bars.assign(Symbol="BTC"), (bars * 2).assign(Symbol="ETH")])
    assert_same(load(both, symbol="eth"), bars * 2)
    with pytest.raises(InputError, match=r"2 instruments.*symbol='BTC'"):
        load(both)


def test_loading_again_changes_nothing():
    bars = minute_bars().rename(columns={"open": "Open Price"})
    bars.iloc[7, 3] = 0
    market = load(bars, bars[:5], book=quotes((5, 999, 1001), (65, 1001, 999)))
    again = load(market)
    assert_same(again, market)
    assert BarMetadata.of(again) == BarMetadata.of(market)
    assert len(BarMetadata.of(market).notes) == 6


def test_a_slice_keeps_its_interval_and_reports_only_its_own_gaps():
    market = load(minute_bars().iloc[[0, 2, 4, 5, 9, 10, 11, 12]])
    assert "gap of 3 bars" in notes(market)
    assert BarMetadata.of(load(market[:4])).interval_ns == MINUTE
    assert BarMetadata.of(load(market[:1])).interval_ns == MINUTE
    assert notes(load(market[4:])) == ""


def test_sparse_bars_keep_their_interval_when_loaded_again():
    market = load(book=quotes((0, 9, 11), (300, 9, 11), (600, 9, 11)))
    assert BarMetadata.of(load(market)).interval_ns == MINUTE


def test_an_interval_that_pandas_carried_through_resampling_is_not_trusted():
    market = load(minute_bars().drop(at(*range(600, 3600, 60))))
    coarse = market.resample("5min").agg(RULES)
    coarse.attrs = market.attrs
    found = load(coarse)
    assert_same(found, coarse.dropna())
    assert BarMetadata.of(found).interval_ns == 5 * MINUTE


def test_later_bars_have_no_say_in_the_interval():
    index = at(*range(0, 36_000, 120), *range(36_000, 99_000, 60))
    market = load(pd.DataFrame({"close": 1.0}, index=index))
    assert BarMetadata.of(market).interval_ns == 2 * MINUTE
    assert "some lie closer together" in notes(market)


def test_jittering_stamps_get_their_typical_step():
    seconds = np.arange(100) * 60 + np.random.default_rng(0).random(100)
    market = load(pd.DataFrame({"close": 1.0}, index=at(*seconds)))
    assert (BarMetadata.of(market).interval_ns, notes(market)) == (MINUTE, "")


def test_one_bar_needs_an_interval():
    assert_same(load(minute_bars(1), interval="1m"), minute_bars(1))
    with pytest.raises(InputError, match="Pass --interval"):
        load(minute_bars(1))


@pytest.mark.parametrize("interval", ["5min", "1h"])
def test_a_longer_interval_merges_bars_as_pandas_does(interval):
    bars = (
        minute_bars()[3:].drop(at(*range(600, 1500, 60))).assign(mine=np.arange(182.0))
    )
    expected = bars.resample(interval).agg(RULES | {"mine": "last"}).dropna()
    market = load(bars, interval=interval)
    assert_same(market, expected)
    assert BarMetadata.of(market).interval_ns == pd.Timedelta(interval).value


def test_merged_bars_hold_nothing_from_after_their_close():
    hourly = pd.DataFrame({"close": [1.0, 2, 3, 4]}, index=at(1800, 5400, 9000, 12_600))
    market = load(hourly, interval="2h")
    assert market["close"].to_dict() == dict(zip(at(1800, 9000), [2, 4], strict=True))


def test_daily_bars_stay_in_their_week_when_the_clocks_change():
    days = pd.bdate_range("2024-03-04", periods=10, tz="America/New_York")
    market = load(pd.DataFrame({"close": np.arange(1.0, 11)}, days), interval="1w")
    assert market["close"].tolist() == [5, 10]


@pytest.mark.parametrize("interval", ["30s", "90s"])
def test_bars_cannot_be_split(interval):
    with pytest.raises(InputError, match="multiple of 1min"):
        load(minute_bars(), interval=interval)


@pytest.mark.parametrize(
    "text", ["1m", "min", "60 seconds", "1T", pd.Timedelta("1min")]
)
def test_usual_spellings_of_an_interval(text):
    assert parse_interval(text) == MINUTE


@pytest.mark.parametrize("text", [5, "5", "1M", "0s", "-1h", "soon", "9" * 30 + "d"])
def test_an_interval_needs_a_unit_and_a_fixed_length(text):
    with pytest.raises(InputError, match="5min"):
        parse_interval(text)


def test_simulated_bars_stay_marked_through_files(tmp_path):
    market = simulate(bars=50)
    market.to_parquet(tmp_path / "a.parquet")
    market.assign(simulated=1).to_csv(tmp_path / "a.csv")
    for source in (market, tmp_path / "a.parquet", tmp_path / "a.csv"):
        found = load(source)
        assert_same(found, market)
        assert BarMetadata.of(found).simulated
    assert not BarMetadata.of(load(minute_bars())).simulated


def test_the_order_of_a_books_columns_does_not_matter():
    market = simulate(bars=50)
    assert_same(load(market.iloc[:, ::-1]), market)


def test_a_close_named_as_a_price_is_judged_by_its_stamps(tmp_path):
    hourly = pd.DataFrame({"close": [5.0, 6, 7]}, index=at(0, 3600, 7200))
    hourly.to_parquet(tmp_path / "a.parquet")
    assert_same(load(tmp_path / "a.parquet", columns="price=close"), hourly)
