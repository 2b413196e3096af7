import numpy as np
import pytest
from scipy import stats

from aita_obs.inference import Allowance, MaxT


def allowance_for(sums, at_once=50):
    search = MaxT(sums.shape[1], seed=0)
    for first in range(0, len(sums), at_once):
        search.add(sums[first : first + at_once])
    return search.allowance(len(sums))


def test_independent_rows_cost_what_sidak_says():
    allowance = allowance_for(np.random.default_rng(0).normal(size=(20, 250)))
    alone = stats.norm.sf(2.5)
    assert allowance.p_value(2.5, alone) == pytest.approx(
        1 - (1 - alone) ** 20, rel=0.15
    )


def test_copies_and_multiples_of_a_row_cost_nothing():
    row = np.random.default_rng(0).normal(size=100)
    allowance = allowance_for(np.outer(np.arange(1, 200), row))
    assert (allowance.tried, allowance.p_value(2, 0.0228)) == (199, 0.0228)


def test_rows_that_are_alike_cost_far_less_than_their_number():
    rng = np.random.default_rng(0)
    allowance = allowance_for(rng.normal(size=200) + 0.2 * rng.normal(size=(500, 200)))
    assert 0.0062 < allowance.p_value(2.5, 0.0062) < 0.04


def test_batches_change_nothing():
    sums = np.random.default_rng(0).normal(size=(700, 30))
    whole, parts = allowance_for(sums, 700), allowance_for(sums, 9)
    assert parts.maxima == pytest.approx(whole.maxima, abs=1e-5)


def test_beyond_the_draws_bonferroni_takes_over():
    allowance = allowance_for(np.random.default_rng(0).normal(size=(20, 250)))
    assert allowance.plus(5).p_value(7, 1e-12) == pytest.approx(25e-12, abs=1e-20)
    assert Allowance(elsewhere=9).p_value(2, 0.02) == pytest.approx(0.2)
