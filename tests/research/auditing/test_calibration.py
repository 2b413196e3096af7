"""A quick version of benchmarks/calibration.py, on short markets."""

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from tests.research.auditing import nulls

MARKETS, BARS = 40, 3000
FREE = {"fee_bps": 0, "book_costs": False}
# At a true rate of 5%, more than 6 of 40 happens three times in a thousand.
MOST_FALSE_ALARMS = 6


@pytest.fixture(scope="module")
def markets():
    market = ao.simulate(BARS * MARKETS // 4)
    return [
        nulls.flipped(market.iloc[n // 4 * BARS :][:BARS], n) for n in range(MARKETS)
    ]


def judged(market, model="EC", **settings):
    return ao.backtest(market, model, **settings).judgement


def false_alarms(judgements):
    p_values = np.array([judgement.p_value for judgement in judgements])
    # A test that never finds anything would also pass on its false alarms alone.
    assert np.mean(p_values < 0.6) > 0.1
    return np.sum(p_values < 0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"hold_bars": 10},
        {"take_profit_bps": 3, "hold_bars": 100},
        {"stop_loss_bps": 2, "hold_bars": 20, "stop_fill": "level"},
        {"entry": "limit", "exit_order": "limit", "hold_bars": 5},
    ],
)
def test_noise_is_rarely_called_an_edge(markets, settings):
    found = [judged(market, **settings) for market in markets]
    assert false_alarms(found) <= MOST_FALSE_ALARMS


def test_real_bars_with_flipped_signs_are_rarely_called_an_edge(shared):
    bars = ao.load(shared / "data" / "okx_btc.parquet")
    markets = [nulls.flipped(bars.iloc[n * BARS :][:BARS], n) for n in range(MARKETS)]
    assert false_alarms(map(judged, markets)) <= MOST_FALSE_ALARMS


@pytest.mark.parametrize(("direction", "drift_bps"), [("long", 3), ("short", -3)])
def test_a_backtest_rarely_calls_drift_an_edge(markets, direction, drift_bps):
    trending = [nulls.drifting(market, drift_bps) for market in markets]
    found = [judged(each, direction=direction, hold_bars=5) for each in trending]
    assert np.mean([judgement.evidence.edge_bps for judgement in found]) > 10
    assert false_alarms(found) <= MOST_FALSE_ALARMS


def test_holding_dips_until_they_recover_is_rarely_called_timing(markets):
    def dips(bars):
        return (bars["close"] < bars["close"].rolling(50).mean()) * 1.0

    found = [
        judged(nulls.drifting(market, 0.3), ao.positions(dips(market)))
        for market in markets
    ]
    assert false_alarms(found) <= MOST_FALSE_ALARMS


@pytest.mark.parametrize("changes", [{}, {"stop_loss_bps": 10, "take_profit_bps": 30}])
def test_a_planted_edge_is_found(changes):
    markets = [ao.simulate(BARS, seed, edge_bps=8) for seed in range(10)]
    assert sum(judged(each, **changes).p_value < 0.05 for each in markets) >= 9


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("spread_bps", "bounce"), [(70, {"copied_opens": True}), (50, {"repeats": 0.77})]
)
def test_bounce_is_no_edge_after_costs(spread_bps, bounce, stated):
    market = nulls.bouncing(6000, 0, spread_bps, **bounce)
    if stated:
        market["effective_spread"] = spread_bps / 1e4
    found = judged(market, fee_bps=1)
    assert found.verdict == "edge below costs"
    assert ("estimated spread" in found.sentence) != stated
    assert (found.net_profit < 0) == stated


def test_a_spread_that_widens_now_and_then_is_no_edge_after_costs():
    assert judged(nulls.bid_bars(BARS, 0), fee_bps=0).verdict == "edge below costs"


def test_the_best_row_of_a_sweep_on_noise_is_rarely_an_edge(markets):
    grid = {"percentile": [80, 90, 95], "stop_loss_bps": [None, 1, 5]}
    grid |= {"hold_bars": [1, 3, 10], "direction": ["reversion", "momentum"]}
    sweeps = [ao.sweep(market, "EC", **grid, **FREE) for market in markets[:20]]
    tables = [each.table for each in sweeps]
    surest = [(table["edge_bps"] / table["edge_se_bps"]).idxmax() for table in tables]
    found = [
        each.result(row).judgement for each, row in zip(sweeps, surest, strict=True)
    ]
    # Judged as if it were the only try, the best row passes far too often.
    assert sum(judgement.evidence.gross.p < 0.05 for judgement in found) > 3
    assert false_alarms(found) <= 3


def test_rows_with_stops_do_not_hide_an_edge(markets):
    score = nulls.random_score(markets[0], 0)
    market = nulls.planted(markets[0], score, 20, percentile=97, over_bars=10)
    grid = {"percentile": [90, 97], "hold_bars": [1, 10], "stop_loss_bps": [None, 1, 3]}
    sweep = ao.sweep(market, score, direction="long", trust_scores=True, **grid)
    assert ao.audit(sweep).p_value < 0.05


def test_eight_correlated_instruments_count_as_little_more_than_one():
    coins = ao.simulate_universe(8, BARS, correlation=0.9)
    universes = (
        ao.universe({name: nulls.flipped(bars, seed) for name, bars in coins.items()})
        for seed in range(20)
    )
    assert false_alarms(judged(each, hold_bars=30) for each in universes) <= 3


def test_an_edge_too_small_for_one_instrument_is_found_in_eight():
    coins = ao.simulate_universe(8, BARS, correlation=0.9)
    scores = pd.DataFrame(
        {name: nulls.random_score(coins[name], n) for n, name in enumerate(coins)}
    )
    edged = {n: nulls.planted(bars, scores[n], 0.7, 95) for n, bars in coins.items()}
    settings = {"direction": "long", "size": 0.1}
    alone = [judged(edged[name], scores[name], **settings) for name in edged]
    assert sum(judgement.p_value < 0.05 for judgement in alone) <= 3
    assert judged(ao.universe(edged), scores, **settings).p_value < 0.05
