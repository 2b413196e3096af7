import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aita_obs.features import earlier_percentiles, earlier_range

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
