import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from aita_obs.predictors._algebra import products, weighted_sums
from aita_obs.predictors._classifiers import Classifier

OUTCOMES = np.random.default_rng(0).random(60_000) < 0.01


@pytest.mark.parametrize("name", ["LR", "RF"])
def test_a_sample_keeps_every_anomaly_and_spreads_the_rest_evenly(name):
    kept = Classifier.of(name).for_many_fits().sample(OUTCOMES, seed=0)
    assert OUTCOMES[kept].sum() == OUTCOMES.sum()
    assert len(kept) == 11 * OUTCOMES.sum()
    assert np.diff(kept).max() < 25
    # A fixed stride could fall in step with the clock.
    assert np.bincount(kept % 10).min() > 0.08 * len(kept)


def test_one_fit_of_lr_and_a_users_classifier_get_every_row():
    for classifier in Classifier.of("LR"), Classifier.of(GaussianNB()).for_many_fits():
        assert len(classifier.sample(OUTCOMES, seed=0)) == len(OUTCOMES)


def test_the_kernels_equal_matrix_products():
    random = np.random.default_rng(0)
    columns = random.normal(size=(7, 1300)).astype(np.float32)
    weights, left = random.normal(size=(3, 7)), random.normal(size=(3, 1300))
    np.testing.assert_allclose(weighted_sums(weights, columns), weights @ columns)
    np.testing.assert_allclose(products(left, columns), left @ columns.T)
