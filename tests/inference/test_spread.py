import math

import numpy as np
import pytest

import aita_obs as ao
from aita_obs.inference import estimate_spread, stated_spread
from aita_obs.market import Bars
from tests.research.auditing.nulls import bid_bars, bouncing, planted


def bars_of(table):
    return Bars.of(ao.load(table), ao.Settings())


def spread_bps(table, signalled=None):
    signalled = np.zeros(len(table), bool) if signalled is None else signalled
    return 1e4 * estimate_spread(bars_of(table), signalled)


@pytest.mark.parametrize("columns", [slice(None), ["close"]])
@pytest.mark.parametrize("copied_opens", [False, True])
def test_the_spread_of_bouncing_prices_is_found(copied_opens, columns):
    table = bouncing(4000, 0, 40, copied_opens=copied_opens).loc[:, columns]
    assert spread_bps(table) == pytest.approx(40, rel=0.1)


@pytest.mark.parametrize("copied_opens", [False, True])
def test_noise_in_the_estimate_is_no_spread(copied_opens):
    tables = [bouncing(1000, seed, 0, copied_opens=copied_opens) for seed in range(20)]
    assert sum(spread_bps(table) > 0 for table in tables) <= 2


def test_the_models_own_reversal_is_no_spread():
    table = bouncing(8000, 0, 0, copied_opens=True)
    falls = -table["close"].pct_change().fillna(0)
    reverting = planted(table, falls, 40, percentile=95)
    assert spread_bps(reverting) > 5
    assert spread_bps(reverting, (falls > falls.quantile(0.95)).to_numpy()) == 0


def test_a_short_market_cannot_be_measured():
    assert math.isnan(spread_bps(bouncing(300, 0, 40)))


def test_a_column_of_zeros_states_no_spread():
    table = bid_bars(100, 0)
    assert stated_spread(bars_of(table))
    assert not stated_spread(bars_of(table.assign(effective_spread=0.0)))


@pytest.mark.parametrize("repeats", [0.77, 0.9])
@pytest.mark.parametrize("copied_opens", [False, True])
def test_runs_of_trades_on_one_side_do_not_hide_the_spread(copied_opens, repeats):
    table = bouncing(12_000, 0, 50, repeats, copied_opens)
    assert spread_bps(table) == pytest.approx(50, rel=0.2)
