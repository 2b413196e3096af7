import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.features import OrderBookFeatures
from tests.markets import as_bars, minutes, random_walk


def features_of(table):
    bars = as_bars(table)
    features = OrderBookFeatures.of(bars)
    return pd.DataFrame(features.rows(bars, 0, len(bars)), bars.index, features.names)


def test_features_equal_plain_pandas():
    bars = ao.simulate(600, seed=3).drop(columns="trade_gap", errors="ignore")
    returns = np.log(bars.close).diff()
    spread = (bars.ask - bars.bid) / ((bars.ask + bars.bid) / 2)
    prices = np.log(bars.close / bars.close.iloc[0]).rolling(30)

    def ratio(values, window=120):
        return values / values.rolling(window, min_periods=1).mean() + 0.01

    expected = pd.DataFrame(
        {
            "return": returns,
            "price_deviation": (prices.obj - prices.mean()) / prices.std(ddof=0),
            "range": np.log(bars.high / bars.low),
            "immediate_volatility": returns.rolling(5).std(ddof=0),
            "realised_volatility": (returns**2).rolling(30).sum() ** 0.5,
            "volume_deviation": np.log(ratio(bars.volume)),
            "amihud": returns.abs() / ratio(bars.volume),
            "inter_arrival": np.log(ratio(60 / bars.trade_count)),
            "spread": spread,
            "spread_widening": np.log(ratio(spread)),
            "bid_volume": np.log(ratio(bars.bid_depth)),
            "ask_volume": np.log(ratio(bars.ask_depth)),
            "imbalance": bars.imbalance,
            "bid_ladder": np.log(ratio(bars.filter(like="bid_size").sum(axis=1), 5)),
            "ask_ladder": np.log(ratio(bars.filter(like="ask_size").sum(axis=1), 5)),
        }
    )
    pd.testing.assert_frame_equal(
        features_of(bars)[30:], expected[30:], check_freq=False
    )


def test_a_row_is_the_same_to_the_bit_in_any_span():
    bars = as_bars(ao.simulate(700, seed=1))
    features = OrderBookFeatures.of(bars)
    whole = features.rows(bars, 0, 700)
    for first, last in [(0, 1), (3, 50), (119, 122), (400, 401), (333, 700)]:
        np.testing.assert_array_equal(
            features.rows(bars, first, last), whole[first:last]
        )


def test_features_are_free_of_price_level_and_volume_unit():
    bars = random_walk(400)
    scaled = bars * [1e4, 1e4, 1e4, 1e4, 5e4]
    np.testing.assert_allclose(features_of(scaled), features_of(bars), atol=1e-9)


def test_features_are_finite_on_zero_volume_and_flat_prices():
    bars = random_walk(400)
    bars.iloc[:200, -1] = 0
    bars.iloc[250:, :4] = 100
    assert np.isfinite(features_of(bars)[1:]).all(axis=None)


def test_a_jump_over_a_break_reaches_no_feature():
    bars = random_walk(200, index=minutes(100).append(minutes(100, "2024-01-02")))
    jumped = bars.copy()
    jumped.iloc[100:, :4] *= 1.3
    assert features_of(jumped).iloc[100].isna().all()
    np.testing.assert_allclose(features_of(jumped), features_of(bars), atol=1e-9)


def test_a_feature_without_its_columns_is_left_out_or_refused():
    closes = random_walk(50)[["close"]]
    assert "amihud" not in features_of(closes)
    with pytest.raises(ao.InputError, match="spread needs bid and ask"):
        OrderBookFeatures.of(as_bars(closes), ["spread"])
