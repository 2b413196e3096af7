import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aita_obs.features import (
    NO_LEVEL,
    earlier_percentiles,
    earlier_range,
    percentiles_exceeded,
    share_below,
)

# Few distinct values make ties, where a cursor is most easily lost.
scores = st.lists(st.integers(0, 6).map(float), max_size=40).map(np.array)


@settings(max_examples=200)
@given(scores, scores, st.floats(0, 100), st.integers(1, 25), st.integers(1, 5))
def test_earlier_percentiles_equal_numpy(earlier, scores, percentile, window, least):
    wanted = np.array([percentile, 0, 100])
    levels = earlier_percentiles(earlier, scores, wanted, window, least)
    alone = earlier_percentiles(earlier, scores, wanted[:1], window, least)
    np.testing.assert_array_equal(alone, levels[:1])
    bounds = earlier_range(earlier, scores, window, least)
    np.testing.assert_array_equal(bounds, levels[1:])
    for t in range(len(scores)):
        before = [*earlier, *scores[:t]][-window:]
        expected = np.percentile(before, wanted) if len(before) >= least else np.nan
        np.testing.assert_allclose(levels[:, t], expected, atol=1e-12)


@pytest.mark.parametrize("trend", [-0.1, 0, 0.1])
@pytest.mark.parametrize("decimals", [0, 9])
def test_a_series_of_many_blocks_equals_pandas(trend, decimals):
    steps = np.random.default_rng(0).normal(trend, size=20_000)
    scores = (steps.cumsum() if trend else steps).round(decimals)
    levels = earlier_percentiles(np.empty(0), scores, np.array([95.0]), 7200, 300)
    expected = pd.Series(scores).shift().rolling(7200, min_periods=300).quantile(0.95)
    np.testing.assert_allclose(levels[0], expected, atol=1e-9)


@given(st.lists(st.integers(0, 9), max_size=60), st.integers(0, 30), st.integers(1, 25))
def test_ranks_equal_a_count_over_each_window(values, split, window):
    earlier, scores = np.split(np.array(values, float), [min(split, len(values))])
    percentiles = np.array([10, 50, 92.5, 100])
    shares = share_below(earlier, scores, window, 1)
    counts = percentiles_exceeded(earlier, scores, percentiles, window, 1)
    levels = earlier_percentiles(earlier, scores, percentiles, window, 1)
    for at, score in enumerate(scores):
        if before := values[: len(earlier) + at][-window:]:
            assert shares[at] == sum(value < score for value in before) / len(before)
            assert counts[at] == sum(score > levels[:, at])
        else:
            assert np.isnan(shares[at])
            assert counts[at] == NO_LEVEL
