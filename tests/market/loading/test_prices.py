"""Impossible prices are never traded, and real ones are never thrown away."""

import numpy as np
import pandas as pd
import pytest

from aita_obs import InputError, load
from aita_obs.market import BarMetadata, StreamValidator
from tests.market.tables import (
    assert_same,
    at,
    daily_bars,
    minute_bars,
    notes,
    quotes,
    suggested,
    ticks,
)

PRICES = ["open", "high", "low", "close"]
RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
MARKETS = {"days": daily_bars(), "minutes": minute_bars(250)}
MISTAKES = {
    "two bars in pounds": ([100, 101], PRICES, 0.01),
    "a slipped decimal point": ([100], PRICES, 10),
    "a low and a close": ([100], ["low", "close"], 1e-4),
    "an open and a high": ([100], ["open", "high"], 100),
    "a low alone": ([100], ["low"], 0.01),
    "the first bar": ([0], PRICES, 0.1),
    "the last bar": ([249], PRICES, 1e-3),
    "the last close": ([249], ["low", "close"], 0.1),
    "twice": ([50, 150], PRICES, 100),
    "below zero": ([100, 101], ["low", "close"], -0.5),
}


def scaled(bars, rows, columns, factor):
    bars = bars.copy()
    bars.loc[bars.index[rows], columns] *= factor
    return bars


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize("columns", [PRICES, ["close"]], ids=["bars", "closes"])
def test_a_mistake_is_refused_with_the_bars_to_leave_out(market, mistake, columns):
    bars, (rows, wrong, factor) = MARKETS[market], MISTAKES[mistake]
    table = scaled(bars, rows, wrong, factor)[columns]
    if set(wrong).isdisjoint(columns):
        assert_same(load(table), table)
        return
    with pytest.raises(InputError, match=str(bars.index[rows[0]].date())) as refusal:
        load(table)
    market = load(table, **suggested(refusal.value)[0])
    assert_same(market, bars.drop(bars.index[rows])[columns])


@pytest.mark.parametrize("factor", [12, 1 / 20, 100])
def test_bars_that_open_far_away_and_come_back_are_refused(factor):
    flat = pd.DataFrame(100.0, minute_bars().index, PRICES)
    with pytest.raises(InputError, match="2 times more"):
        load(scaled(flat, [50, 70, 90], PRICES, factor))


def test_any_move_within_an_exchanges_own_bar_is_real():
    bars = scaled(minute_bars(), *MISTAKES["a low alone"])
    BarMetadata(interval_ns=60 * 10**9, from_exchange=True).attach(bars)
    assert_same(load(load(bars)), bars)
    assert len(StreamValidator().take(bars)) == len(bars)


def test_a_last_line_cut_inside_its_close_is_refused(tmp_path):
    text = (minute_bars()[["close"]] * 61).to_csv()
    (tmp_path / "a.csv").write_text(text[: text.rindex(",") + 3])
    with pytest.raises(InputError, match=r"to 61 at 2024-03-13 13:19.*--bad-bars"):
        load(tmp_path / "a.csv")


def test_a_long_stretch_in_another_unit_can_be_put_right():
    bars = daily_bars()[PRICES]
    table = scaled(bars, range(80, 160), PRICES, 0.01)
    with pytest.raises(InputError, match="change of unit") as refusal:
        load(table)
    assert_same(load(table, **suggested(refusal.value)[0]), bars)


def through(closes, like):
    """Return bars that each open at the previous close."""
    opens = np.append(closes[0], closes[:-1])
    ends = opens, np.maximum(opens, closes), np.minimum(opens, closes), closes
    return pd.DataFrame(dict(zip(PRICES, ends, strict=True)), like.index)


@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize(
    "path",
    [[0.5], [0.1], [0.3, 0.01, 3e-6], [10, 1], [3, 12, 4, 1.2], [0.2, 1]],
    ids=str,
)
def test_crashes_and_pumps_stay(market, path):
    like = MARKETS[market]
    factors = np.r_[np.ones(100), path, np.full(150 - len(path), path[-1])]
    bars = through(like["close"].to_numpy() * factors, like)
    assert_same(loaded := load(bars), bars)
    for end in range(100, 105):
        assert_same(load(loaded[:end]), bars[:end])


@pytest.mark.parametrize("factor", [0.75, 0.6, 0.42, 0.3, 1.7])
def test_an_overnight_gap_by_no_splits_ratio_stays(factor):
    bars = scaled(daily_bars(), range(100, 250), PRICES, factor)
    assert_same(load(bars), bars)


def test_a_coin_of_one_or_two_ticks_stays():
    closes = np.random.default_rng(0).integers(1, 3, 50).repeat(5) * 1e-8
    bars = daily_bars()[["close"]].assign(close=closes)
    assert_same(load(bars), bars)


def test_real_pumps_stay_as_trades_and_as_bars(shared, tmp_path):
    for name in ("RCN_2021-01-10_1700", "APPC_2020-11-04_1700"):
        path = shared / f"data/pumps/{name}.parquet"
        for interval in ("25s", "1d"):
            market = load(trades=path, interval=interval)
            assert market["high"].max() == pd.read_parquet(path)["price"].max()
            for columns in (PRICES, ["close"]):
                bare = pd.DataFrame(market[columns].to_numpy(), market.index, columns)
                assert len(load(bare)) == len(market)


def test_a_trade_in_another_unit_is_refused():
    trades = ticks(*((second, 100.0, 1, "buy") for second in range(0, 600, 5)))
    trades.loc[50, "price"] = 1
    with pytest.raises(InputError, match="from 100 to 1 at 2024-03-13 10:04"):
        load(trades)


def test_ticks_below_zero_are_refused():
    prices = [*[5.0] * 300, -1, -2, 5]
    with pytest.raises(InputError, match="below zero at 2024-03-13 10:05"):
        load(ticks(*((s, price, 1, "buy") for s, price in enumerate(prices))))
    with pytest.raises(InputError, match="below zero at 2024-03-13 10:05"):
        load(quotes(*((s, price - 0.1, price) for s, price in enumerate(prices))))


@pytest.mark.parametrize("mistake", ["two bars in pounds", "a low alone", "below zero"])
def test_a_stream_refuses_the_same_bars_and_can_go_on(mistake):
    bars, validator = scaled(minute_bars(), *MISTAKES[mistake]), StreamValidator()
    validator.take(bars[:100])
    with pytest.raises(InputError, match="2024-03-13 11:40"):
        validator.take(bars.iloc[100])
    assert len(validator.take(bars.iloc[102])) == 1


def test_a_stream_refuses_a_batch_in_another_unit():
    validator = StreamValidator()
    validator.take(minute_bars()[:100])
    with pytest.raises(InputError, match="jumps from"):
        validator.take(minute_bars()[100:] / 100)


def test_a_jump_that_was_loaded_as_real_stays_so_in_any_slice():
    table = scaled(minute_bars(), *MISTAKES["two bars in pounds"])
    market = load(table, real_moves="2024-03-13T11:40")
    for start in range(95, 104):
        assert_same(load(market[start : start + 6]), table[start : start + 6])


def test_a_stream_takes_a_jump_that_was_loaded_as_real():
    table = scaled(minute_bars(), *MISTAKES["two bars in pounds"])
    market, validator = load(table, real_moves="all"), StreamValidator()
    assert sum(len(validator.take(market[n : n + 1])) for n in range(95, 105)) == 10


def test_one_price_a_day_with_no_volume_is_no_padding():
    bars = daily_bars()
    bars.iloc[:100, :3] = bars[["close"] * 3][:100].to_numpy()
    bars.iloc[:100, 4] = 0
    assert_same(load(bars), bars)


@pytest.mark.parametrize("blank", [0, np.nan])
@pytest.mark.parametrize("columns", [[*PRICES, "volume"], ["close"]])
def test_days_saved_without_prices_are_gaps(blank, columns):
    bars = daily_bars()[columns]
    bars.iloc[10:20] = blank
    assert_same(market := load(bars), bars.drop(bars.index[10:20]))
    assert "10 rows with no prices" in notes(market)


@pytest.mark.parametrize("later", ["2D", "4D 16h"])
def test_a_last_row_from_the_middle_of_a_week_is_no_week(later):
    mondays = pd.date_range("2020-01-06", periods=200, freq="7D", tz="UTC", unit="ns")
    weeks = daily_bars()[:200].set_axis(mondays.rename("time"))
    market = load(pd.concat([weeks, weeks[-1:].shift(freq=pd.Timedelta(later))]))
    assert_same(market, weeks)
    assert "Dropped the last row" in notes(market)


@pytest.mark.parametrize("hours", [slice(None), slice(2), slice(-4, None)])
def test_a_folder_of_two_timeframes_is_refused(tmp_path, hours):
    minutes = minute_bars(3000)
    minutes[:1500].sample(frac=0.4, random_state=0).to_csv(tmp_path / "BTC-1m.csv")
    minutes.resample("4h").agg(RULES)[hours].to_csv(tmp_path / "BTC-4h.csv")
    with pytest.raises(
        InputError, match=r"1m\.csv has bars of 1min.*4h\.csv bars of 4h"
    ):
        load(tmp_path)


def test_two_timeframes_in_one_table_are_refused():
    minutes = minute_bars(3000)
    with pytest.raises(InputError, match="of 1min are bars of 4h"):
        load(pd.concat([minutes, minutes.resample("4h").agg(RULES)]))


def test_a_quiet_day_of_a_thin_market_is_no_other_timeframe():
    quiet = minute_bars(7).set_axis(
        at(*(86_400 + 60 * np.array([0, 3, 6, 7, 10, 19, 22])))
    )
    assert len(load(minute_bars(), quiet)) == 207


def flat_bars(prices, freq):
    index = pd.date_range("2024-01-01", periods=len(prices), freq=freq, tz="UTC")
    return pd.DataFrame(dict.fromkeys(PRICES, np.array(prices, float)), index)


@pytest.mark.parametrize(
    ("prices", "freq"),
    [
        ([100] * 1440 + [50] * 60, "min"),
        ([100] * 24 + [200] * 24, "h"),
        ([100] * 3 + [800] + [100] * 5, "min"),
        ([100] * 3 + [400] + [100] * 5, "D"),
        ([100] * 10 + [150] * 10, "B"),
        (range(1, 30), "B"),
    ],
)
def test_tables_made_by_hand_with_large_moves_load(prices, freq):
    assert load(flat_bars(prices, freq))["close"].tolist() == list(prices)


@pytest.mark.parametrize("coin", ["ADA", "BTC", "ETH", "XRP"])
def test_real_crashes_in_daily_and_weekly_closes_are_no_splits(shared, coin):
    path = shared / f"data/perpetuals_1h/{coin}_USDT_USDT-1h-futures.feather"
    closes = pd.read_feather(path).set_index("date")["close"]
    for rule in ("D", "7D"):
        longer = closes.resample(rule).last().dropna()
        assert len(load(longer)) == len(longer)


@pytest.mark.parametrize("factor", [2 / 3, 1 / 2, 2])
def test_a_gap_on_a_flood_of_volume_is_news_and_no_split(factor):
    bars = scaled(daily_bars(), range(100, 250), PRICES, factor)
    with pytest.raises(InputError, match="split"):
        load(bars)
    bars.iloc[100, 4] = 10 * bars["volume"].max()
    assert_same(load(bars), bars)


def from_exchange(bars):
    return BarMetadata(interval_ns=60 * 10**9, from_exchange=True).attach(bars)


def test_an_exchanges_jump_stops_a_stream_only_after_a_long_halt():
    bars = scaled(minute_bars(), range(100, 200), PRICES, 0.001)
    assert len(StreamValidator().take(from_exchange(bars.copy()))) == 200
    halted = pd.concat([bars[:100], bars[100:].shift(freq="3D")])
    with pytest.raises(InputError, match=r"at 2024-03-16 11:40\. No run can cross"):
        StreamValidator().take(from_exchange(halted))


def test_a_stream_takes_a_lone_bar_once_it_is_loaded_as_real():
    bars = scaled(minute_bars(), range(100, 200), PRICES, 0.01)
    (validator := StreamValidator()).take(bars[:100])
    with pytest.raises(InputError, match="through it first") as refusal:
        validator.take(bars[100:101])
    real = load(bars[100:101], interval="1min", **suggested(refusal.value)[1])
    assert len(validator.take(real)) == 1


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("known", [3000, 500])
def test_one_long_bar_among_short_ones_is_refused(first, known):
    minutes = minute_bars(3000)[840:]
    day = minutes.resample("D").agg(RULES)[:1]
    with pytest.raises(InputError, match="1min is a longer one, at 2024-03-14 00:00"):
        load([day, minutes[:known]] if first else [minutes[:known], day])


def test_a_candle_saved_before_it_was_finished_is_no_longer_bar():
    bars = through(np.tile([100.0, 101, 101, 100, 101], 50), minute_bars(250))
    bars = bars.assign(high=102.0, low=99.0, volume=1.0)
    bars.iloc[101, 4] = 50
    early = bars[101:102].assign(high=100.0, low=100.0, close=100.0, volume=0.5)
    assert_same(load(pd.concat([early, bars])), bars)


def test_a_move_known_to_be_real_stays_so_when_trades_are_joined():
    table = scaled(minute_bars(), range(100, 200), PRICES, 100)
    market = load(table, real_moves="2024-03-13T11:40")
    joined = load(market, trades=ticks((1, 1000.25, 2, "buy")))
    assert joined["close"].tolist() == [1000.25, *market["close"].iloc[1:]]
