"""Each detector beside scikit-learn or PyOD, at the same parameters."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyod.models.cblof import CBLOF
from pyod.models.hbos import HBOS
from pyod.models.knn import KNN
from pyod.models.sod import SOD
from scipy.stats import chi2
from sklearn.cluster import DBSCAN, OPTICS, KMeans
from sklearn.covariance import EllipticEnvelope, EmpiricalCovariance, MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM
from threadpoolctl import threadpool_limits

import aita_obs as ao
from aita_obs.features import OrderBookFeatures
from tests.markets import as_bars


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    # On small inputs the libraries' threads only wait for each other.
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module", params=["real", "made up"])
def rows(request):
    """Training rows, and later ones."""
    if request.param == "real":
        bars = as_bars(request.getfixturevalue("shared") / "data" / "okx_btc.parquet")
        table = OrderBookFeatures.of(bars).rows(bars, 124_000, 126_000)
        table = table[:, table.std(axis=0) > 0]
        table = (table - table.mean(axis=0)) / table.std(axis=0)
    else:
        rng = np.random.default_rng(0)
        table = rng.standard_t(4, (2000, 5)) @ rng.normal(size=(5, 5)) + 3
    return table[:1600], table[1600:]


def top_overlap(a, b):
    count = len(a) // 20
    return len(set(np.argsort(-a)[:count]) & set(np.argsort(-b)[:count])) / count


def assert_as_close_as_two_runs(ours, theirs, slack):
    among_theirs = np.mean([top_overlap(a, b) for a, b in combinations(theirs, 2)])
    with_ours = np.mean([top_overlap(a, b) for a in ours for b in theirs])
    assert with_ours >= among_theirs - slack


def test_ec(rows):
    fitted, oracle = ao.detector("EC").fit(rows[0]), EmpiricalCovariance().fit(rows[0])
    assert_allclose(fitted.score(rows[1]), oracle.mahalanobis(rows[1]))
    level = np.percentile(oracle.mahalanobis(rows[0]), 97.5)
    assert fitted.native_level == pytest.approx(level)


@pytest.mark.parametrize(
    ("name", "peer", "support"),
    [("EE", EllipticEnvelope, None), ("MCD", MinCovDet, 0.95)],
)
def test_robust_covariances(rows, name, peer, support):
    training, everything = rows[0], np.concatenate(rows)
    theirs = [
        peer(support_fraction=support, random_state=seed).fit(training)
        for seed in (0, 1)
    ]
    theirs = [oracle.mahalanobis(everything) for oracle in theirs]
    fitted = [ao.detector(name, seed=seed).fit(training) for seed in (0, 1)]
    ours = [model.score(everything) for model in fitted]
    assert_as_close_as_two_runs(ours, theirs, 0.02)
    assert_allclose(ours[0], theirs[0], rtol=0.1)
    assert fitted[0].native_level == pytest.approx(chi2.ppf(0.95, training.shape[1]))


@pytest.mark.parametrize("params", [{}, {"n_bins": 37, "alpha": 0.01, "tol": 0.1}])
def test_hbos(rows, params):
    # Whole numbers fall on the bins' edges, and a constant has no range to divide.
    training, new = (
        np.c_[r, r[:, 0].round().clip(-5, 5), 0 * r[:, 0] + 0.1] for r in rows
    )
    fitted, oracle = ao.detector("HBOS", **params), HBOS(**params).fit(training)
    assert_allclose(fitted.fit(training).training_scores, oracle.decision_scores_)
    assert_allclose(fitted.score(3 * new), oracle.decision_function(3 * new))


@pytest.mark.parametrize(
    "params",
    [{}, {"nu": 0.5, "gamma": "auto"}, {"nu": 0.01, "gamma": 2.0}, {"gamma": 0.01}],
)
def test_oc_svm(rows, params):
    fitted = ao.detector("OC-SVM", **params).fit(rows[0])
    oracle = OneClassSVM(**{"nu": 0.05, "tol": 1e-6} | params).fit(rows[0])
    assert_allclose(
        fitted.training_scores, -oracle.decision_function(rows[0]), atol=3e-3
    )
    assert_allclose(
        fitted.score(rows[1]), -oracle.decision_function(rows[1]), atol=3e-3
    )


@pytest.mark.parametrize(
    "params", [{}, {"eps": 1.0, "min_samples": 4}, {"min_samples": 50}]
)
def test_dbscan(rows, params):
    fitted = ao.detector("DBSCAN", **params).fit(rows[0])
    oracle = DBSCAN(fitted.eps_, min_samples=fitted.params["min_samples"]).fit(rows[0])
    assert 0 < (oracle.labels_ == -1).mean() < 1
    assert_array_equal(
        fitted.training_scores > fitted.native_level, oracle.labels_ == -1
    )


def test_isolation_forest(rows):
    training, everything = rows[0], np.concatenate(rows)
    forests = [IsolationForest(random_state=seed).fit(training) for seed in range(5)]
    theirs = [-forest.score_samples(everything) for forest in forests]
    ours = [
        ao.detector("IsoF", seed=s).fit(training).score(everything) for s in range(5)
    ]
    assert_as_close_as_two_runs(ours, theirs, 0.03)
    assert np.abs(np.mean(ours, axis=0) - np.mean(theirs, axis=0)).mean() < 0.006


@pytest.mark.parametrize("k", [3, 20])
def test_lof(rows, k):
    fitted = ao.detector("LOF", n_neighbors=k).fit(rows[0])
    oracle = LocalOutlierFactor(k, novelty=True).fit(rows[0])
    assert_allclose(fitted.training_scores, -oracle.negative_outlier_factor_)
    assert_allclose(fitted.score(rows[1]), -oracle.score_samples(rows[1]))


@pytest.mark.parametrize(
    "params", [{}, {"n_clusters": 12, "alpha": 0.7, "beta": 2, "use_weights": True}]
)
def test_cblof(rows, params):
    fitted = ao.detector("CBLOF", seed=1, **params).fit(rows[0])
    oracle = CBLOF(random_state=1, **params).fit(rows[0])
    assert_allclose(fitted.training_scores, oracle.decision_scores_, atol=1e-9)
    assert_allclose(fitted.score(rows[1]), oracle.decision_function(rows[1]))


@pytest.mark.parametrize(
    "params", [{}, {"n_clusters": 3, "n_init": 4}, {"max_iter": 2}]
)
def test_k_means(rows, params):
    fitted = ao.detector("K-Means", seed=2, **params).fit(rows[0])
    oracle = KMeans(random_state=2, **params).fit(rows[0])
    for ours, part in [(fitted.training_scores, 0), (fitted.score(rows[1]), 1)]:
        assert_allclose(ours, oracle.transform(rows[part]).min(axis=1), atol=1e-6)


@pytest.mark.parametrize("min_samples", [5, 20])
def test_optics(rows, min_samples):
    training = np.concatenate([rows[0][:470], rows[0][:30]])
    fitted = ao.detector("OPTICS", min_samples=min_samples).fit(training)
    oracle = OPTICS(min_samples=min_samples).fit(training)
    assert_allclose(fitted.training_scores[1:], oracle.reachability_[1:])


def test_sod(rows):
    # PyOD breaks ties between reference rows by their order, so it has no one answer.
    training = rows[0][:800]
    orders = [np.random.default_rng(seed).permutation(800) for seed in range(3)]
    theirs = [SOD().fit(training[o]).decision_scores_[np.argsort(o)] for o in orders]
    ours = ao.detector("SOD").fit(training).training_scores
    assert_as_close_as_two_runs([ours], theirs, 0.06)

    near = KNN(n_neighbors=20).fit(training).neigh_.kneighbors_graph()
    shared = (near @ near.T).toarray() - 99 * np.eye(800)
    eleventh, tenth = np.sort(shared, axis=1)[:, -11:-9].T
    untied = tenth > eleventh
    assert untied.sum() > 100
    assert_allclose(ours[untied], theirs[0][untied])


@pytest.mark.parametrize("method", ["largest", "mean", "median"])
def test_knn(rows, method):
    training = np.concatenate([rows[0], rows[0][:1].repeat(30, axis=0)])
    fitted = ao.detector("KNN", method=method).fit(training)
    oracle = KNN(n_neighbors=20, method=method).fit(training)
    assert_allclose(fitted.training_scores, oracle.decision_scores_)
    assert_allclose(fitted.score(rows[1]), oracle.decision_function(rows[1]))
