import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.market import BarMetadata
from tests.markets import minutes, random_walk
from tests.research.live.parity import (
    QUICK,
    assert_agree,
    column,
    of_kind,
    one_at_a_time,
)


def test_an_open_position_has_paid_for_its_entry_only():
    market = pd.DataFrame({"open": 100.0, "close": 100.0}, minutes(6))
    market.iloc[4:] = [[100, 110], [120, 120]]
    scores = pd.Series([1.0, 1, 1, 9, 0, 0], market.index)
    given = {"min_scores": 2, "direction": "long", "size": 1, "cash": 1000}
    trader = ao.PaperTrader(scores, fee_bps=10, **given)
    assert trader.update(market.iloc[:3])[-1]["equity"] == 1000
    kinds = [event["event"] for event in trader.update(market.iloc[3])]
    assert kinds == ["anomaly", "signal", "mark"]
    entry, mark = trader.update(market.iloc[4])
    assert (entry["price"], entry["units"], mark["position"]) == (100, 10, 1)
    # 10 units gained 10 each, and the entry cost 1. Leaving would cost 1.1 more.
    assert trader.equity == pytest.approx(1099)
    assert trader.result().equity.iloc[-1] == pytest.approx(1097.9)
    assert repr(trader) == "<PaperTrader: scores, 5 bars, long, equity 1,099.00>"
    leave, mark = trader.update(market.iloc[5])
    assert (leave["reason"], mark["position"]) == ("hold", 0)
    assert leave["net_profit"] == pytest.approx(200 - 1 - 1.2)


@pytest.mark.parametrize(
    "row",
    [
        lambda market, i: market.iloc[[i]],
        lambda market, i: market.reset_index(names="time").iloc[i],
        lambda market, i: market.reset_index(names="time").iloc[i : i + 1],
        lambda market, i: market.rename(columns=str.title).iloc[i],
        lambda market, i: market.tz_convert("Asia/Tokyo").iloc[i, ::-1],
        lambda market, i: market.tz_localize(None).iloc[i],
        lambda market, i: {"timestamp": market.index[i].timestamp(), **market.iloc[i]},
    ],
)
def test_a_row_may_come_in_any_form(row):
    market = random_walk(100)
    trader = ao.PaperTrader(**QUICK)
    events = trader.update(market.iloc[:90])
    for i in range(90, 100):
        events += trader.update(row(market, i))
    assert events == ao.PaperTrader(**QUICK).update(market)


def test_bad_repeated_and_padding_bars_are_counted_and_change_nothing():
    market = random_walk(160)
    faulty = market.copy()
    faulty.iloc[70, 3] = np.nan
    faulty.iloc[80, 0] = 0
    faulty.iloc[90, 3] *= 1.02
    faulty.iloc[100] = [*[market.iloc[99, 3]] * 4, 0]
    trader, events = ao.PaperTrader(**QUICK), []
    for i in range(160):
        events += trader.update(faulty.iloc[i])
        if i in (120, 130):
            assert trader.update(market.iloc[i] * 2) == []
            assert trader.update(market.iloc[60:72]) == []
    clean = market.drop(market.index[[70, 80, 90, 100]])
    assert events == ao.PaperTrader(**QUICK).update(clean)
    assert trader.skipped == {"bad": 3, "repeated": 26, "padding": 1}
    assert "Skipped 3 bad bars on arrival." in trader.result().notes


def test_the_bars_kept_are_those_that_load_keeps():
    market = random_walk(400)[["close", "volume"]]
    market.iloc[[50, 51]] = [market.iloc[49, 0], 0]
    market.iloc[60, 1], market.iloc[70, 1], market.iloc[80, 0] = 0, -1, np.inf
    market["bid"], market["ask"] = market["close"] - 0.1, market["close"] + 0.1
    market.iloc[90, 2] += 1
    sizes = np.random.default_rng(0).random((10, 400))
    for level, size in enumerate(sizes, start=1):
        market[f"bid_price_{level}"] = market["bid"] - level + 1
        market[f"bid_size_{level}"] = size
    singly, at_once = ao.PaperTrader(min_scores=500), ao.PaperTrader()
    one_at_a_time(singly, market)
    at_once.update(pd.concat([market, market.iloc[:3]]).iloc[::-1])
    for trader in (singly, at_once):
        pd.testing.assert_frame_equal(
            trader.market(), ao.load(market), check_exact=True, check_like=True
        )


def test_the_interval_is_loads_after_every_bar():
    steps = [0, 10, 10, 5, 5, 5, 60, *[10] * 150, *[5] * 143, *[1] * 400]
    index = minutes(1)[0] + pd.to_timedelta(np.cumsum(steps), "min")
    market, trader = random_walk(len(steps), index=index), ao.PaperTrader(**QUICK)
    found = []
    for first, last in zip([0, 2, 5, 6, 99, 300], [2, 5, 6, 99, 300, 700], strict=True):
        trader.update(market.iloc[first:last])
        found.append(BarMetadata.of(trader.market()).interval_ns)
        assert found[-1] == BarMetadata.of(ao.load(market.iloc[:last])).interval_ns
    assert len(set(found)) == 2
    assert trader.result().equity.equals(ao.backtest(market, **QUICK).equity)


@pytest.mark.parametrize("calendar", [None, "XETR"])
def test_stamps_in_a_bars_last_millisecond_move_to_its_open(calendar):
    market = random_walk(160, index=minutes(160, "2024-01-03 14:00"))
    closes = market.set_axis(market.index + pd.Timedelta("59999ms"))
    given = QUICK | {"calendar": calendar, "start": market.index[100]}
    expected = ao.PaperTrader(**given).update(market)
    trader = ao.PaperTrader(**given)
    assert one_at_a_time(trader, closes) == expected
    assert ao.PaperTrader(**given).update(closes) == expected
    assert trader.market().index.equals(market.index)
    assert_agree(expected, ao.backtest(closes, **given))


def test_simulated_bars_stay_labelled():
    trader = ao.PaperTrader(**QUICK)
    one_at_a_time(trader, ao.simulate(bars=80))
    assert trader.result().summary["simulated"]


def test_the_trader_shares_no_memory_with_the_caller():
    market = random_walk(100)
    trader, given = ao.PaperTrader(**QUICK), market.copy()
    mark, returned = trader.update(given)[-1], trader.market()
    mark["equity"] = given.iloc[:] = returned.iloc[:] = 1
    assert trader.equity != 1
    assert np.array_equal(trader.market(), market)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ao.PaperTrader(protocol="paper"), "uses the future"),
        (lambda: ao.PaperTrader("ECC"), "Did you mean EC"),
        (lambda: ao.PaperTrader(hold=3), "hold_bars"),
        (lambda: ao.PaperTrader().result(), "no bar yet"),
        (lambda: ao.PaperTrader().update([1, 2]), "list is not a bar"),
        (lambda: ao.PaperTrader().update(pd.Series({"close": 1.0})), "no time"),
        (lambda: ao.PaperTrader().update(random_walk(3)[["volume"]]), "no close"),
        (lambda: ao.PaperTrader(interval="5min").update(random_walk(9)), "1min apart"),
        (
            lambda: ao.PaperTrader(features=["spread"], start="2030-01-01").update(
                random_walk(400)
            ),
            "needs bid and ask",
        ),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises(ao.InputError, match=words):
        make()


def test_an_error_loses_no_bar_and_no_event():
    market, broken = random_walk(120), []

    def moves(bars):
        assert not broken
        return bars["close"].diff().abs()

    trader = ao.PaperTrader(moves, **QUICK)
    events = trader.update(market.iloc[:100])
    with pytest.raises(ao.InputError, match="lacking open"):
        trader.update(market.iloc[100].drop("open"))
    broken.append(True)
    with pytest.raises(ao.InputError, match="AssertionError"):
        trader.update(market.iloc[100])
    broken.clear()
    events += trader.update(market.iloc[101:])
    assert events == ao.PaperTrader(moves, **QUICK).update(market)
    assert column(events, "mark", "time") == market.index.tolist()
    assert of_kind(events, "exit")
