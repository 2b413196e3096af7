import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.engine import (
    Tape,
    Terms,
    account,
    account_many,
    describe_runs,
    plan_trades,
)
from aita_obs.market import About, Bars
from tests.engine.test_settle import random_book, random_signals
from tests.markets import minutes

SHARED = ("trades", "longs", "bars_held", "return_sum", "return_squares", "equity")
NET = (*SHARED, "wins", "gains", "losses", "drawdown", "ruined")
CHOICES = {
    "stop_loss_bps": [np.nan, np.nan, np.nan, 300, 60],
    "take_profit_bps": [np.nan, np.nan, np.nan, np.nan, 80, 400],
    "size": [0.05, 1],
    "fee_bps": [-20, 0, 8],
    "fee_per_order": [0, 0, 0.5, 60],
    "carry_bps_per_day": [0, 0, 0, 500],
    "book_costs": [True, False],
}


def random_tape(rng, count):
    path = 100 * np.exp(np.cumsum(rng.normal(0, rng.choice([0.01, 0.2]), 2 * count)))
    columns = {"close": path[1::2]} | ({"open": path[::2]} if rng.integers(2) else {})
    if rng.integers(2):
        ends = np.array([*columns.values()])
        columns |= {"high": ends.max(0) * 1.004, "low": ends.min(0) / 1.004}
    if book := rng.integers(3):
        columns |= random_book(rng, columns["close"], levels=book == 2)
    table = About(interval_ns=60 * 10**9).attach(pd.DataFrame(columns, minutes(count)))
    session_end = rng.random(count) < rng.choice([0, 0.1])
    return Tape.of(replace(Bars.of(table, ao.Settings()), session_end=session_end))


@settings(max_examples=120)
@given(st.integers(0, 10**6))
def test_many_runs_equal_single_ones_to_the_bit(seed):
    rng = np.random.default_rng(seed)
    count, base = rng.integers(2, 90), ao.Settings()
    tape, grades = random_tape(rng, count), rng.integers(0, 3, count, np.int32)
    sides = random_signals(rng, count).astype(np.int8) ** rng.integers(1, 3)
    marks = np.flatnonzero(np.append(rng.random(count - 1) < 0.2, True))
    axes = {
        name: rng.choice(CHOICES[name], 1 + (rng.random() < 0.3)) for name in CHOICES
    }
    axes = {"grade": [1, 2], **axes, "hold_bars": rng.integers(1, 12, 7)}
    rows = pd.DataFrame(itertools.product(*axes.values()), columns=[*axes])
    values = vars(base) | {name: rows[name].to_numpy() for name in axes}
    runs = describe_runs(values["grade"], values, causal=True)

    gross, net, equity = account_many(tape, marks, sides, grades, runs, base)

    for place in rng.choice(len(rows), 12):
        row = {name: values[name][place].item() for name in axes}
        signals = sides * (grades >= row.pop("grade"))
        chosen = base.updated(**{k: v for k, v in row.items() if v == v})
        planned, terms = plan_trades(tape, signals, chosen), Terms.of(chosen)
        free, paid = (account(tape, planned, t) for t in (terms.gross(), terms))
        assert [net[place][key] for key in NET] == [paid.stats[key] for key in NET]
        for key in (*SHARED, "overshoot_sum"):
            assert gross[place][key] == free.stats[key], key
        np.testing.assert_array_equal(equity[place], paid.equity[marks])


def test_a_stake_worn_down_to_no_units_leaves_a_number():
    rng, count, base = np.random.default_rng(0), 1000, ao.Settings(size=1, fee_bps=3000)
    close = np.full(count, 300.0)
    table = pd.DataFrame({"close": close} | random_book(rng, close, levels=True))
    # With the first level off the best quote, even the least order walks the book.
    table = table.assign(bid_price_1=table["bid"] - 0.001).set_axis(minutes(count))
    tape = Tape.of(Bars.of(About(interval_ns=60 * 10**9).attach(table), base))
    sides, marks = np.resize(np.int8([1, -1]), count), np.array([count - 1])
    runs = describe_runs(np.zeros(8, int), vars(base), causal=True)

    _, net, _ = account_many(tape, marks, sides, np.ones(count, np.int32), runs, base)

    single = account(tape, plan_trades(tape, sides, base), Terms.of(base)).stats
    assert single["equity"] < 1e-320
    assert (net["equity"] == single["equity"]).all()
