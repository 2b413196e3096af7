import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import aita_obs as ao
from aita_obs.signals._foresight import _by_size, _standard_ranks, implausible_foresight
from tests.markets import as_bars

MARKET = ao.simulate(10_000)


def five_minute_move(market):
    move = np.log(market.close).diff().groupby(market.index.floor("5min"))
    return move.transform("sum")


def leaks(market):
    returns = np.log(market.close).diff()
    move = five_minute_move(market)
    return [returns.shift(-1), returns.shift(-1).abs(), move, move.abs()]


def honest(market):
    returns = np.log(market.close).diff()
    move = five_minute_move(market).shift(4)
    ranges = (market.high / market.low).ewm(span=20).mean()
    return [returns, returns.abs(), ranges, market.volume, move, move.abs()]


@pytest.mark.parametrize("leak", range(4))
def test_a_score_that_knows_the_next_return_is_warned_of(leak):
    with pytest.warns(UserWarning, match="implausibly well"):
        result = ao.backtest(MARKET, leaks(MARKET)[leak])
    assert any("implausibly well" in note for note in result.notes)


@pytest.mark.parametrize(
    "name", ["okx_btc", "two_venues/binance_eth", "bitflyer_trades"]
)
def test_the_warning_tells_leaks_from_honest_scores_on_real_bars(shared, name):
    market = ao.load(shared / "data" / f"{name}.parquet")[:30_000]
    bars = as_bars(market)
    assert all(implausible_foresight(s.to_numpy(), bars) for s in leaks(market))
    assert not any(implausible_foresight(s.to_numpy(), bars) for s in honest(market))


def test_a_supplied_score_is_not_verified_and_has_its_own_warm_up():
    scores = MARKET.volume.rename("mine")
    result = ao.backtest(MARKET, scores, direction="long")
    earlier = scores.dropna().shift().rolling(7200, min_periods=300).quantile(0.95)
    expected = (scores > earlier).astype(int)
    pd.testing.assert_series_equal(
        result.signals, expected, check_names=False, check_freq=False
    )
    assert (result.summary["model"], result.summary["uses_future"]) == ("mine", None)


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=30), st.integers(0, 99))
def test_ranks_from_one_sort_equal_those_of_scipy(values, seed):
    flips = np.random.default_rng(seed).integers(-1, 2, len(values))
    values = np.array(values) / 7
    ranks = _standard_ranks(_by_size(values), np.sign(values) * flips)
    expected = rankdata(values * flips) - (len(values) + 1) / 2
    np.testing.assert_allclose(ranks, expected / (expected.std() or 1), atol=1e-12)
