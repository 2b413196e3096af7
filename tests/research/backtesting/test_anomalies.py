from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.backtesting import explain_together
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
    assert row["reason"].startswith(f"wild was -30, usually {usual.mean():.4g}")


def test_a_reason_gives_the_move_in_per_cent():
    market = random_walk(3000)
    market.loc[market.index[2900] :, ["open", "high", "low", "close"]] *= 0.9
    fall = 100 * (1 - market["close"].iloc[2900] / market["close"].iloc[2899])
    found = ao.backtest(market, features=["return"]).anomalies.set_index("time")
    times = -np.log(1 - fall / 100) / np.log(market["close"]).diff()[1440:2880].std(
        ddof=0
    )
    words = f"fell {fall:.{int(fall < 10)}f}%, {times:.0f} times the usual move"
    assert found["reason"][market.index[2900]] == words


def test_a_users_feature_is_not_taken_for_a_built_in_one_of_its_name():
    market = random_walk(3000)
    mine = pd.DataFrame({"spread": market["volume"]})
    reasons = ao.backtest(market, features=mine).anomalies["reason"]
    assert reasons.str.startswith("spread was").all()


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
    explain_together(results)
    for result in results:
        pd.testing.assert_frame_equal(result.anomalies, replace(result).anomalies)
    used = [set(result.anomalies["feature_1"].dropna()) for result in results]
    assert used[0] == used[2] == set(features) < used[1]
