import numpy as np
import pytest
from numpy.testing import assert_allclose

import aita_obs as ao
from tests.markets import random_walk
from tests.research.universes import QUICK


def moves(bars):
    return bars["close"].diff().abs()


@pytest.fixture(scope="module")
def legs():
    rates = np.resize([0, 0, 2e-4], 400)
    return [random_walk(400, n).assign(funding_rate=rates * (n + 1)) for n in (0, 1)]


@pytest.mark.parametrize("hedge", [1, 0.5])
def test_both_legs_are_traded_and_each_pays_its_own_costs(legs, hedge):
    result = ao.backtest(ao.pair(*legs, hedge=hedge), moves, hold_bars=3, **QUICK)
    trades, equity = result.trades[:-1], 1500.0
    assert len(result.fills) == 4 * len(result.trades) > 80
    for trade in trades.itertuples():
        stake, gain, costs = 0.3333 * equity, 0, 0
        for leg, share in zip(legs, (1, -hedge), strict=True):
            held = leg[trade.entry_time : trade.exit_time]
            bought, sold = held["open"].iloc[[0, -1]]
            units = trade.side * stake * share / (1 + hedge) / bought
            gain += units * (sold - bought)
            costs += 8e-4 * abs(units) * (bought + sold)
            costs += units * (held["open"] * held["funding_rate"]).iloc[1:].sum()
        assert trade.return_bps == pytest.approx(1e4 * gain / stake)
        assert trade.net_profit == pytest.approx(gain - costs)
        equity += gain - costs
    assert result.trades["net_profit"].sum() == pytest.approx(
        result.summary["net_profit"]
    )


def test_levels_watch_the_ratio_and_close_both_legs_at_market(legs):
    pair, levels = ao.pair(*legs), {"stop_loss_bps": 20, "take_profit_bps": 30}
    result = ao.backtest(pair, moves, exit="next-signal", **levels, **QUICK)
    alone = ao.backtest(pair.ratio, moves, exit="next-signal", **levels, **QUICK)
    same = [
        "entry_time",
        "exit_time",
        "side",
        "exit_reason",
        "entry_price",
        "exit_price",
    ]
    assert result.trades[same].equals(alone.trades[same])
    assert {"stop-loss", "take-profit"} < set(result.trades["exit_reason"])
    assert set(result.fills["liquidity"]) == {"taker"}
    assert_allclose(result.positions.abs().max(), 0.3333, atol=0.01)


def test_limit_orders_are_refused(legs):
    with pytest.raises(ao.InputError, match="one leg might fill without the other"):
        ao.backtest(ao.pair(*legs), entry="limit")
