import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import aita_obs as ao
from aita_obs.signals import FoldScores, flag, percentile_buckets
from tests.markets import random_walk

SCORES = np.random.default_rng(0).pareto(4, 3000)


def levels(first=0, last=3000, native=np.nan, **changes):
    if changes.get("threshold") != "native":
        changes.setdefault("percentile", 99)
    fold = FoldScores.of(first, SCORES[first:last], SCORES[:first], native=native)
    return flag([fold], first, last, ao.Settings(**changes)).level


def pareto_level(scores, share):
    start = np.percentile(scores, 90)
    excess = scores[scores > start] - start
    shape, _, scale = stats.genpareto.fit(excess, floc=0)
    return start + stats.genpareto.isf(
        share * len(scores) / len(excess), shape, 0, scale
    )


def test_evt_is_a_pareto_tail_of_earlier_scores_refitted_as_they_come():
    found = levels(threshold="evt", threshold_scores=2000)
    assert np.isnan(found[:300]).all()
    for bar, fitted_at in [(300, 300), (539, 300), (540, 540), (2999, 2940)]:
        expected = pareto_level(SCORES[:fitted_at][-2000:], 0.01)
        assert found[bar] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("threshold", ["percentile", "evt", "native"])
def test_a_level_depends_neither_on_later_bars_nor_on_where_a_call_begins(threshold):
    whole = levels(native=2.0, threshold=threshold)
    for first, last in [(0, 10), (100, 700), (540, 541), (1234, 3000)]:
        part = levels(first, last, native=2.0, threshold=threshold)
        np.testing.assert_array_equal(part, whole[first:last])


@pytest.mark.parametrize("protocol", ["causal", "paper"])
def test_evt_flags_about_the_stated_share(protocol):
    market = random_walk(20_000)
    result = ao.backtest(market, market.volume, threshold="evt", protocol=protocol)
    assert result.summary["flagged_pct"] == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threshold": "native"}, "has none"),
        ({"threshold": "evt", "percentile": 100}, "between 50 and 100"),
    ],
)
def test_a_threshold_that_cannot_be_set_is_refused(changes, message):
    market = random_walk(500)
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(market, pd.Series(SCORES[:500], market.index), **changes)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 9]), st.booleans())
def test_grades_count_the_thresholds_that_a_score_exceeds(seed, decimals, causal):
    rng = np.random.default_rng(seed)
    count = rng.choice([5, 300, 9000])
    scores = rng.normal(0, 1, count).round(decimals)
    scores[rng.random(count) < 0.1] = np.nan
    first, window = rng.integers(count) * causal, rng.choice([1, 2, 41, 700, 6000])
    chosen = ao.Settings(protocol="paper")
    if causal:
        chosen = ao.Settings(threshold_scores=window, min_scores=min(window, 5))
    least = rng.choice([0, 90])
    percentiles = np.unique(
        rng.choice([least, 100, 95, *rng.uniform(least, 100, 9)], 6)
    )
    arguments = [FoldScores.of(first, scores[first:], scores[:first])], first, count

    grades = percentile_buckets(*arguments, percentiles, chosen)

    levels = [flag(*arguments, chosen.updated(percentile=p)).level for p in percentiles]
    expected = np.where(np.isnan(levels[0]), -1, (scores[first:] > levels).sum(axis=0))
    np.testing.assert_array_equal(grades, expected)
