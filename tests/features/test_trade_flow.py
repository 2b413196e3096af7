import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from aita_obs import Settings, load, simulate
from aita_obs.features import TRADE_FLOW_FEATURES, TradeFlow, clock_features
from aita_obs.market import Bars
from tests.research.alerts.thin import coin


def thin_bars():
    table = coin()[:300]
    table.iloc[100:110, table.columns.get_loc("buy_orders")] = np.nan
    return Bars.of(table, Settings())


def naive_burst(seconds, amounts, yardsticks, bar, floor):
    older = [n for n in range(bar - 2) if not np.isnan(yardsticks[n])]
    ages, values = seconds[bar] - seconds[older], yardsticks[older]
    typical = np.average(values, weights=np.exp(-ages / 172_800)) + floor
    intervals = 7200 / 25 * (1 - np.exp(-(seconds[bar] - seconds[0]) / 7200))
    recent = np.sum(values * np.exp(-ages / 7200)) / intervals
    return np.log((amounts[bar] + typical) / (recent + typical))


def test_bursts_match_a_naive_twin():
    bars = thin_bars()
    column = bars.columns
    before = np.append(column["open"][0], column["close"][:-1])
    high, low = np.maximum(column["high"], before), np.minimum(column["low"], before)
    sold = column["volume"] - column["buy_volume"]
    twins = {
        "buy_order_burst": (column["buy_orders"], column["buy_orders"], 0),
        "sell_sweep_burst": (column["sell_sweeps"], column["sell_sweeps"], 0.5),
        "sell_volume_burst": (sold, sold, 0),
        "rise_burst": (np.log(high / before), np.log(high / low), 0),
    }
    expected = [
        [
            naive_burst(bars.time / 1e9, a, y, bar, floor)
            for a, y, floor in twins.values()
        ]
        for bar in range(50, len(bars))
    ]
    rows = TradeFlow(twins).rows(bars, 0, len(bars))
    assert np.isnan(rows[:50]).all()
    np.testing.assert_allclose(rows[50:], expected, atol=1e-9)


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)).map(sorted)))
def test_a_row_is_the_same_in_any_span_and_without_later_bars(spans):
    bars, flow = thin_bars(), TradeFlow()
    whole = TradeFlow().rows(bars, 0, len(bars))
    for first, last in spans:
        np.testing.assert_array_equal(
            flow.rows(bars[:last], first, last), whole[first:last]
        )


def test_closes_alone_give_only_the_moves():
    bars = Bars.of(load(simulate(200)[["close"]]), Settings())
    known = ~np.isnan(TradeFlow().rows(bars, 199, 200)[0])
    assert np.array(TRADE_FLOW_FEATURES)[known].tolist() == ["rise_burst", "fall_burst"]


def test_an_overnight_gap_is_no_burst():
    table = simulate(200)[["open", "high", "low", "close"]]
    morning = table[150:].shift(freq=pd.Timedelta(hours=17)) * 1.05
    bars = Bars.of(load(pd.concat([table[:150], morning])), Settings())
    assert TradeFlow(["rise_burst"]).rows(bars, 150, 151) < 2


def test_nearness_peaks_on_the_hour_and_the_half_hour():
    minutes = np.array([60, 90, 75, 58]) * 60 * 10**9
    near = clock_features(minutes - 10**9, 2 * 10**9)[:, :2]
    expected = [[1, 1], [0, 1], [0, 0], [np.exp(-1), np.exp(-1)]]
    np.testing.assert_allclose(near, expected, atol=1e-3)
