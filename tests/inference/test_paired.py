import numpy as np
import pandas as pd
import pytest

from aita_obs.inference import account_figures


def walk(days, seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.01, 10 * days)
    return 100 * np.exp(steps.cumsum()), np.arange(9, 10 * days, 10)


@pytest.mark.parametrize("days", [1, 9, 200])
def test_the_figures_match_pandas(days):
    equity, day_ends = walk(days)
    curve = pd.Series([100, *equity])
    expected = [
        equity[-1] - 100,
        100 * (1 - curve / curve.cummax()).max(),
        100 * curve.iloc[::10].pct_change().min(),
    ]
    assert account_figures(equity, day_ends, 100, 0)[0] == pytest.approx(expected)


def test_accounts_get_the_same_days_so_half_the_stake_always_falls_less():
    equity, day_ends = walk(60)
    whole, half = (
        account_figures(curve, day_ends, 100, 0)[1]
        for curve in (equity, 10 * np.sqrt(equity))
    )
    assert (half[:, 1] < whole[:, 1]).all()
    assert half[:, 1].max() > whole[:, 1].min()


def test_a_week_gives_no_interval():
    assert np.isnan(account_figures(*walk(7), 100, 0)[1]).all()
