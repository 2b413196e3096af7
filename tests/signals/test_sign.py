import numpy as np
import pytest

import aita_obs as ao
from tests.markets import random_walk

MARKET = random_walk(1200)
FORECAST = MARKET.close.pct_change(3).rename("forecast")


def test_a_fixed_level_flags_by_size_and_trades_the_sign_from_the_first_score():
    result = ao.backtest(MARKET, FORECAST, direction="sign", threshold=0.001)
    expected = np.sign(FORECAST).where(FORECAST.abs() > 0.001, 0)
    np.testing.assert_array_equal(result.signals, expected)
    assert result.signals[:20].any()
    np.testing.assert_array_equal(result.scores, FORECAST)


@pytest.mark.parametrize("threshold", ["percentile", "evt"])
def test_sign_flags_the_bars_that_the_absolute_score_does(threshold):
    signed = ao.backtest(MARKET, FORECAST, direction="sign", threshold=threshold)
    sized = ao.backtest(MARKET, FORECAST.abs(), direction="long", threshold=threshold)
    assert set(signed.signals) == {-1, 0, 1}
    np.testing.assert_array_equal(
        signed.signals, sized.signals * np.sign(FORECAST.fillna(0))
    )
    np.testing.assert_array_equal(signed.normalised, sized.normalised)


def test_levels_and_sign_are_axes_of_a_sweep():
    sweep = ao.sweep(
        MARKET,
        FORECAST,
        threshold=[0.001, 0.002, "percentile"],
        percentile=[90, 95],
        direction=["sign", "long"],
    )
    assert len(sweep.table) == 8
    assert sweep.table.net_profit.nunique() == 8
    for label, row in sweep.table.iterrows():
        alone = ao.backtest(**sweep.arguments(label)).summary
        assert row.net_profit == pytest.approx(alone["net_profit"])


def test_live_signals_are_the_backtests():
    def forecast(bars):
        return bars.close.pct_change(3) + 0 * bars.close.iloc[3]

    changes = {"direction": "sign", "threshold": 0.001}
    trader = ao.PaperTrader(forecast, interval="1m", **changes)
    events = [e for at in range(40) for e in trader.update(MARKET[at : at + 1])]
    signals = ao.backtest(MARKET[:40], forecast, **changes).signals
    sides = [event["side"] for event in events if event["event"] == "signal"]
    assert sides == signals[signals != 0].tolist() != []


@pytest.mark.parametrize(
    "changes",
    [
        {"threshold": float("nan")},
        {"threshold": "1x"},
        {"threshold": True},
        {"threshold": 0.1, "percentile": 99},
    ],
)
def test_a_level_that_is_no_number_or_comes_with_a_percentile_is_refused(changes):
    with pytest.raises(ao.InputError, match="threshold"):
        ao.Settings(**changes)


def test_a_flags_text_is_read_as_a_level():
    assert ao.Settings(threshold="-1e-3").threshold == -0.001
