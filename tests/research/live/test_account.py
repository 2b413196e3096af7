from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.engine import Tape, Terms, account, plan_trades
from aita_obs.market import Bars
from aita_obs.research.live._account import Account

BARS = 150


@cache
def market(opens):
    """Bars with breaks, and a book that starts late and has holes."""
    rng, table = np.random.default_rng(3), ao.simulate(BARS + 1, seed=3)
    book = table.filter(regex="^(bid|ask|imbalance)").columns
    table.loc[(rng.random(len(table)) < 0.3) | (np.arange(len(table)) < 9), book] = None
    steps = rng.choice([1, 45], len(table), p=[0.9, 0.1])
    table.index = table.index[0] + pd.to_timedelta(steps.cumsum(), "min")
    return ao.load(table if opens else table.drop(columns="open"))


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    opens=st.booleans(),
    hold_bars=st.sampled_from([None, 1, 2, 7, 30]),
    delay_bars=st.integers(0, 2),
    stop_loss_bps=st.sampled_from([None, 8, 25]),
    carry_bps_per_day=st.sampled_from([0, 300]),
)
def test_any_split_of_the_bars_gives_the_engines_equity(
    seed, opens, hold_bars, **rules
):
    rng = np.random.default_rng(seed)
    rules |= {"hold_bars": hold_bars} if hold_bars else {"exit": "next-signal"}
    rules = ao.Settings(cash=1e7, **rules)
    bars = Bars.of(market(opens), rules)
    sides = rng.choice([1, -1], BARS + 1, p=[0.9, 0.1]) * rng.choice([1, -1])
    raised = rng.random(BARS + 1) < rng.choice([0.03, 0.2, 0.7])
    signals = (sides * raised).astype(np.int8)
    tape = Tape.of(bars)
    expected = account(tape, plan_trades(tape, signals, rules), Terms.of(rules)).equity

    cuts = np.flatnonzero(rng.random(BARS) < rng.choice([0.1, 0.5, 1]))
    live = Account(rules)
    equity = [
        live.advance(bars[: last + 1], signals[first:last]).equity
        for first, last in pairwise(np.unique([0, *cuts, BARS]))
    ]
    rtol = 1e-12 if rules.carry_bps_per_day else 0
    np.testing.assert_allclose(np.concatenate(equity), expected[:-1], rtol)


@pytest.mark.parametrize("rules", [{"exit": "next-signal"}, {"hold_bars": 100}])
def test_an_old_position_shows_the_engine_only_a_few_bars(rules, monkeypatch):
    rules, shown, tape_of = ao.Settings(**rules), [], Tape.of
    bars, live = Bars.of(market(True), rules), Account(rules)

    def spied(bars, first):
        shown.append(len(bars) - first)
        return tape_of(bars, first)

    monkeypatch.setattr(Tape, "of", spied)
    for bar in range(BARS):
        live.advance(bars[: bar + 2], np.array([bar < 3], np.int8))
    assert len(shown) >= 100
    assert max(shown) < 10
