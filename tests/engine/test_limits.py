"""Limit orders on bars, by hand. The stake is 499.95, and a maker pays nothing."""

import numpy as np
import pytest

import aita_obs as ao
from tests.markets import drive, random_walk

LIMIT = {"entry": "limit", "maker_fee_bps": 0}
QUIET = (100, 100, 100, 100)


def run_on(bars, signals=None, **changes):
    columns = dict(zip(("open", "high", "low", "close"), np.array(bars).T, strict=True))
    return drive(signals or {0: 1}, settings=LIMIT | changes, **columns)


def fills(run):
    return run.fills[["step", "price", "maker"]].tolist()


def test_an_open_better_than_the_limit_fills_there_as_a_taker():
    run = run_on([QUIET, (99, 100, 99, 100), QUIET])
    assert fills(run) == [(1, 99, False), (2, 100, False)]


def test_a_touch_is_no_fill_and_the_missed_entry_is_measured_at_market():
    run = run_on([QUIET, (100, 102, 100, 101), (101, 101, 101, 101)])
    assert fills(run) == []
    assert run.summary["fill_rate_pct"] == 0
    assert run.summary["missed_edge_bps"] == pytest.approx(100)


def test_an_order_rests_fills_at_its_own_price_and_holds_from_that_bar():
    bars = [QUIET, QUIET, (98, 98, 97, 98), (98, 98, 98, 98), QUIET]
    run = run_on(bars, limit_offset_bps=100, limit_bars=2)
    assert fills(run) == [(2, 99, True), (3, 98, False)]
    assert run.fills["cost"][0] == 0
    assert run.trades["stake"] == pytest.approx([499.95])


def test_a_later_signal_replaces_a_resting_entry():
    bars = [QUIET, (100, 103, 100, 102), (102, 102, 99, 101), QUIET]
    run = run_on(bars, {0: 1, 1: 1}, limit_bars=5)
    assert fills(run)[0] == (2, 102, True)
    assert run.summary["fill_rate_pct"] == 50


def test_in_the_fills_bar_a_stop_can_trigger_and_a_target_cannot():
    bars = [QUIET, (100, 105, 97, 100), QUIET, QUIET]
    assert run_on(bars, take_profit_bps=100).trades["exit_step"] == [2]
    assert run_on(bars, stop_loss_bps=100).trades["exit_step"] == [1]


def test_an_exit_that_does_not_fill_goes_at_market_after_it_expires():
    bars = [QUIET, QUIET, (100, 100, 99, 99), (99, 99, 98, 98), (97, 97, 97, 97)]
    run = run_on(bars, entry="market", exit_order="limit", limit_bars=2)
    assert fills(run) == [(1, 100, False), (4, 97, False)]


@pytest.mark.parametrize("exit_order", ["market", "limit"])
def test_limit_orders_make_no_edge_from_a_martingale(exit_order):
    steps = np.random.default_rng(1).normal(0, 1e-4, (30_000, 25))
    path = 100 * np.exp(steps.cumsum().reshape(steps.shape))
    market = random_walk(len(path)).assign(
        open=path[:, 0], high=path.max(1), low=path.min(1), close=path[:, -1]
    )
    orders = {"entry": "limit", "exit_order": exit_order, "limit_offset_bps": 2}
    summary = ao.backtest(market, market["volume"], percentile=50, **orders).summary
    assert 20 < summary["fill_rate_pct"] < 80
    assert summary["edge_bps"] < 2 * summary["edge_se_bps"]
    assert summary["missed_edge_bps"] > summary["edge_bps"]
