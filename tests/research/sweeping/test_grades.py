import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.research.sweeping._grades import grade
from aita_obs.signals import stretch_from, threshold_levels


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 9]), st.booleans())
def test_grades_count_the_thresholds_that_a_score_exceeds(seed, decimals, causal):
    rng = np.random.default_rng(seed)
    count = rng.choice([5, 300, 9000])
    scores = rng.normal(0, 1, count).round(decimals)
    scores[rng.random(count) < 0.1] = np.nan
    first, window = rng.integers(count) * causal, rng.choice([1, 2, 41, 700])
    chosen = ao.Settings(protocol="paper")
    if causal:
        chosen = ao.Settings(threshold_scores=window, min_scores=min(window, 5))
    percentiles = np.unique(rng.choice([0, 100, 50, 95, *rng.uniform(0, 100, 9)], 6))
    arguments = [stretch_from(first, scores[first:], scores[:first])], first, count

    grades = grade(*arguments, percentiles, chosen)

    levels = threshold_levels(*arguments, percentiles, chosen)
    expected = np.where(np.isnan(levels[0]), -1, (scores[first:] > levels).sum(axis=0))
    np.testing.assert_array_equal(grades, expected)
