from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aita_obs import InputError, load
from tests.market.tables import assert_same, at, minute_bars, notes, quotes, ticks

SECONDS = st.integers(0, 40).map(lambda tens: tens * 10)
PRICES = st.integers(98, 102)
SIDES = st.sampled_from(["buy", "sell", None])
TRADES = st.lists(st.tuples(SECONDS, PRICES, st.integers(1, 5), SIDES), min_size=1)
BOOKS = st.lists(st.tuples(SECONDS, PRICES, PRICES), min_size=1)
SAMPLE = ticks((5, 100, 1, "buy"), (5, 100, 1, "buy"), (20, 99, 2, "sell"))


def naive_bars(trades, books):
    def quote(second, earlier):
        stamp, bid, ask = earlier[-1] if earlier else (-np.inf, 0, 0)
        return (bid, ask) if second - stamp <= 120 and bid <= ask else (np.nan, np.nan)

    def mean(values):
        return fmean([value for value in values if value == value] or [np.nan])

    trades, books = (sorted(rows, key=lambda row: row[0]) for rows in (trades, books))
    bars = {}
    for start in sorted({trade[0] // 60 * 60 for trade in trades}):
        own = [n for n, trade in enumerate(trades) if start <= trade[0] < start + 60]
        seconds, prices, sizes, sides = zip(*(trades[n] for n in own), strict=True)
        mids = [fmean(quote(s, [b for b in books if b[0] <= s])) for s in seconds]
        bid, ask = quote(start + 60, [b for b in books if b[0] < start + 60])
        shares = [{"buy": 1, "sell": 0, None: 0.5}[side] for side in sides]
        orders = {}
        for second, price, share in zip(seconds, prices, shares, strict=True):
            orders.setdefault((second, share), set()).add(price)
        sweeps = [order for order, met in orders.items() if len(met) > 1]
        bars[start] = {
            "open": prices[0],
            "high": max(prices),
            "low": min(prices),
            "close": prices[-1],
            "volume": sum(sizes),
            "value": np.dot(sizes, prices),
            "buy_volume": np.dot(sizes, shares),
            "trade_count": len(own),
            "buy_orders": sum(share for _, share in orders),
            "sell_orders": sum(1 - share for _, share in orders),
            "buy_sweeps": sum(share for _, share in sweeps),
            "sell_sweeps": sum(1 - share for _, share in sweeps),
            "bid": bid,
            "ask": ask,
            "effective_spread": mean(2 * abs(np.subtract(prices, mids)) / mids),
            "trade_gap": mean(trades[n][0] - trades[n - 1][0] for n in own if n),
        }
    return pd.DataFrame(bars.values(), index=at(*bars), dtype=float)


def joined(trades, books):
    # The first trade and snapshot make sure that the two have some time in common.
    trades, books = [(0, 100, 1, "buy"), *trades], [(0, 99, 101), *books]
    return load(trades=ticks(*trades), book=quotes(*books)), trades, books


@settings(max_examples=50)
@given(TRADES, BOOKS)
def test_trades_and_a_book_match_a_naive_twin(trades, books):
    market, trades, books = joined(trades, books)
    assert_same(market, naive_bars(trades, books))
    assert_same(load(market), market)


@settings(max_examples=30)
@given(TRADES, BOOKS, st.integers(1, 6))
def test_cutting_off_later_rows_changes_no_finished_bar(trades, books, minutes):
    early = ([row for row in rows if row[0] < 60 * minutes] for rows in (trades, books))
    whole = joined(trades, books)[0]
    assert_same(joined(*early)[0], whole[whole.index < at(60 * minutes)[0]])


def test_trades_that_look_alike_all_count():
    bar = load(SAMPLE).iloc[0]
    assert (bar["volume"], bar["buy_volume"], bar["trade_gap"]) == (4, 2, 15 / 2)


def test_an_order_that_spans_files_counts_once_and_longer_bars_add_orders_up():
    sweep = [(5, price, 1, "buy") for price in (100, 101, 102)]
    files = [ticks(sweep[0]), ticks(sweep[1]), ticks(sweep[2], (70, 99, 1, "buy"))]
    market = load(trades=files)
    assert market["buy_orders"].tolist() == [1, 1]
    assert market["buy_sweeps"].tolist() == [1, 0]
    assert load(market, interval="2min")["buy_orders"].tolist() == [2]


@pytest.mark.parametrize(
    "side",
    [
        {"Side": ["B", " b", "SELL"]},
        {"side": [1, 1, -1]},
        {"isBuyerMaker": [False, False, True]},
    ],
)
def test_usual_spellings_of_a_side(side):
    trades = SAMPLE.assign(size=[1, 2, 4]).drop(columns="side").assign(**side)
    assert load(trades)["buy_volume"].tolist() == [3]


def test_trades_without_sizes_give_no_volume():
    market = load(trades=SAMPLE[["time", "price"]], interval="10s")
    assert market["trade_count"].to_dict() == dict(zip(at(0, 20), [2, 1], strict=True))
    assert "volume" not in market


def test_quotes_beside_each_trade_are_the_book():
    bar = load(SAMPLE.assign(bid=[99, 99, 98], ask=101)).iloc[0]
    assert (bar["close"], bar["bid"], bar["volume"]) == (99, 98, 4)


def test_prices_come_from_the_trades_in_the_bars_that_have_some():
    bars = minute_bars(3)
    trades = ticks(
        (50, 7, 1, "buy"), (70, 9, 2, "buy"), (80, 8, 1, "sell"), (999, 5, 1, None)
    )
    market = load(bars[1:], trades=trades)
    assert market.iloc[0].tolist() == [
        9,
        9,
        8,
        8,
        3,
        26,
        2,
        2,
        1,
        1,
        0,
        0,
        (20 + 10) / 2,
    ]
    assert_same(market[bars.columns][1:], bars[2:])
    assert market["buy_volume"].isna().tolist() == [False, True]
    assert "2 trades outside the bars" in notes(market)
    assert "given prices in 1 bar" in notes(market)


@pytest.mark.parametrize("columns", [["close"], ["open", "close"]])
def test_bars_with_no_trade_stay_good_bars(columns):
    market = load(minute_bars(3)[columns], trades=SAMPLE)
    assert market["close"].tolist() == [99, 1000.75, 1001]
    assert_same(load(market), market)


def test_a_bad_trade_is_dropped_and_reported():
    market = load(ticks(*[(1, 100, 1, "buy")] * 200, (2, 0, 1, "buy")))
    assert market[["low", "volume"]].iloc[0].tolist() == [100, 200]
    assert "1 bad trade of the DataFrame: row 200" in notes(market)


@pytest.mark.parametrize(
    ("bars", "trades", "message"),
    [
        ((), minute_bars(3), "Found no trades"),
        ((), SAMPLE.assign(side="left"), "'left' at row 0, which names no side"),
        ((), SAMPLE.assign(size=-1), "negative size"),
        (minute_bars(9)[5:], SAMPLE, "no time in common"),
    ],
)
def test_trades_of_no_use_are_refused(bars, trades, message):
    with pytest.raises(InputError, match=message):
        load(bars, trades=trades)
