import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.detectors import DETECTORS
from aita_obs.research.live import _market
from tests.markets import random_walk
from tests.research.live.parity import (
    QUICK,
    assert_agree,
    column,
    in_chunks,
    one_at_a_time,
)


def check(market, model="EC", *, warm=0, rtol=0.0, late_ends=(), **given):
    given = QUICK | given
    result = ao.backtest(market, model, **given)
    trader = ao.PaperTrader(model, **given)
    events = one_at_a_time(trader, market, warm)
    assert_agree(events, result, rtol, late_ends)
    chunked = in_chunks(ao.PaperTrader(model, **given), market, cuts=8)
    assert_agree(chunked, result, rtol, late_ends)
    assert chunked == events or rtol
    return events, result, trader


def with_gaps(count):
    """Bars with short gaps and breaks, some of them right after a signal."""
    steps = np.random.default_rng(1).choice([1, 2, 45], count, p=[0.9, 0.05, 0.05])
    start = pd.Timestamp("2024-01-01", tz="UTC")
    return random_walk(count, index=start + pd.to_timedelta(steps.cumsum(), "min"))


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hold_bars": 4, "delay_bars": 2, "momentum_bars": 3},
        {"exit": "next-signal", "direction": "momentum", "fee_per_order": 0.1},
        {"hold_bars": 6, "stop_loss_bps": 12, "take_profit_bps": 18, "delay_bars": 1},
        {"start": "2024-01-01 06:00", "end": "2024-01-01 12:00", "hold_bars": 3},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_events_agree_with_the_backtest(settings, opens):
    market = with_gaps(260)
    check(market if opens else market[["close", "volume"]], **settings)


def test_book_costs_and_carry_agree():
    market = ao.simulate(bars=260, seed=2)
    book = [name for name in market if name.startswith(("bid", "ask", "imbalance"))]
    market.loc[market.index[150:175], book] = np.nan
    _, result, _ = check(market, cash=1e7, hold_bars=3)
    assert "walk through the book" in result.charged
    # Carry counts days from the first bar that the engine is shown.
    check(market, carry_bps_per_day=500, hold_bars=9, warm=150, rtol=1e-12)


@pytest.mark.parametrize("settings", [{"exit": "next-signal"}, {"fee_per_order": 200}])
def test_ruin_ends_trading(settings):
    market = random_walk(220)
    market.iloc[150:, :4] *= 3
    events, result, trader = check(market, direction="short", size=1, **settings)
    assert result.summary["ruined"]
    assert trader.ruined
    assert trader.position == 0
    assert column(events, "signal", "time")[-1] > column(events, "exit", "time")[-1]


def sessions(early):
    """Quarter-hours around the clock; Xetra's days end at 16:30, or 15:00 if early."""
    index = pd.date_range("2024-01-08", "2024-01-25", freq="15min", tz="UTC")
    index = index[(index.hour > 6) & (index.hour < (15 if early else 18))]
    return random_walk(len(index), index=index)


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize("early", [False, True])
def test_sessions_end_flat(early, opens):
    market = sessions(early).drop(columns=[] if opens else "open")
    late_ends = market.at_time("14:45").index if early else ()
    events, _, _ = check(
        market, calendar="XETR", hold_bars=5, percentile=60, late_ends=late_ends
    )
    assert "session-end" in column(events, "exit", "reason")


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_agrees(name):
    check(random_walk(230, seed=3), name, warm=170)


@pytest.mark.parametrize(
    "name", ["mean:EC+HBOS", "vote:EC+HBOS+KNN", "weighted:EC+KNN"]
)
def test_ensembles_agree(name):
    check(random_walk(330, seed=4), name, warm=270)


@pytest.mark.parametrize("threshold", ["evt", "native"])
def test_other_thresholds_agree(threshold):
    check(random_walk(330), warm=250, threshold=threshold, percentile=95)


@pytest.mark.parametrize("name", ["LR:POT", "RF:POT"])
def test_predictors_agree(name):
    market = ao.simulate(bars=2030, seed=1)
    check(market, name, warm=1980, predictor_refit_bars=1000)


@pytest.mark.parametrize("features", ["paper", "extended"])
def test_a_second_listing_may_arrive_bar_by_bar(features):
    both = ao.simulation(bars=2420, seed=1)
    market, other = both.bars, both.other
    given = QUICK | {"predictor_refit_bars": 1200, "features": features}
    model = ao.predictor("LR:CV", n=200)
    trader = ao.PaperTrader(model, other=other.iloc[:0], **given)
    events = []
    for first, last in pairwise([0, 1500, *range(2390, 2421)]):
        bars = market.iloc[first:last]
        events += trader.update(bars, other=other[bars.index[0] : bars.index[-1]])
    result = ao.backtest(market, model, other=other, **given)
    assert_agree(events, result)
    assert trader.result().trades.equals(result.trades)


def test_a_long_update_is_worked_in_pieces_that_change_nothing(monkeypatch):
    market, given = sessions(early=True), QUICK | {"calendar": "XETR", "hold_bars": 5}
    whole = ao.PaperTrader(**given).update(market)
    monkeypatch.setattr(_market, "_STEPS_AT_ONCE", 7)
    assert ao.PaperTrader(**given).update(market) == whole


def test_a_function_and_supplied_data_agree():
    market = with_gaps(200)
    moves = market["close"].pct_change().abs()
    check(market, lambda bars: bars["close"].pct_change().abs(), warm=150)
    check(market, moves.iloc[50:])
    own = pd.DataFrame({"move": moves, "volume": market["volume"]})
    check(market, features=own.iloc[40:])


def test_real_bars_agree_across_restarts(shared):
    market = ao.load(shared / "data" / "coinbase_btc.parquet").iloc[:9000]
    result = ao.backtest(market, "EC", hold_bars=3)
    edges = [0, *np.sort(np.random.default_rng(0).integers(0, 8900, 4)), 9000]
    events, trader = [], ao.PaperTrader("EC", hold_bars=3)
    for restart, (first, last) in enumerate(pairwise(edges)):
        if restart % 2:
            trader = pickle.loads(pickle.dumps(trader))
        else:
            trader = ao.PaperTrader("EC", hold_bars=3)
            assert trader.update(market.iloc[:first]) == events
        events += one_at_a_time(trader, market.iloc[first:last], -80)
    assert_agree(events, result)
    live = trader.result()
    pd.testing.assert_frame_equal(
        pd.DataFrame(dict(live.curves)),
        pd.DataFrame(dict(result.curves)),
        check_exact=True,
    )
    pd.testing.assert_frame_equal(live.trades, result.trades, check_exact=True)
    assert dict(live.summary) == dict(result.summary)
