from itertools import product

import numpy as np
import pytest
from scipy import stats

from aita_obs.inference._blocks import (
    block_starts,
    block_sums,
    flip_p_value,
    mean_interval,
    standard_error,
)


@pytest.mark.parametrize("shift", [-1, 0, 0.5, 1, 5])
def test_flip_p_value_matches_trying_every_sign(shift):
    sums = np.random.default_rng(3).standard_t(3, 12) + shift
    totals = np.array(list(product([-1, 1], repeat=12))) @ sums
    exact = np.mean(totals >= sums.sum() - 1e-9)
    assert flip_p_value(sums, seed=0) == pytest.approx(exact, rel=0.06)


def test_flip_p_value_stays_accurate_far_out_in_the_tail():
    sums = np.repeat([1.0, -1.0], [150, 50])
    exact = stats.binom.sf(149, 200, 0.5)
    assert exact < 1e-12
    assert flip_p_value(sums, seed=0) == pytest.approx(exact, rel=0.06, abs=0)


def test_blocks_that_earn_nothing_are_no_evidence():
    assert flip_p_value(np.zeros(50), seed=0) == 1


def test_a_block_starts_at_the_first_event_of_each_slot():
    bars = np.array([3, 9, 41, 42, 99])
    starts = block_starts(bars, n_bars=100)
    assert starts.tolist() == [3, 41, 99]
    assert block_sums(starts, bars).tolist() == [2, 2, 1]
    assert block_sums(starts, np.array([0, 98]), np.array([5, 7])).tolist() == [5, 7, 0]


def test_copies_of_an_event_inside_its_block_add_no_confidence():
    values, ones = np.random.default_rng(0).normal(size=200), np.ones(200)
    assert standard_error(9 * values, 9 * ones) == pytest.approx(stats.sem(values))
    plain = stats.bootstrap([values], np.mean, method="percentile", rng=1)
    ours = mean_interval(9 * values, 9 * ones, seed=0)
    assert ours == pytest.approx(list(plain.confidence_interval), abs=0.015)
