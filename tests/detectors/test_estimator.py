import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyod.models.copod import COPOD
from pyod.models.ecod import ECOD
from pyod.models.gmm import GMM
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.sod import SOD
from sklearn.cluster import DBSCAN, KMeans
from sklearn.covariance import EllipticEnvelope, LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.svm import OneClassSVM

import aita_obs as ao
from aita_obs.detectors import as_detector
from tests.markets import random_walk

ROWS, NEW = np.split(np.random.default_rng(0).normal(size=(260, 3)), [200])


class Lengths:
    """Scores a row by its length, and lets subclasses spoil that with the batch."""

    def fit(self, rows):
        return self

    def score_samples(self, rows):
        return -self.spoil(np.linalg.norm(rows, axis=1))


class Smoothed(Lengths):
    def spoil(self, lengths):
        return lengths + np.append(lengths[1:], 0)


class OnlyInLargeBatches(Lengths):
    def spoil(self, lengths):
        return lengths + (lengths.mean() if len(lengths) > 100 else 0)


class Centred(Lengths):
    def spoil(self, lengths):
        return lengths - lengths.mean()


class Remembering(Lengths):
    seen = 0

    def spoil(self, lengths):
        self.seen += lengths.sum()
        return lengths + self.seen


@pytest.mark.parametrize(
    "estimator",
    [
        KNN(),
        GMM(),
        IForest(n_estimators=10),
        IsolationForest(n_estimators=10),
        LocalOutlierFactor(),
        OneClassSVM(),
        EllipticEnvelope(),
        LedoitWolf(),
        KMeans(2),
        GaussianMixture(),
        make_pipeline(RobustScaler(), LocalOutlierFactor()),
        make_pipeline(RobustScaler(), KNN()),
        make_pipeline(RobustScaler(), LedoitWolf()),
    ],
    ids=repr,
)
def test_higher_is_more_anomalous_and_the_estimator_is_left_alone(estimator):
    before = pickle.dumps(estimator)
    fitted = as_detector(estimator).fit(np.concatenate([[[9, 9, -9]], ROWS]))
    far, central = pickle.loads(pickle.dumps(fitted)).score([[-9, 9, 9], [0, 0, 0]])
    assert far > central
    assert fitted.training_scores[0] > np.median(fitted.training_scores)
    assert not fitted.notes
    assert pickle.dumps(estimator) == before


@pytest.mark.parametrize(
    ("estimator", "name"), [(KNN(n_neighbors=20), "KNN"), (LocalOutlierFactor(), "LOF")]
)
def test_no_training_row_is_its_own_neighbour(estimator, name):
    market = random_walk(700)
    theirs, ours = ao.backtest(market, estimator), ao.backtest(market, name)
    assert_allclose(theirs.scores, ours.scores)
    assert_allclose(theirs.threshold, ours.threshold)


@pytest.mark.parametrize("kind", [ECOD, COPOD, Smoothed, OnlyInLargeBatches])
def test_one_that_minds_the_batch_is_given_each_row_alone(kind):
    fitted, batch = as_detector(kind()).fit(ROWS), np.concatenate([NEW, 9 * NEW])
    scores = fitted.score(batch)
    assert "each new row was scored alone" in fitted.notes[0]
    alone = as_detector(kind()).fit(ROWS)
    assert scores[:9].tolist() == [alone.score(row[None])[0] for row in NEW[:9]]


def test_ecod_sees_no_later_bar():
    market = random_walk(400)
    market.loc[market.index[380:], "volume"] *= 50
    early, whole = (
        ao.backtest(market[:n], "pyod.models.ecod.ECOD") for n in (350, 400)
    )
    assert early.scores.notna().sum() == 50
    assert whole.scores[:350].equals(early.scores)
    assert any("scored alone" in note for note in whole.notes)


@pytest.mark.parametrize("kind", [SOD, Centred, Remembering])
def test_one_that_cannot_score_a_row_alone_runs_only_where_the_future_is_declared(kind):
    market = random_walk(400)
    with pytest.raises(ao.InputError, match="cannot score a new row by itself"):
        ao.backtest(market, kind())
    assert ao.backtest(market, kind(), protocol="paper").summary["uses_future"]


def test_an_earlier_fit_is_forgotten_or_refused():
    fitted = IsolationForest(n_estimators=10, warm_start=True).fit(9 * NEW)
    fresh = IsolationForest(n_estimators=10)
    assert_allclose(
        *(as_detector(e).fit(ROWS).training_scores for e in (fitted, fresh))
    )
    with pytest.raises(ao.InputError, match="may have seen the future"):
        as_detector(FrozenEstimator(fitted))


@pytest.mark.parametrize(
    "estimator", [KNN(), OneClassSVM(), LocalOutlierFactor()], ids=repr
)
def test_the_native_rule_is_the_estimators_own_prediction(estimator):
    fitted = as_detector(estimator).fit(ROWS)
    if "novelty" in estimator.get_params():
        estimator = LocalOutlierFactor(novelty=True)
    outlier = 1 if isinstance(estimator, KNN) else -1
    expected = estimator.fit(ROWS).predict(2 * NEW) == outlier
    assert 0 < expected.sum() < len(NEW)
    assert (fitted.score(2 * NEW) > fitted.native_level).tolist() == expected.tolist()


def test_an_import_path_takes_parameters_and_a_seed():
    model = ao.detector("sklearn.ensemble:IsolationForest", n_estimators=7, seed=4)
    oracle = IsolationForest(n_estimators=7, random_state=4).fit(ROWS)
    assert (model.name, model.params["n_estimators"]) == ("IsolationForest", 7)
    assert_allclose(model.fit(ROWS).score(NEW), -oracle.score_samples(NEW))


@pytest.mark.parametrize(
    ("path", "params", "message"),
    [
        ("pyod.models.ecod.Ecod", {}, "Cannot import"),
        (".ECOD", {}, "Cannot import"),
        ("math.sqrt", {}, "not an outlier estimator"),
        ("sklearn.cluster.OPTICS", {}, "built-in"),
        ("pyod.models.knn.KNN", {"n_neighbours": 3}, "Did you mean n_neighbors"),
        ("pyod.models.knn.KNN", {"contamination": 3}, "cannot be made with"),
        ("sklearn.svm.OneClassSVM", {"nu": 3}, "Check its parameters"),
    ],
)
def test_a_bad_path_or_parameter_is_named(path, params, message):
    with pytest.raises(ao.InputError, match=message):
        ao.detector(path, **params).fit(ROWS)


@pytest.mark.parametrize(
    "thing", [LogisticRegression(), DBSCAN(), RobustScaler(), KNN, len]
)
def test_other_things_are_no_detectors(thing):
    assert as_detector(thing) is None
