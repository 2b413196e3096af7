import numpy as np
import pandas as pd
import pytest
from scipy import stats

from aita_obs.reporting.tearsheets._scipy_stats import linregress, norm


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("cdf", [pd.Series([-np.inf, -3, 0.2, np.nan, np.inf])]),
        ("cdf", [1.5]),
        ("pdf", [-1.64]),
        ("ppf", [0.05]),
        ("ppf", [0.05, pd.Series([0.01, 0, 1]), pd.Series([0.02, 0, np.nan])]),
    ],
)
def test_the_normal_law_is_scipys(name, given):
    ours, theirs = getattr(norm, name)(*given), getattr(stats.norm, name)(*given)
    assert type(ours) is type(theirs)
    assert ours == pytest.approx(theirs, nan_ok=True)


def test_the_correlation_is_scipys():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    assert linregress(x, y)[2] == pytest.approx(stats.linregress(x, y)[2])
