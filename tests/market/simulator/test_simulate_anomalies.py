import numpy as np
import pytest

from aita_obs.market import simulation


@pytest.fixture(scope="module")
def made():
    return simulation(100_000)


def test_there_is_one_kind_for_each_entry_of_the_taxonomy(made):
    assert made.families == {
        "high_volume": "volume",
        "low_volume": "volume",
        "time_gap": "temporal",
        "depth_decline": "liquidity",
        "depth_increase": "liquidity",
        "volatility_shock": "volatility",
        "calm": "volatility",
    }
    assert list(made.anomalies) == [*made.families, "edge"]
    assert made.anomalies.index.equals(made.bars.index)
    assert set(made.anomalies.dtypes) == {np.dtype(bool)}


def test_kinds_are_rare_and_never_share_a_bar(made):
    kinds = made.anomalies[list(made.families)]
    assert kinds.mean().between(0.0015, 0.007).all()
    assert kinds.sum(axis=1).max() == 1


@pytest.mark.parametrize(
    ("kind", "measure", "least", "most"),
    [
        ("high_volume", "volume", 10, 30),
        ("low_volume", "volume / trade_count", 0.01, 0.06),
        ("low_volume", "trade_count", 0.8, 1.25),
        ("time_gap", "trade_count", 0.01, 0.06),
        ("time_gap", "volume / trade_count", 0.8, 1.25),
        ("depth_decline", "bid_depth + ask_depth", 0.05, 0.2),
        ("depth_decline", "ask - bid", 1.5, 3),
        ("depth_increase", "bid_depth + ask_depth", 3, 8),
        ("volatility_shock", "abs(close - open)", 8, 20),
        ("calm", "high - low", 0.02, 0.1),
    ],
)
def test_each_kind_shows_against_the_hour_before(made, kind, measure, least, most):
    values = made.bars.eval(measure, engine="python")
    ratio = values / values.rolling(60).median().shift()
    assert least < ratio[made.anomalies[kind]].median() < most


def test_the_truth_stays_on_its_bars_when_minutes_are_inactive():
    made = simulation(20_000, inactive=0.5, hours="09:00-17:30")
    volume = made.bars.volume / made.bars.volume.rolling(60).median()
    assert volume[made.anomalies.high_volume].median() > 10


def test_listings_share_the_assets_shocks_but_not_each_others_orders(made):
    other = made.other
    for values, kind, shared in (
        (other.high - other.low, "volatility_shock", True),
        (other.volume, "high_volume", False),
    ):
        assert (values[made.anomalies[kind]].median() > 3 * values.median()) == shared
