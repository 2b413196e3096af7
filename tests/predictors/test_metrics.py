import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score

from aita_obs.predictors import auc, auc_interval, best_threshold, precision_recall
from aita_obs.predictors._calibration import Calibration


def sample(seed, count=3000):
    random = np.random.default_rng(seed)
    scores = random.normal(size=count)
    return random.random(count) < expit(1.5 * scores - 3), scores


def test_auc_equals_scikit_learns_with_ties():
    outcomes, scores = sample(0)
    assert auc(outcomes, scores.round()) == pytest.approx(
        roc_auc_score(outcomes, scores.round())
    )
    assert np.isnan(auc(outcomes & False, scores))


def test_the_interval_covers_the_true_auc_and_widens_with_bursts():
    truth = auc(*sample(0, 500_000))
    intervals = np.array([auc_interval(*sample(seed), seed) for seed in range(100)])
    assert 85 <= ((intervals[:, 0] < truth) & (truth < intervals[:, 1])).sum() < 100
    bursts = [np.repeat(values, 10) for values in sample(1, 300)]
    assert np.ptp(auc_interval(*bursts, 0)) > 2 * np.ptp(intervals, axis=1).mean()


def test_no_threshold_has_a_better_f1():
    outcomes, scores = sample(2, 300)
    scores = expit(scores).round(1)
    best = max(f1_score(outcomes, scores >= level) for level in np.unique(scores))
    flagged = scores > best_threshold(outcomes, scores)
    assert precision_recall(outcomes, flagged)["f1"] == pytest.approx(best)


def test_calibration_recovers_the_true_chances_and_keeps_the_order():
    outcomes, scores = sample(3, 50_000)
    grid = np.linspace(-1, 2.5, 50)
    chances = Calibration.of(3 * scores + 2, outcomes, 0.0).apply(3 * grid + 2)
    np.testing.assert_allclose(chances, expit(1.5 * grid - 3), rtol=0.15)
    levelled = Calibration.of(scores, outcomes, 0.0).levelled(scores, 0.3)
    assert levelled.apply(scores).mean() == pytest.approx(0.3, abs=1e-4)
    wild = np.append(scores, [-1e300, 1e300])
    assert levelled.levelled(wild, 0.1).apply(wild).mean() == pytest.approx(0.1, 1e-3)
    backwards = Calibration.of(-scores, outcomes, 0.0).apply(grid)
    assert (np.diff(backwards) > 0).all()
