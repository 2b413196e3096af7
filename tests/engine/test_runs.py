import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.engine import (
    ACCOUNT,
    Logs,
    State,
    advance,
    changed,
    gross_accounts,
    rules_of,
    run_many,
    run_one,
    without_costs,
)
from tests.engine.random_runs import (
    as_bars,
    random_book,
    random_settings,
    random_signals,
    random_tables,
)
from tests.markets import bars_of, minutes, prepared, random_walk

SEEDS = st.integers(0, 10**6)
BARE = ["open", "high", "low", "close", "minute", "session_end"]


def random_case(rng, bare=False):
    tables = list(random_tables(rng, 1 if bare else rng.choice([1, 3])).values())
    chosen = random_settings(rng) | ({"carry_bps_per_day": 0} if bare else {})
    chosen = ao.Settings(**chosen)
    bars = [as_bars(table.filter(BARE) if bare else table) for table in tables]
    return prepared(bars, [random_signals(rng, len(b)) for b in bars], chosen), chosen


@settings(max_examples=120)
@given(SEEDS, st.booleans())
def test_many_runs_equal_single_ones(seed, bare):
    rng = np.random.default_rng(seed)
    case, chosen = random_case(rng, bare)
    varied = {"hold_bars": rng.integers(1, 9, 8), "fee_bps": rng.choice([0, 8, 900], 8)}
    rules, steps = rules_of(chosen, varied), np.arange(0, len(case.market.time), 2)

    net, equity = run_many(case.market, case.orders, rules, steps)
    gross = gross_accounts(case.market, case.orders, rules, net)

    for n in range(len(rules)):
        paid = run_one(case.market, case.orders, rules[n : n + 1])
        free = run_one(case.market, case.orders, without_costs(rules[n : n + 1]))
        assert net[n].item() == pytest.approx(paid.account.item(), rel=1e-12)
        np.testing.assert_allclose(equity[n], paid.equity[steps], rtol=1e-12)
        for key in ("cash", "trades", "return_sum", "return_squares", "overshoot_sum"):
            assert gross[n][key] == pytest.approx(free.account[key], rel=1e-9), key


def gross_cash_three_ways(closes, signals, **chosen):
    """Return it as kept on the side, as reported, and as traded without costs."""
    tables = [pd.DataFrame({"open": c, "close": c}, minutes(len(c))) for c in closes]
    case = prepared([bars_of(t) for t in tables], signals, ao.Settings(**chosen))
    given = case.market, case.orders
    net, _ = run_many(*given, case.rules)
    assert not net["ruined"][0]
    reported = gross_accounts(*given, case.rules, net)["cash"][0]
    traded = run_one(*given, without_costs(case.rules)).account["cash"]
    return net["gross_cash"][0], reported, traded


@pytest.mark.parametrize("size", [0.2, 0.3])
def test_a_universe_keeps_its_gross_cash_on_the_side(size):
    rng = np.random.default_rng(0)
    closes = [random_walk(500, seed)["close"].to_numpy() for seed in range(4)]
    signals = [random_signals(rng, 500) for _ in closes]
    kept, reported, traded = gross_cash_three_ways(closes, signals, size=size)
    assert kept == reported == pytest.approx(traded, rel=1e-12)


def test_a_run_that_is_ruined_only_without_its_rebate_is_traded_again():
    # The short loses 110% of the account on the way, and was paid 30% to enter.
    closes, signals = [[100.0, 100, 210, 100, 100]], [[-1, 0, 0, 0, 0]]
    kept, reported, traded = gross_cash_three_ways(
        closes, signals, size=1, fee_bps=-3000, cash=1000, hold_bars=3
    )
    assert (kept, reported, traded) == pytest.approx((1000, -100, -100))


def test_an_entry_that_is_skipped_only_without_its_rebate_is_traded_again():
    # Of the 980 that the second entry wants, 20 fit, and a rebate makes room for more.
    closes = [[100.0, 100, 100, 100, 100], [100.0, 100, 100, 120, 120]]
    signals = [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0]]
    kept, reported, traded = gross_cash_three_ways(
        closes, signals, size=0.98, fee_bps=-2000, cash=1000, hold_bars=3
    )
    assert (kept, reported, traded) == pytest.approx((1004, 1000, 1000))


@pytest.mark.parametrize("fee_bps", [-20, 20])
def test_many_runs_find_the_drawdown_inside_trades_of_any_length(fee_bps):
    rng, chosen = np.random.default_rng(0), ao.Settings(fee_bps=fee_bps)
    signals = rng.choice([-1, 0, 1], 3000, p=[0.005, 0.99, 0.005])
    case = prepared([bars_of(random_walk(3000))], [signals], chosen)
    rules = rules_of(chosen, {"hold_bars": np.arange(1, 140)})
    accounts, equity = run_many(case.market, case.orders, rules, np.arange(3000))
    peaks = np.maximum(np.maximum.accumulate(equity, axis=1), chosen.cash)
    np.testing.assert_allclose(
        accounts["trough_ratio"], (equity / peaks).min(axis=1), rtol=1e-12
    )


@given(SEEDS)
def test_a_run_can_stop_and_resume_at_any_step(seed):
    rng = np.random.default_rng(seed)
    case, _ = random_case(rng)
    market, orders, rules = case.market, case.orders, case.rules
    whole = run_one(market, orders, rules)

    state = State.initial(rules, market.close.shape[1])
    for step in range(len(market.time)):
        logs = Logs.empty(1, np.array([step]), 0)
        arriving = orders[orders["step"] == step]
        advance(market, arriving, rules, state, logs, step, step + 1, 0)
        assert logs.equity[0, 0] == whole.equity[step]
    for key in set(ACCOUNT.names) - {"missed_return_sum"}:
        assert state.accounts[0][key] == whole.account[key], key


@given(SEEDS)
def test_a_missed_entry_is_worth_what_it_makes_alone_at_market(seed):
    rng = np.random.default_rng(seed)
    case, _ = random_case(rng)
    order = case.orders[:1]
    # No price comes near a limit that is a million times too good.
    unfillable = changed(
        case.rules, limit_entries=True, limit_offset=1 - 1e-6, size=1e-9
    )
    unfillable["limit_offset"] = np.where(order["weight"].sum() > 0, 1 - 1e-6, 1e6)
    at_market = without_costs(
        changed(unfillable, limit_entries=False, limit_exits=False)
    )

    missed = run_one(case.market, order, unfillable).account
    made = run_one(case.market, order, at_market).account
    assert missed["missed_entries"] == made["trades"] == len(order)
    assert missed["missed_return_sum"] == pytest.approx(made["return_sum"], abs=1e-12)


def test_runs_that_advance_together_over_many_spans_equal_single_ones():
    rng, chosen = np.random.default_rng(0), ao.Settings(entry="limit", limit_bars=3)
    for count in (1, 3):
        bars = [bars_of(random_walk(2000, seed)) for seed in range(count)]
        case = prepared(bars, [random_signals(rng, 2000) for _ in bars], chosen)
        rules = rules_of(chosen, {"hold_bars": np.arange(1, 9)})
        _, equity = run_many(case.market, case.orders, rules, np.arange(2000))
        own, state = rules[-1:], State.initial(rules[-1:], count)
        for step in range(2000):
            logs = Logs.empty(1, np.array([step]), 0)
            advance(case.market, case.orders, own, state, logs, step, step + 1, 0)
            assert logs.equity[0, 0] == pytest.approx(equity[-1, step], rel=1e-12)


def test_a_stake_worn_down_to_no_units_leaves_a_number():
    rng, count = np.random.default_rng(0), 1000
    table = random_walk(count)[[]].assign(close=300.0)
    table = table.assign(**random_book(rng, np.full(count, 300.0), levels=True))
    # With the first level off the best quote, even the least order walks the book.
    table = table.assign(bid_price_1=table["bid"] - 0.001).set_axis(minutes(count))
    sides, chosen = np.resize([1, -1], count), ao.Settings(size=1, fee_bps=3000)
    case = prepared([bars_of(table)], [sides], chosen)
    assert abs(run_one(case.market, case.orders, case.rules).account["cash"]) < 1e-300


def test_a_sweep_runs_as_plain_python_for_a_debugger():
    # So many runs would otherwise reach a specialised kernel.
    code = (
        "import aita_obs as ao; bars = ao.simulate(60)[['open', 'close', 'volume']]; "
        "print(len(ao.sweep(bars, bars.volume, threshold=0, fee_bps=range(80)).table))"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert int(printed) == 80
