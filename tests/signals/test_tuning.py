import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import aita_obs as ao
from aita_obs.detectors import DETECTORS
from aita_obs.signals._tuning import _auc, folds, tuned
from tests.markets import random_walk


def test_each_fold_is_held_out_after_the_rows_that_it_trains_on():
    time = np.arange(1000.0)[:, None]
    found = list(folds(time, seed=0))
    assert [len(earlier) for earlier, _ in found] == [550, 700, 850]
    for earlier, held_out in found:
        later, twins = np.split(held_out, 2)
        assert_allclose([earlier.mean(), earlier.std()], [0, 1], atol=1e-12)
        assert later.min() > earlier.max()
        assert (np.abs(twins - later) >= 2).all()


def test_the_objective_is_roc_auc():
    usual, odd = np.random.default_rng(0).integers(0, 9, (2, 50)) + np.c_[0, 2].T
    expected = roc_auc_score([0] * 50 + [1] * 50, [*usual, *odd])
    assert _auc(usual, odd) == pytest.approx(expected)


def test_tuning_finds_the_clusters_that_are_there_and_keeps_what_was_given():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(16, 4))[rng.integers(0, 16, 900)]
    rows += rng.normal(0, 0.05, rows.shape)
    best, note = tuned(ao.detector("K-Means"), rows)
    assert best.params["n_clusters"] == 16
    assert "n_clusters=16" in note
    assert tuned(ao.detector("CBLOF", n_clusters=3), rows)[0].params["n_clusters"] == 3


@pytest.mark.parametrize("name", DETECTORS)
def test_tuning_sees_no_later_bar_and_says_what_it_did(name):
    market = random_walk(700)
    early, whole = (ao.backtest(market[:n], name, tune=True) for n in (450, 700))
    assert whole.scores[:450].equals(early.scores)
    said = "no parameter left" if name == "EC" else "Tuning chose"
    assert any(said in note for note in whole.notes)
