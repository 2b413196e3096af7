import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research._result import explained
from tests.markets import random_walk


@pytest.mark.parametrize(
    "kind", ["volatility_shock", "high_volume", "depth_decline", "depth_increase"]
)
def test_planted_anomalies_are_mostly_given_their_own_family(kind):
    simulated = ao.simulation()
    kinds = ao.backtest(simulated.bars).anomalies.set_index("time")["kind"]
    planted = kinds[simulated.anomalies[kind].reindex(kinds.index)]
    assert (planted == simulated.families[kind]).mean() > 0.6


def test_a_flag_names_the_feature_and_its_distance_from_earlier_bars():
    market = random_walk(3000)
    rows = np.random.default_rng(0).normal(size=(3000, 2))
    rows[2900, 1] = -30
    features = pd.DataFrame(rows, market.index, ["calm", "wild"])
    result = ao.backtest(market, "EC", features=features, direction="long")
    assert (
        result.anomalies["time"].tolist() == market.index[result.signals == 1].tolist()
    )
    row = result.anomalies.set_index("time").loc[market.index[2900]]
    usual = rows[1440:2880, 1]
    assert (row["kind"], row["feature_1"], row["feature_2"]) == (
        "other",
        "wild",
        "calm",
    )
    assert row["z_1"] == pytest.approx((-30 - usual.mean()) / usual.std())


def test_later_bars_change_no_earlier_reason():
    market = ao.simulate(3000)
    early = ao.backtest(market[:1700]).anomalies
    pd.testing.assert_frame_equal(ao.backtest(market).anomalies[: len(early)], early)


def test_no_flag_gives_an_empty_list():
    market = random_walk(500)
    assert ao.backtest(market, pd.Series(1.0, market.index)).anomalies.empty


def test_models_explained_together_get_the_lists_that_each_would_alone():
    market = ao.simulate(3200)
    models = {"EC": "EC", "volume": market.volume, "KNN": "KNN"}
    features = ["return", "range"]
    results = list(ao.compare(market, models, features).results.values())
    for run, result in zip(explained(results), results, strict=True):
        pd.testing.assert_frame_equal(run.anomalies, result.anomalies)
    used = [set(result.anomalies["feature_1"].dropna()) for result in results]
    assert used[0] == used[2] == set(features) < used[1]
