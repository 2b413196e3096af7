import numpy as np
import pandas as pd
import pytest

import aita_obs as ao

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
@pytest.mark.filterwarnings("ignore:Suspected look-ahead")
def test_the_warning_tells_leaks_from_honest_scores_on_real_bars(shared, name):
    market = ao.load(shared / "data" / f"{name}.parquet")[:30_000]

    def suspected(score):
        return ao.backtest(market, score).judgement.suspicion

    assert all(map(suspected, leaks(market)))
    assert not any(map(suspected, honest(market)))


def test_a_supplied_score_is_not_verified_and_has_its_own_warm_up():
    scores = MARKET.volume.rename("mine")
    result = ao.backtest(MARKET, scores, direction="long")
    earlier = scores.dropna().shift().rolling(7200, min_periods=300).quantile(0.95)
    expected = (scores > earlier).astype(int)
    pd.testing.assert_series_equal(
        result.signals, expected, check_names=False, check_freq=False
    )
    assert (result.summary["model"], result.summary["uses_future"]) == ("mine", None)
