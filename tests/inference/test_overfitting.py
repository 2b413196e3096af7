import math
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from aita_obs.inference._overfitting import (
    deflated_sharpe,
    luck_sharpe,
    overfitting,
    spa_p_value,
)


def naive_overfitting(returns, n_groups):
    def sharpes(rows):
        return [c.mean() / c.std(ddof=1) if c.any() else 0 for c in returns[rows].T]

    groups = np.array_split(np.arange(len(returns)), n_groups)
    logits, kept = [], []
    for chosen in combinations(groups, n_groups // 2):
        seen = np.concatenate(chosen)
        unseen = sharpes(np.setdiff1d(np.arange(len(returns)), seen))
        best = np.argmax(sharpes(seen))
        place = stats.rankdata(unseen)[best] / (len(unseen) + 1)
        logits.append(math.log(place / (1 - place)))
        kept.append(unseen[best])
    return np.mean(np.array(logits) <= 0), np.mean(np.array(kept) < 0)


def naive_spa(returns, block, draws=2000):
    """The consistent p-value of Hansen (2005), on a stationary bootstrap."""
    n, rng = len(returns), np.random.default_rng(0)
    dates = rng.integers(0, n, (draws, n))
    for t in range(1, n):
        goes_on = rng.random(draws) > 1 / block
        dates[goes_on, t] = (dates[goes_on, t - 1] + 1) % n
    mean, means = returns.mean(axis=0), returns[dates].mean(axis=1)
    error = means.std(axis=0)
    hopeless = mean / error < -math.sqrt(2 * math.log(math.log(n)))
    best = ((means - np.where(hopeless, 0, mean)) / error).max(axis=1)
    return np.mean(best > (mean / error).max())


def test_deflated_sharpe_matches_the_worked_example_of_its_paper():
    # Bailey and López de Prado (2014): 100 trials whose annual ratios have variance
    # 1/2; the best has 2.5 over 1,250 days, 250 to a year, skew -3 and kurtosis 10.
    luck = luck_sharpe(0.5 / 250, 100)
    assert round(luck, 4) == 0.1132
    assert round(deflated_sharpe(2.5 / math.sqrt(250), luck, 1250, -3, 10), 4) == 0.9004


def test_luck_sharpe_is_near_the_mean_of_simulated_maxima():
    maxima = np.random.default_rng(0).normal(0, 2, (2000, 200)).max(axis=1)
    assert luck_sharpe(4, 200) == pytest.approx(maxima.mean(), rel=0.02)
    assert luck_sharpe(4, 1) == 0


@pytest.mark.parametrize(
    ("dates", "groups", "columns"), [(8, 4, 2), (19, 8, 7), (22, 10, 6)]
)
def test_overfitting_matches_naive(dates, groups, columns):
    returns = np.random.default_rng(dates).normal(0, 0.01, (dates, columns))
    with_ties = np.column_stack([returns, returns[:, :2], np.zeros(dates)])
    for matrix in (returns, with_ties):
        assert overfitting(matrix) == pytest.approx(naive_overfitting(matrix, groups))


def test_a_setting_that_is_truly_best_is_not_overfit():
    returns = np.random.default_rng(0).normal(size=(200, 30))
    returns[:, 4] += 1
    assert overfitting(returns) == (0, 0)


@pytest.mark.parametrize("gain", [0, 0.12, 0.5])
def test_spa_agrees_with_a_naive_bootstrap(gain):
    returns = np.random.default_rng(1).normal(size=(400, 5))
    returns += np.array([gain, 0, 0, -0.5, -0.5])
    assert spa_p_value(returns, 0) == pytest.approx(naive_spa(returns, 7), abs=0.05)


def test_spa_finds_nothing_among_losers():
    assert spa_p_value(np.random.default_rng(1).normal(-1, 1, (19, 6)), 0) == 1


def test_spa_leaves_out_settings_that_never_trade():
    returns = np.random.default_rng(1).normal(size=(30, 3))
    idle = np.zeros((30, 2))
    assert spa_p_value(np.hstack([returns, idle]), 0) == spa_p_value(returns, 0)
    assert math.isnan(spa_p_value(idle, 0))
