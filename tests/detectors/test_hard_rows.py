"""Rows on which the libraries fail, or quietly go wrong."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

import aita_obs as ao
from aita_obs.detectors._fast_mcd import tightest_rows

robust = pytest.mark.parametrize("name", ["EE", "MCD"])


def normal(n_rows, n_features=3):
    return np.random.default_rng(0).normal(size=(n_rows, n_features))


def test_the_tightest_rows_are_nearly_always_those_that_trying_every_subset_finds():
    subsets, found = np.array(list(combinations(range(14), 9))), 0
    for seed in range(12):
        rows = np.random.default_rng(seed).standard_t(2, (14, 2))
        centred = rows[subsets] - rows[subsets].mean(axis=1, keepdims=True)
        best = subsets[np.linalg.det(centred.transpose(0, 2, 1) @ centred).argmin()]
        found += np.array_equal(tightest_rows(rows, 9, seed=0, n_starts=100), best)
    assert found >= 11  # FastMCD is a local search; scikit-learn 1.9 also finds 11.


@pytest.mark.parametrize(("name", "count"), [("EE", 500), ("MCD", 80)])
@pytest.mark.parametrize("size", [10, 1e12])
def test_outliers_do_not_hide_each_other_from_a_robust_fit(name, count, size):
    rows = normal(2000)
    rows[:count] += size
    scores = ao.detector(name).fit(rows).training_scores
    assert scores[:count].min() > 3 * scores[count:].max()
    assert scores[count:].mean() == pytest.approx(3, rel=0.1)


@robust
def test_units_and_constant_features_change_no_robust_score(name):
    rows = normal(900)
    changed = np.column_stack([rows * [1e8, 1e-5, 1], np.full(900, 0.1)])
    plain, other = (ao.detector(name).fit(table) for table in (rows, changed))
    assert_allclose(other.training_scores, plain.training_scores)
    assert other.native_level == plain.native_level


@robust
def test_a_mostly_constant_feature_neither_explodes_nor_vanishes(name):
    rows = normal(1000)
    rows[30:, 2] = 0
    fitted = ao.detector(name).fit(rows)
    assert fitted.training_scores.max() < 10_000  # scikit-learn gives up to 1e17.
    off_the_plane, on_it = fitted.score([[0, 0, 5], [1, 1, 0]])
    assert off_the_plane > fitted.native_level > on_it


@robust
def test_mostly_identical_rows_leave_the_others_ranked(name):
    rows = normal(1000)
    rows[:960] = 0
    far, near, same = (
        ao.detector(name).fit(rows).score([[9, 0, 0], [1, 0, 0], [0, 0, 0]])
    )
    assert far > near > same


def test_hbos_scores_values_beyond_its_bins_highest():
    fitted = ao.detector("HBOS").fit(normal(1000, 1))
    assert fitted.score([50, -50]).tolist() == [fitted.training_scores.max()] * 2


def test_cblof_with_even_clusters_takes_all_as_large():
    rows = normal(400)
    cblof, k_means = (
        ao.detector(n, n_clusters=3).fit(rows) for n in ("CBLOF", "K-Means")
    )
    assert_allclose(cblof.training_scores, k_means.training_scores)


def test_isolation_forest_takes_a_count_or_a_share_of_the_rows():
    rows = normal(400)
    count, share, usual = (
        ao.detector("IsoF", max_samples=size).fit(rows).training_scores.tolist()
        for size in (100, 0.25, "auto")
    )
    assert count == share != usual


@pytest.mark.parametrize("seed", [0, 7, 8])
def test_the_unit_does_not_decide_the_order_of_rows_on_the_svms_boundary(seed):
    rows = np.random.default_rng(seed).normal(size=(400, 4))
    fits = (ao.detector("OC-SVM").fit(rows * unit) for unit in (1, 100))
    ranks = (np.unique(fit.training_scores, return_inverse=True)[1] for fit in fits)
    np.testing.assert_array_equal(*ranks)


@pytest.mark.parametrize("name", ["EC", "EE", "MCD"])
def test_a_wild_value_in_a_feature_of_tiny_spread_has_a_finite_score(name):
    fitted = ao.detector(name).fit(np.random.default_rng(0).normal(0, 1e-20, (200, 2)))
    assert fitted.training_scores.max() < fitted.score([[1e140, 0]])[0] < np.inf
