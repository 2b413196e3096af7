"""Splits and dividends: a run earns what a holder would have, or is refused."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs import InputError, load
from tests.market.tables import assert_same, daily_bars, notes, suggested

BARS = daily_bars()
PRICES = ["open", "high", "low", "close"]


def as_quoted(bars, splits=(), dividends=()):
    """Undo the adjustment for events: a bar, and its ratio or its share of price."""
    table = bars.assign(split=1.0, dividend=0.0)
    for at, share in dict(dividends).items():
        table.loc[bars.index[:at], PRICES] /= 1 - share
    for at, ratio in dict(splits).items():
        table.loc[bars.index[:at], PRICES] *= ratio
        table.loc[bars.index[:at], "volume"] /= ratio
        table.loc[bars.index[at], "split"] = ratio
    for at, share in dict(dividends).items():
        previous = table["close"].iloc[at - 1] / table["split"].iloc[at]
        table.loc[bars.index[at], "dividend"] = share * previous
    return table


QUOTED = as_quoted(BARS, {120: 4}, {40: 0.01, 120: 0.02, 200: 0.005})
PLAIN, SPLIT, PAID = QUOTED[BARS.columns], QUOTED["split"], QUOTED["dividend"]
COLUMNS = {
    "yfinance": {"Dividends": PAID, "Stock Splits": SPLIT.replace(1, 0)},
    "Quandl": {"Ex-Dividend": PAID, "Split Ratio": SPLIT},
    "Tiingo": {"divCash": PAID, "splitFactor": SPLIT},
    "inverse": {"Dividend": PAID, "Split": 1 / SPLIT},
    "text": {"Dividend": PAID, "Stock Splits": SPLIT.map({4: "4:1"})},
    "adjusted close": {"Adj Close": BARS["close"]},
    "all": {"Adj Close": BARS["close"], "Dividends": PAID, "Stock Splits": SPLIT},
    "a close adjusted for dividends only": {
        "Adj Close": as_quoted(BARS, {120: 4})["close"],
        "Split Ratio": SPLIT,
    },
}


@pytest.mark.parametrize("vendor", COLUMNS)
def test_columns_on_splits_and_dividends_give_adjusted_prices(tmp_path, vendor):
    PLAIN.assign(**COLUMNS[vendor])[::-1].to_csv(tmp_path / "a.csv")
    market = load(tmp_path / "a.csv")
    assert_same(market[BARS.columns], BARS)
    market.to_csv(tmp_path / "b.csv")
    assert_same(load(market), market)
    assert_same(load(tmp_path / "b.csv"), market)


@pytest.mark.parametrize("splits", [[4], [1.05], [0]])
def test_prices_that_yfinance_adjusted_are_not_adjusted_twice(splits):
    listed = {"Dividends": PAID, "Stock Splits": SPLIT.replace([1, 4], [0, *splits])}
    market = load(table := BARS.assign(**listed))
    assert_same(market, table)
    assert_same(load(market[:100]), table[:100])


def test_raw_prices_can_be_declared_where_no_split_shows_them():
    quoted = as_quoted(BARS, dividends={40: 0.01})
    table = quoted[BARS.columns].assign(Dividends=quoted["dividend"])
    assert_same(load(table), BARS)
    table["Stock Splits"] = 0.0
    assert_same(load(table, **suggested(notes(load(table)))[0]), BARS)


def test_yahoo_leaves_dividends_out_of_intraday_prices():
    hours = pd.date_range("2024-01-02 14:30", periods=7, freq="h", tz="UTC", unit="ns")
    index = hours.append(hours + pd.Timedelta("1D")).rename("time")
    bars = BARS[:14].set_axis(index)
    quoted = as_quoted(bars, dividends={7: 0.01})
    listed = {"Dividends": quoted["dividend"], "Stock Splits": 0.0}
    assert_same(load(quoted[BARS.columns].assign(**listed)), bars)


def test_an_adjusted_close_that_equals_the_close_needs_no_note():
    table = BARS.assign(**{"Adj Close": BARS["close"]})
    assert_same(market := load(table), table)
    assert notes(market) == notes(load(BARS))


@pytest.mark.parametrize("columns", ["close=Adj Close", "close=6"])
def test_choosing_the_adjusted_close_brings_the_other_prices_along(columns):
    table = PLAIN.assign(**{"Adj Close": BARS["close"]})
    assert_same(load(table, columns=columns)[BARS.columns], BARS)


def test_chosen_adjusted_columns_are_not_adjusted_again():
    table = QUOTED.join(BARS.add_prefix("Adj. "))
    market = load(table, columns={name: f"Adj. {name}" for name in BARS})
    assert_same(market[BARS.columns], BARS)


def test_prices_may_be_traded_as_quoted_and_stay_so():
    table = as_quoted(BARS, dividends={40: 0.01})
    assert_same(load(load(table, adjust="never")), table)


def test_own_columns_with_such_names_adjust_nothing():
    table = BARS.assign(split=np.arange(250.0) % 5, dividend=BARS["close"] / 50)
    assert_same(load(table), table)


@pytest.mark.parametrize("ratio", [1.5, 2, 3, 4, 7, 10, 20, 50, 1 / 2, 1 / 8, 1 / 100])
@pytest.mark.parametrize("columns", [list(BARS), ["close"]], ids=["bars", "closes"])
def test_an_unlisted_split_is_refused_and_each_remedy_works(ratio, columns):
    table = as_quoted(BARS, {120: ratio})[columns]
    with pytest.raises(InputError, match=f"at {BARS.index[120].date()}") as refusal:
        load(table)
    split, real = suggested(refusal.value)
    assert_same(load(table, **split), BARS[columns])
    assert_same(market := load(table, **real), table)
    assert_same(load(market), table)
    assert len(load(market, interval="1w")) == len(load(load(market, interval="1w")))


def test_all_unlisted_splits_are_named_at_once_by_their_local_day():
    table = as_quoted(BARS, {60: 2, 180: 3})[BARS.columns]
    table = table.tz_localize(None).tz_localize("Asia/Tokyo")
    with pytest.raises(InputError) as refusal:
        load(table)
    days = BARS.index[[60, 180]].date
    assert suggested(refusal.value)[0] == {"splits": f"{days[0]}=2,{days[1]}=3"}
    market = load(table, splits=dict(zip(days, (2, 3), strict=True)))
    np.testing.assert_allclose(market, BARS)


def test_a_split_that_the_prices_do_not_show_is_left_out():
    market = load(BARS, splits={BARS.index[120]: 4})
    assert_same(market, BARS)
    assert "no such step" in notes(market)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"splits": "2024-01-05"}, "must pair a day"),
        ({"splits": {"2024-01-05": 0}}, "must pair a day"),
        ({"splits": "01/05/2024=2"}, "names no bar"),
        ({"bad_bars": "all"}, "every bar"),
        ({"splits": "all=2"}, "must pair a day"),
        ({"bad_bars": "2000-01-01/2100-01-01"}, "every bar"),
        ({"adjust": "yes"}, "Unknown adjust"),
    ],
)
def test_corrections_that_say_nothing_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        load(BARS, **keywords)


def test_adjusted_bars_are_never_joined_to_quoted_ticks():
    trades = pd.DataFrame({"price": PLAIN["close"], "size": 1.0})
    with pytest.raises(InputError, match="would then differ"):
        load(QUOTED, trades=trades)


def volume_burst(bars):
    return bars["volume"] / bars["volume"].shift()


def run(market):
    return ao.backtest(market, volume_burst, min_scores=50, percentile=80, hold_bars=3)


@settings(max_examples=15, deadline=None)
@given(
    st.dictionaries(
        st.integers(1, 249),
        st.sampled_from([1.5, 2, 4, 7, 0.1]),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["Stock Splits", "Split Ratio", "Adj Close", "splits="]),
)
def test_any_split_gives_the_same_trades_daily_returns_and_sharpe_ratio(splits, told):
    quoted = as_quoted(BARS, splits)
    table = quoted[BARS.columns]
    if told == "splits=":
        market = load(table, splits={BARS.index[at]: r for at, r in splits.items()})
    else:
        column = BARS["close"] if told == "Adj Close" else quoted["split"]
        market = table.assign(**{told: column})
    found, expected = run(market), run(BARS)
    assert len(expected.trades) > 10
    pd.testing.assert_frame_equal(found.trades, expected.trades)
    pd.testing.assert_series_equal(found.returns, expected.returns)
    assert found.summary["sharpe"] == pytest.approx(expected.summary["sharpe"])


def test_a_split_inside_a_weekly_bar_is_refused():
    wednesday = next(
        at for at in range(120, 130) if BARS.index[at].day_name()[0] == "W"
    )
    rules = {"open": "first", "high": "max", "low": "min", "close": "last"}
    weeks = as_quoted(BARS, {wednesday: 4}).resample("W").agg(rules | {"split": "prod"})
    with pytest.raises(InputError, match="opens before its split"):
        load(weeks)
