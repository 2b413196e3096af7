import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.engine import ACCOUNT, measure
from aita_obs.research._market import Market
from tests.markets import drive


def figures_of(index, day_equity):
    period = Market.of(pd.DataFrame({"close": 1.0}, index), ao.Settings()).period([0])
    stats = np.zeros(1, ACCOUNT)[0]
    stats["cash"] = day_equity[-1]
    return measure(stats, stats, day_equity, 1500.0, period), period


@pytest.mark.parametrize(
    ("days", "factor", "sharpe"), [("D", 365, 1.9105), ("B", 252, 1.5875)]
)
def test_sharpe_is_of_daily_returns_and_follows_the_weekends(days, factor, sharpe):
    dates = pd.date_range("2024-01-01", periods=20, freq=days, tz="UTC")
    index = dates.repeat(60) + pd.to_timedelta(np.tile(np.arange(60), 20), "min")
    swings = np.resize([1.0, -1.0], 20)
    returns = 0.001 + 0.01 * swings / swings.std(ddof=1)
    figures, period = figures_of(index, 1500 * np.cumprod(1 + returns))
    assert period.periods_per_year == factor
    assert figures["sharpe"] == pytest.approx(sharpe, abs=5e-5)


def test_weekly_bars_have_52_periods_a_year():
    index = pd.date_range("2024-01-01", periods=20, freq="7D", tz="UTC")
    assert figures_of(index, np.full(20, 1500.0))[1].periods_per_year == 52


@pytest.mark.parametrize("interval", ["min", "D"])
def test_annual_growth_does_not_depend_on_the_bar_length(interval):
    index = pd.date_range("2021", "2023", freq=interval, tz="UTC", inclusive="left")
    figures, _ = figures_of(index, np.linspace(1500, 1650, 730))
    assert figures["annual_return_pct"] == pytest.approx(4.8809, abs=5e-5)


def test_half_an_hour_has_a_return_but_no_annual_figures():
    summary = drive({0: 1}, open=[100, 100, *[150] * 28]).summary
    assert summary["net_return_pct"] == pytest.approx(16.598, abs=1e-3)
    assert np.isnan([summary["annual_return_pct"], summary["sharpe"]]).all()


def test_edge_weights_every_trade_equally():
    summary = drive({0: 1, 2: 1}, open=[100, 100, 110, 100, 102]).summary
    assert summary["edge_bps"] == pytest.approx(600)
    assert summary["edge_se_bps"] == pytest.approx(400)
    assert summary["break_even_bps"] == pytest.approx(300)


def test_the_overshoot_is_what_stops_gain_over_their_bars_closes():
    prices = {"open": [100] * 7, "high": [100] * 7, "low": [100, 97, 100] * 2 + [100]}
    prices["close"] = [100, 97, 100, 100, 99.5, 100, 100]
    signals, stop = {0: 1, 3: 1, 4: 1}, {"stop_loss_bps": 100}
    summary = drive(signals, settings=stop | {"stop_fill": "level"}, **prices).summary
    # Two stops fill at 99, on bars that close at 97 and 99.5. A third trade is flat.
    assert summary["edge_bps"] == pytest.approx(-200 / 3)
    assert summary["stop_overshoot_bps"] == pytest.approx((200 - 50) / 3)
    fair = drive(signals, settings=stop, **prices).summary
    assert fair["edge_bps"] == pytest.approx(-350 / 3)
    assert fair["stop_overshoot_bps"] == 0
