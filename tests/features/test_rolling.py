import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from aita_obs.features import trailing_mean, trailing_sum
from aita_obs.features._rolling import price_z_score

values = st.lists(st.integers(-50, 50).map(float) | st.just(np.nan), max_size=60)


@given(values, st.integers(1, 70))
def test_trailing_mean_equals_pandas(values, window):
    expected = pd.Series(values, dtype=float).rolling(window, min_periods=1).mean()
    np.testing.assert_allclose(trailing_mean(np.array(values), window), expected)


@given(st.integers(0, 40), st.integers(0, 50))
def test_trailing_sum_adds_up_each_column(count, window):
    table = np.arange(2.0 * count).reshape(count, 2)
    expected = [table[max(0, t + 1 - window) : t + 1].sum(axis=0) for t in range(count)]
    np.testing.assert_array_equal(
        trailing_sum(table, window).ravel(), np.ravel(expected)
    )


@given(values, st.integers(1, 12))
def test_price_z_score_equals_its_definition(returns, window):
    expected = []
    for t in range(len(returns)):
        moves = [r for r in returns[max(0, t - window + 2) : t + 1] if not np.isnan(r)]
        prices = np.cumsum([0, *moves])
        spread = prices.std()
        expected.append((prices[-1] - prices.mean()) / spread if spread else 0)
    np.testing.assert_allclose(
        price_z_score(np.array(returns), window), expected, atol=1e-9
    )
