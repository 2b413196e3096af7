"""Hand ledgers. The first stake is 0.3333 × 1,500 = 499.95, and the fee is 8 bps."""

import numpy as np
import pandas as pd
import pytest

from aita_obs.engine import REASONS
from tests.markets import drive


def money(value):
    return pytest.approx(value, abs=1e-6)


def reasons(run):
    return [REASONS[reason] for reason in run.trades["reason"]]


def test_a_gain_smaller_than_its_fees_is_a_loss():
    run = drive({0: 1}, open=[100, 100, 100.1])
    assert run.trades["units"] == money([4.9995])
    assert run.trades["costs"] == money([0.39996 + 0.400360])
    assert run.summary["gross_profit"] == money(0.49995)
    assert run.summary["win_rate_pct"] == 0
    assert run.equity[-1] == money(1499.699630)


def test_proceeds_of_a_short_sale_are_not_profit():
    run = drive({0: -1}, open=[100, 100, 90])
    assert run.equity[1:] == money([1499.60004, 1549.235076])
    assert run.summary["edge_bps"] == money(1000)


def test_a_reversal_is_sized_on_equity_after_closing():
    run = drive({0: 1, 1: -1}, open=[100, 100, 110, 99])
    assert 1500 + run.trades["net_profit"][0] == money(1549.155084)
    assert run.trades["units"][1] * 110 == money(516.333389)
    assert run.equity[-1] == money(1600.003596)
    assert reasons(run) == ["reversal", "hold"]


def test_a_signal_on_the_same_side_restarts_the_count_for_free():
    run = drive({0: 1, 1: 1}, settings={"hold_bars": 2}, open=[100, 100, 101, 102, 103])
    assert run.trades["exit_step"].tolist() == [4]
    assert run.equity[-1] == money(1514.186581)


def test_a_position_open_at_the_end_closes_at_the_last_close():
    run = drive({0: 1, 1: -1}, open=[100, 100], close=[100, 105])
    assert reasons(run) == ["end-of-data"]
    assert run.equity[-1] == money(1524.177582)
    assert run.trades["net_profit"].sum() == money(24.177582)


def test_ruin_closes_the_position_and_stops_trading():
    signals, prices = {0: -1, 3: 1, 4: -1}, [100, 100, 450, 100, 100, 100, 100]
    run = drive(signals, settings={"hold_bars": 5, "size": 1}, open=prices)
    assert reasons(run) == ["ruin"]
    run = drive(signals, settings={"hold_bars": 5}, open=prices)
    assert run.equity[2:] == money([-250.22496 - 4.9995 * 450 * 0.0008] * 5)
    assert run.trades[["exit_step", "exit_price"]].tolist() == [(2, 450)]
    assert run.summary["ruined"]
    assert run.summary["annual_return_pct"] == -100


def test_a_unit_may_cost_more_than_the_cash():
    run = drive({0: 1}, open=[60_000, 60_000, 60_600])
    assert run.trades["units"] == pytest.approx([0.0083325])
    assert run.equity[-1] == money(1504.195580)


def test_a_signal_fills_at_the_next_open():
    run = drive({0: 1}, open=[100, 105, 105], close=[100, 108, 105])
    assert run.trades["entry_price"].tolist() == [105]
    assert run.equity[-1] == money(1499.20008)


def test_without_opens_a_signal_fills_at_the_next_close():
    run = drive({0: 1}, close=[100, 105, 110, 120])
    assert run.trades[["entry_price", "exit_price"]].tolist() == [(105, 110)]


def test_drawdown_counts_open_positions():
    run = drive(
        {0: 1},
        settings={"hold_bars": 3},
        open=[100, 100, 130, 85, 110],
        close=[100, 130, 85, 110, 110],
    )
    assert run.summary["win_rate_pct"] == 100
    assert run.summary["max_drawdown_pct"] == money(100 * (1 - 1424.60754 / 1649.58504))
    assert run.summary["exposure_pct"] == 60


def test_an_exit_waits_through_a_break_and_an_entry_lapses():
    times = [f"2024-01-01 {time}" for time in ("10:00", "10:01", "18:00")]
    run = drive({0: 1, 1: -1}, pd.to_datetime(times, utc=True), open=[100, 100, 102])
    assert run.trades["exit_step"].tolist() == [2]
    assert run.equity[-1] == money(1509.191081)


def test_book_costs_are_fractions_of_the_last_snapshots_own_mid():
    stale = [1, np.nan, np.nan]
    book = {
        name: np.multiply(value, stale)
        for name, value in {
            "bid": 199,
            "ask": 201,
            "bid_price_1": 199,
            "bid_size_1": 100,
            "ask_price_1": 201,
            "ask_size_1": 2,
            "ask_price_2": 205,
            "ask_size_2": 1,
        }.items()
    }
    terms = {"fee_bps": 0, "size": 0.5, "cash": 1000}
    run = drive({0: 1}, settings=terms, open=[100, 100, 100], **book)
    # Five units: half a spread of 1/200 each way, and three bought 4/200 deep.
    assert run.trades["costs"] == money([500 * (2 / 200 + 3 / 5 * 4 / 200)])
    assert run.account["too_deep"] == 1


def test_a_stated_spread_is_the_larger_of_the_fills_bar_and_the_one_before():
    stated = [0.002, 0.006, 0.001, 0.001]
    run = drive(
        {0: 1}, settings={"fee_bps": 0}, open=[100] * 4, effective_spread=stated
    )
    assert run.fills["cost"] == money([499.95 * 0.003] * 2)


def test_quotes_take_the_place_of_a_stated_spread_once_they_begin():
    quotes = {"bid": [np.nan, 99.9, 99.9], "ask": [np.nan, 100.1, 100.1]}
    free, stated = {"fee_bps": 0}, [0.007] * 3
    run = drive(
        {0: 1}, settings=free, open=[100] * 3, effective_spread=stated, **quotes
    )
    assert run.fills["cost"] == money([499.95 * 0.0035, 499.95 * 0.001])


@pytest.mark.parametrize("side", [1, -1])
def test_funding_falls_on_the_position_held_through_the_previous_bar(side):
    terms, rates = {"fee_bps": 0, "hold_bars": 2}, [0.5, 0.5, 0, 0.001, 0.5]
    run = drive(
        {0: side}, settings=terms, open=[100, 100, 100, 120, 120], funding_rate=rates
    )
    # Only the rate at the exit's open counts: 4.9995 units at 120.
    assert run.summary["funding"] == money(side * 4.9995 * 120 * 0.001)
    assert run.summary["costs"] == money(run.summary["funding"])
