import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.engine import REASONS, run_one
from tests.engine.naive import naive_run
from tests.engine.random_runs import (
    as_bars,
    random_settings,
    random_signals,
    random_tables,
    random_weights,
)
from tests.markets import drive, prepared

SEEDS = st.integers(0, 10**6)


def random_case(seed):
    rng = np.random.default_rng(seed)
    tables, weights = random_tables(rng, rng.choice([1, 1, 2, 4])), rng.random() < 0.3
    draw = random_weights if weights else random_signals
    wanted = {name: draw(rng, len(table)) for name, table in tables.items()}
    return tables, wanted, ao.Settings(**random_settings(rng)), weights


def engine_run(tables, wanted, chosen, weights):
    bars = [as_bars(table) for table in tables.values()]
    case = prepared(bars, [wanted[name] for name in tables], chosen, weights)
    return case.market, run_one(case.market, case.orders, case.rules)


@settings(max_examples=600)
@given(SEEDS)
def test_the_ledger_equals_a_naive_brokers(seed):
    tables, wanted, chosen, weights = random_case(seed)
    market, run = engine_run(tables, wanted, chosen, weights)

    records = {name: table.to_dict("records") for name, table in tables.items()}
    naive = naive_run(records, wanted, chosen, weights)
    np.testing.assert_allclose(run.equity, naive.curve, rtol=1e-9, atol=1e-9)
    ours = run.trades[np.argsort(run.trades["instrument"], kind="stable")]
    theirs = sorted(naive.trades, key=lambda trade: trade.name)
    assert [
        (*market.bar_at[[t["entry_step"], t["exit_step"]], t["instrument"]], REASONS[r])
        for t, r in zip(ours, ours["reason"], strict=True)
    ] == [(trade.entry, trade.exit, trade.reason) for trade in theirs]
    profits = np.array([trade.profit for trade in theirs])
    np.testing.assert_allclose(ours["net_profit"], profits, rtol=1e-9, atol=1e-8)
    assert run.account["gains"] == pytest.approx(profits[profits > 0].sum(), abs=1e-7)
    assert run.account["skipped_entries"] == naive.skipped
    assert run.account["missed_entries"] == len(naive.missed)
    peaks = np.maximum.accumulate([1500, *naive.curve])[1:]
    trough = min(naive.curve / peaks)
    assert run.account["trough_ratio"] == pytest.approx(trough, abs=1e-9)


@given(SEEDS)
def test_the_order_of_the_instruments_changes_nothing(seed):
    tables, *rest = random_case(seed)
    _, run = engine_run(tables, *rest)
    _, reordered = engine_run(dict(reversed(tables.items())), *rest)
    np.testing.assert_allclose(run.equity, reordered.equity, rtol=1e-9, atol=1e-9)


@given(SEEDS)
def test_fills_funding_and_carry_explain_all_cash(seed):
    _, run = engine_run(*random_case(seed))
    fills = run.fills
    paid = fills["cost"] + fills["holding_costs"] + fills["late_funding"]
    spent = fills["side"] * fills["units"] * fills["price"] + paid
    assert run.equity[-1] == pytest.approx(1500 - spent.sum(), abs=1e-7)


@given(SEEDS, st.integers(1, 5), st.sampled_from([0, 8, 40]))
def test_the_ledger_equals_vectorbts(seed, hold_bars, fee_bps):
    vbt = pytest.importorskip("vectorbt")
    rng = np.random.default_rng(seed)
    count = 60
    path = 100 * np.exp(np.cumsum(rng.normal(0, 0.01, 2 * count)))
    opens, close = path[::2], path[1::2]
    signals = random_signals(rng, count)
    signals[-hold_bars - 2 :] = 0
    wanted = np.zeros(count)
    for bar in np.flatnonzero(signals):
        wanted[bar + 1 : bar + 1 + hold_bars] = signals[bar]
    # Each bar has a row for the exit and one for the entry, which is sized after it.
    changed = np.diff(wanted, prepend=0) != 0
    size = np.where(changed[:, None], np.outer(wanted, [0, 0.3333]), np.nan).ravel()
    oracle = vbt.Portfolio.from_orders(
        np.column_stack([opens, close]).ravel(),
        size,
        size_type="targetpercent",
        direction="both",
        price=opens.repeat(2),
        fees=fee_bps / 1e4,
        init_cash=1500.0,
    )

    chosen = {"hold_bars": hold_bars, "fee_bps": fee_bps}
    run = drive(dict(enumerate(signals)), settings=chosen, open=opens, close=close)

    np.testing.assert_allclose(run.equity, oracle.value()[1::2], rtol=0, atol=1e-9)
