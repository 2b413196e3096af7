import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import aita_obs as ao
from aita_obs.predictors import LabelRules, simple_rules
from aita_obs.research.forecasting import Listing
from tests.markets import random_walk

RULES = {"p": 0.05, "n": 200}


def test_no_skill_is_claimed_on_independent_returns():
    forecasts = [
        ao.forecast(
            random_walk(10_000, seed), "MR", features=features, horizon=h, **RULES
        )
        for seed in range(3)
        for features in ("paper", "extended")
        for h in (1, 2)
    ]
    # The momentum condition alone lifts every one of them far above chance.
    assert all(forecast.auc_interval[0] > 0.55 for forecast in forecasts)
    assert not any(forecast.has_skill for forecast in forecasts)
    assert "shows no skill" in " ".join(str(forecasts[0]).split())


def test_a_forecast_that_knows_more_than_the_rules_has_skill():
    forecast = ao.forecast(random_walk(10_000), "MR", **RULES)
    noise = np.random.default_rng(0).random(len(forecast.outcomes))
    informed = forecast.probabilities * (noise + 0.5 * forecast.outcomes)
    assert dataclasses.replace(forecast, probabilities=informed).has_skill


def test_the_strongest_rule_equals_its_definition():
    bars = ao.simulate(12_000, seed=3)
    forecast = ao.forecast(bars, "MR", **RULES)
    returns, before = np.log(bars.close).diff(), bars.close.shift()
    ranges = np.log(np.fmax(bars.high, before) / np.fmin(bars.low, before))
    nearness = -1 / returns.rolling(200).quantile(0.05)
    rising = returns.rolling(5).sum() > 1e-13
    sizes = [ranges.ewm(halflife=4).mean(), ranges.ewm(halflife=32).mean(), 1]
    truth = forecast.outcomes
    aucs = [
        roc_auc_score(truth, (size * nearness * rising).shift()[truth.index])
        for size in sizes
    ]
    assert forecast.baselines["rule"] == pytest.approx(max(aucs), abs=1e-4)


@pytest.mark.parametrize("target", ["POT", "CV", "NR", "MR", "ANY"])
def test_a_rule_uses_nothing_from_the_bars_that_it_predicts(target):
    made = ao.simulation(4000, seed=1)
    changed = made.bars.copy()
    changed.loc[changed.index[3700:], ["open", "high", "low", "close"]] *= 0.9

    def rules(bars):
        listing = Listing.of(bars, made.other, rules=LabelRules(**RULES))
        forecast = listing.forecast(target, horizon=2)
        table = pd.DataFrame(
            simple_rules(forecast.origin.test), forecast.outcomes.index
        )
        return table[: made.bars.index[3701]]

    pd.testing.assert_frame_equal(rules(changed), rules(made.bars))


def test_on_real_bars_the_rule_beats_lr_on_the_papers_features(shared):
    forecast = ao.forecast(shared / "data" / "okx_btc.parquet", "NR")
    assert forecast.baselines["rule"] == pytest.approx(0.86, abs=0.01)
    assert forecast.gain_interval[1] < 0
