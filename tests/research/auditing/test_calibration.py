"""A quick version of benchmarks/calibration.py, on short markets."""

import numpy as np
import pytest

import aita_obs as ao
from aita_obs.research._market import Market
from aita_obs.research._models import as_model
from aita_obs.research._scored_market import score_one
from aita_obs.research.auditing._evidence import weigh
from aita_obs.research.auditing._subject import Subject
from tests.research.auditing.nulls import drifting, flipped

MARKETS, BARS = 60, 3000


@pytest.fixture(scope="module")
def markets():
    return [ao.simulate(BARS, seed) for seed in range(MARKETS)]


def evidence(market, **changes):
    settings = ao.Settings(**changes)
    scored = score_one(as_model("EC"), Market.of(market, settings), settings)
    return weigh(Subject.of(scored, settings))


def false_alarms(markets, **changes):
    p_values = np.array([evidence(market, **changes).gross_p for market in markets])
    # A test that never finds anything would also pass on its false alarms alone.
    assert np.mean(p_values < 0.5) > 0.2
    return np.sum(p_values < 0.05)


# At a true rate of 5%, more than 7 of 60 happens once in a hundred times.
@pytest.mark.parametrize(
    "changes", [{}, {"hold_bars": 10}, {"take_profit_bps": 3, "hold_bars": 100}]
)
def test_noise_is_rarely_called_an_edge(markets, changes):
    assert false_alarms(markets, **changes) <= 7


def test_real_bars_with_flipped_signs_are_rarely_called_an_edge(shared):
    bars = ao.load(shared / "data" / "okx_btc.parquet")
    markets = [flipped(bars.iloc[n * BARS :][:BARS], n) for n in range(MARKETS)]
    assert false_alarms(markets) <= 7


@pytest.mark.parametrize(("direction", "drift_bps"), [("long", 3), ("short", -3)])
def test_drift_is_rarely_called_an_edge(markets, direction, drift_bps):
    trending = [drifting(market, drift_bps) for market in markets]
    assert evidence(trending[0], direction=direction, hold_bars=5).edge_low_bps > 0
    assert false_alarms(trending, direction=direction, hold_bars=5) <= 7


@pytest.mark.parametrize("changes", [{}, {"stop_loss_bps": 10, "take_profit_bps": 30}])
def test_a_planted_edge_is_found(changes):
    markets = [ao.simulate(BARS, seed, edge_bps=8) for seed in range(10)]
    assert sum(evidence(each, **changes).gross_p < 0.05 for each in markets) >= 9
