import sys

import numpy as np
import pytest

import aita_obs as ao


@pytest.mark.parametrize(
    ("without", "changes"),
    [
        ([], {}),
        ([], {"percentile": 100, "min_scores": 1500, "direction": "long"}),
        ([], {"protocol": "paper"}),
        ([], {"hold_bars": 9, "stop_loss_bps": 4, "fee_bps": -1, "percentile": 60}),
        (["open"], {"exit": "next-signal", "carry_bps_per_day": 90, "cash": 1e7}),
        ([], {"slippage_bps": 2, "fee_per_order": 40, "size": 1}),
    ],
)
def test_the_portfolio_has_the_same_equity_and_trades(without, changes):
    pytest.importorskip("vectorbt")
    result = ao.backtest(ao.simulate(1600).drop(columns=without), **changes)
    portfolio = result.to_vectorbt()
    assert portfolio.value().index.equals(result.equity.index)
    np.testing.assert_allclose(portfolio.value(), result.equity, rtol=1e-10, atol=1e-8)
    profits = portfolio.trades.records["pnl"]
    np.testing.assert_allclose(profits, result.trades["net_profit"], atol=1e-6)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "vectorbt", None)
    with pytest.raises(ao.InputError, match=r"aita-obs\[vectorbt\]"):
        ao.backtest(ao.simulate(700)).to_vectorbt()
