import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import aita_obs as ao
from aita_obs.core import TooLittleData
from aita_obs.detectors import DETECTORS
from aita_obs.detectors._clusters import nearest_centres
from aita_obs.detectors._layout import LANES, as_blocks
from aita_obs.detectors._lloyd import Lloyd
from aita_obs.detectors._select import argmin, select
from aita_obs.detectors._tree import Tree
from tests.detectors import naive

sizes = given(st.integers(0, 99), st.integers(31, 200), st.integers(1, 7))


@sizes
def test_the_tree_finds_the_nearest_rows_and_the_earliest_of_a_tie(seed, count, width):
    rng = np.random.default_rng(seed)
    training, new = rng.integers(-3, 4, (2, count, width)).astype(float)
    tree, k = Tree(training), int(rng.integers(1, 31))
    found = tree.nearest(training, k, own=np.arange(count))
    assert_array_equal(found.indices, naive.neighbours(training, training, k, own=True))
    copy = tree.nearest(training.copy(), k, own=np.arange(count))
    assert_array_equal(copy.indices, found.indices)
    found = tree.nearest(new, k)
    assert_array_equal(found.indices, naive.neighbours(new, training, k))
    assert_allclose(found.squared, np.sort(naive.distances(new, training))[:, :k] ** 2)


def hard_for_single_precision():
    rng = np.random.default_rng(0)
    rows, odd = rng.normal(size=(700, 4)), np.arange(700)[:, None] % 2
    return {
        "gaps below its rounding": np.sign(rows) + 1e-9 * rows,
        "two far clusters": rows + 1e6 * odd,
        "every magnitude": rows * 10.0 ** rng.integers(-60, 60, (700, 1)),
        "tiny": rows * 1e-120,
        "half are copies": rows * odd,
        "heavy tails": rng.standard_t(1, (700, 4)) @ rng.normal(size=(4, 4)),
    }


@pytest.mark.parametrize("kind", hard_for_single_precision())
@pytest.mark.parametrize("k", [1, 20, 70])
def test_sifting_in_single_precision_loses_no_neighbour(kind, k):
    training, new = np.split(hard_for_single_precision()[kind], [500])
    found = Tree(training).nearest(new, k)
    expected = np.sort(naive.distances(new, training))[:, :k]
    assert_allclose(np.sqrt(found.squared), expected, rtol=1e-14)


@pytest.mark.parametrize("kind", hard_for_single_precision())
@pytest.mark.parametrize("k", [1, 7, 40])
def test_sifting_in_single_precision_puts_no_row_in_a_wrong_cluster(kind, k):
    rows = hard_for_single_precision()[kind]
    mean = rows.mean(axis=0)
    lloyd = Lloyd(rows, as_blocks(rows), mean, ((rows - mean) ** 2).sum(axis=1))
    lloyd.restart(k)
    for centres in (rows[:k], rows[k : 2 * k], 0.999 * rows[k : 2 * k]):
        means, sizes = lloyd.step(centres)
        labels = nearest_centres(rows, centres).labels
        assert_array_equal(sizes, np.bincount(labels, minlength=k))
        expected = [rows[labels == c].mean(axis=0) for c in np.unique(labels)]
        assert_allclose(means[sizes > 0], expected, atol=1e-12 * abs(rows).max())


def test_among_hundreds_of_copies_the_earliest_are_the_neighbours():
    rows = hard_for_single_precision()["half are copies"]
    found = Tree(rows).nearest(rows, 20, own=np.arange(len(rows)))
    assert_array_equal(found.indices, naive.neighbours(rows, rows, 20, own=True))


@given(st.lists(st.sampled_from([np.nan, np.inf, -1.0, 0.0, 2.0]), max_size=3 * LANES))
def test_argmin_finds_the_first_of_the_least_finite_values(values):
    padded = np.append(values, np.full(3 * LANES - len(values), np.nan))
    assert argmin(padded) == (np.nanargmin(padded) if np.isfinite(padded).any() else -1)


@sizes
def test_optics_walks_the_cluster_order_as_its_twin_does(seed, count, width):
    rng = np.random.default_rng(seed)
    # Clusters of several densities, on a grid, so that many reaches tie.
    cluster = rng.integers(0, 4, (count, 1))
    rows = np.round(rng.normal(size=(count, width)) * 3**cluster) + 40 * cluster
    samples = 2 + seed % 20
    scores = ao.detector("OPTICS", min_samples=samples).fit(rows).training_scores
    assert_allclose(scores[1:], naive.reachability_plot(rows, samples)[1:])


@given(st.lists(st.integers(-4, 4), min_size=1), st.integers(0, 99))
def test_select_puts_the_least_keys_first(values, nth):
    keys, order, nth = (
        np.array(values, float),
        np.arange(len(values)),
        nth % len(values),
    )
    select(keys, order, 0, len(values), nth)
    assert sorted(keys[:nth]) == sorted(values)[:nth]
    assert_array_equal(np.array(values)[order], keys)


@sizes
def test_optics_and_dbscan_score_new_rows_as_their_twins_do(seed, count, width):
    training, new = np.random.default_rng(seed).standard_t(2, (2, count, width))
    samples = 2 + seed % 29
    optics = ao.detector("OPTICS", min_samples=samples).fit(training)
    assert_allclose(optics.score(new), naive.optics(new, training, samples))
    dbscan = ao.detector("DBSCAN", min_samples=samples, core_share=0.51).fit(training)
    eps = dbscan.eps_ * (1 + 1e-12)
    assert_allclose(dbscan.score(new), naive.dbscan(new, training, eps, samples))


@given(st.integers(0, 99), st.integers(31, 90), st.integers(1, 7))
def test_sod_equals_its_twin(seed, count, width):
    training, new = np.random.default_rng(seed).standard_t(2, (2, count, width))
    k = 2 + seed % 25
    size = 1 + seed * 7 % k
    fitted = ao.detector("SOD", n_neighbors=k, ref_set=size, alpha=0.9).fit(training)
    expected = naive.sod(training, training, k, size, 0.9, own=True)
    assert_allclose(fitted.training_scores, expected)
    assert_allclose(fitted.score(new), naive.sod(new, training, k, size, 0.9))


@pytest.mark.parametrize("noise", [0, 1e-14])
def test_lof_is_not_misled_by_copies(noise):
    copies = 0.5 + noise * np.arange(30)
    fitted = ao.detector("LOF").fit(np.concatenate([np.linspace(0, 1, 101), copies]))
    beside_the_copies, far = fitted.score([0.515, 5])
    assert beside_the_copies < 2
    assert far == pytest.approx(34, abs=1)


def test_dbscan_takes_a_large_dense_table_in_its_stride():
    # Listing each row's neighbours within eps would take hundreds of gigabytes.
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(180_000, 2)) @ rng.normal(size=(2, 9))
    rows[7] += 100
    scores = ao.detector("DBSCAN", eps=20).fit(rows).training_scores
    assert np.flatnonzero(scores > 1).tolist() == [7]


def test_dbscan_without_a_core_row_says_what_eps_would_give_one():
    with pytest.raises(TooLittleData, match="Raise eps to at least 2,"):
        ao.detector("DBSCAN", eps=1, min_samples=3).fit(np.arange(0, 20, 2))


def test_kernels_equal_their_plain_python_bodies(tmp_path):
    rows = np.random.default_rng(0).normal(size=(70, 3))
    np.save(tmp_path / "rows.npy", rows)
    code = (
        "import numpy as np, aita_obs as ao; from aita_obs.detectors import DETECTORS;"
        "rows = np.load('rows.npy');"
        "np.save('out', [ao.detector(n).fit(rows).training_scores for n in DETECTORS])"
    )
    plain = {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    subprocess.run(command, cwd=tmp_path, env=os.environ | plain, check=True)
    for name, expected in zip(DETECTORS, np.load(tmp_path / "out.npy"), strict=True):
        tolerance = 2e-3 if name == "OC-SVM" else 1e-9
        scores = ao.detector(name).fit(rows).training_scores
        assert_allclose(scores, expected, atol=tolerance, err_msg=name)
