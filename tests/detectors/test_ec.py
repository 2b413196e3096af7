import numpy as np
from sklearn.covariance import EmpiricalCovariance

import aita_obs as ao


def test_ec_equals_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.standard_t(3, (600, 5)) @ rng.normal(size=(5, 5))
    fitted, oracle = (
        ao.detector("ec").fit(rows[:500]),
        EmpiricalCovariance().fit(rows[:500]),
    )
    np.testing.assert_allclose(fitted.training_scores, oracle.mahalanobis(rows[:500]))
    np.testing.assert_allclose(fitted.score(rows[500:]), oracle.mahalanobis(rows[500:]))


def test_ec_sees_an_outlier_in_a_feature_of_tiny_units():
    rows = np.random.default_rng(0).normal(size=(500, 2)) * [1e5, 1e-5]
    assert ao.detector("EC").fit(rows).score([[0, 40e-5]])[0] > 1000


def test_a_constant_feature_changes_no_score():
    rows = np.random.default_rng(0).normal(size=(500, 3))
    rows[:, 1] = 0.1
    fitted = ao.detector("EC").fit(rows)
    without = ao.detector("EC").fit(rows[:, [0, 2]])
    np.testing.assert_allclose(fitted.training_scores, without.training_scores)
    outlying, central = fitted.score([[20, 0.1, 0], [0, 0.1, 0]])
    assert outlying > central
