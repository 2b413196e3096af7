import numpy as np
import pytest

import aita_obs as ao
from aita_obs.inference import Holdings, evidence_of, shared_starts
from aita_obs.market import Bars
from tests.markets import random_walk


def held(bars, entry, exit, weight):
    prices = np.column_stack([bars.columns["open"], bars.close]).ravel()
    nothing = np.zeros(len(entry))
    return Holdings(
        bars=bars,
        entry=entry,
        exit=exit,
        entry_price=prices[entry],
        exit_price=prices[exit],
        weight=weight,
        cost=nothing,
        unstated_cost=nothing,
        left_at_level=nothing > 0,
    )


@pytest.fixture(scope="module")
def bars():
    return Bars.of(ao.load(random_walk(900)), ao.Settings())


@pytest.fixture(scope="module")
def holdings(bars):
    rng = np.random.default_rng(0)
    moments = np.sort(rng.choice(2 * len(bars), 80, replace=False))
    return held(bars, moments[::2], moments[1::2], rng.normal(size=40))


def test_a_gain_counts_in_the_block_in_which_it_was_made(bars, holdings):
    edges = np.arange(0, 900, 50)
    expected, prices = np.zeros(len(edges)), holdings.prices
    for entry, exit, weight in zip(
        holdings.entry, holdings.exit, holdings.weight, strict=True
    ):
        for moment in range(entry, exit):
            gain = weight * (prices[moment + 1] - prices[moment]) / prices[entry]
            expected[moment // 100] += gain
    assert holdings.earned(bars.time[edges]) == pytest.approx(expected, abs=1e-12)


def test_copies_of_an_instrument_add_no_confidence(holdings):
    alone, eight = evidence_of([holdings], seed=0), evidence_of([holdings] * 8, seed=0)
    assert (eight.trades, eight.blocks) == (8 * alone.trades, alone.blocks)
    assert eight.gross == pytest.approx(alone.gross)
    assert eight.error_bps == pytest.approx(alone.error_bps)


def test_instruments_may_list_late_end_early_or_never_trade(bars, holdings):
    one, none = np.array([4]), np.array([], int)
    parts = [
        holdings,
        held(bars[:300], one, one + 590, np.ones(1)),
        held(bars[600:], one, one + 500, np.ones(1)),
        held(bars[100:200], none, none, np.ones(0)),
    ]
    starts = shared_starts(parts)
    for part in parts:
        assert part.earned(starts).sum() == pytest.approx(part.returns.sum())
    assert evidence_of(parts, 0).gross == pytest.approx(
        evidence_of(parts[::-1], 0).gross
    )


def test_a_position_that_never_changes_is_all_drift(bars):
    moments = np.arange(0, 1800, 20)
    always = held(bars, moments, np.append(moments[1:], 1799), np.ones(90))
    found = evidence_of([always], seed=0, timing=True)
    assert found.drift_bps == pytest.approx(found.edge_bps, abs=0.05)
