"""What holds for all thirteen."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import aita_obs as ao
from aita_obs.core import TooLittleData
from aita_obs.detectors import DETECTORS, forget_shared_work
from aita_obs.features import OrderBookFeatures
from tests.markets import as_bars, random_walk

every = pytest.mark.parametrize("name", DETECTORS)


def normal(n_rows, n_features=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_features))


def test_there_are_thirteen_under_their_own_names():
    names = [
        "EE",
        "MCD",
        "EC",
        "HBOS",
        "OC-SVM",
        "DBSCAN",
        "IsoF",
        "LOF",
        "CBLOF",
        "K-Means",
        "OPTICS",
        "SOD",
        "KNN",
    ]
    assert list(DETECTORS) == names
    assert [ao.detector(n.lower().replace("-", "")).name for n in names] == names


def test_one_detector_imports_none_of_the_others():
    code = (
        "import sys, aita_obs as ao; ao.backtest(ao.simulate(700), 'EC');"
        "print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    loaded = set(run.stdout.decode().split())
    others = {kind.__module__ for kind in DETECTORS.values()}
    assert loaded & (others | {"sklearn", "pyod"}) == {DETECTORS["EC"].__module__}


@every
def test_later_bars_change_no_earlier_score_threshold_or_signal(name):
    market = random_walk(2000)
    market.loc[market.index[1200], "volume"] *= 50
    early, whole = ao.backtest(market[:1000], name), ao.backtest(market, name)
    assert early.scores.notna().sum() == 700
    for part in ("scores", "normalised", "threshold", "signals"):
        assert_array_equal(getattr(whole, part)[:1000], getattr(early, part))


@every
def test_a_row_scores_the_same_alone_and_in_any_batch(name):
    fitted = ao.detector(name).fit(normal(700, 9))
    rows = normal(70, 9, seed=1) * np.linspace(0.5, 3, 70)[:, None]
    alone = np.concatenate([fitted.score(row[None]) for row in rows])
    for scale in (1, 1000):
        others = scale * normal(1000, 9, seed=2)
        batch = np.concatenate([others[:333], rows, others[333:]])
        assert_array_equal(fitted.score(batch)[333:403], alone)


@every
def test_a_seed_gives_one_result_whatever_was_fitted_before(name):
    rows = normal(800)
    forget_shared_work()
    first = ao.detector(name, seed=5).fit(rows).training_scores.copy()
    used = ao.detector(name, seed=5).fit(normal(300, 4))
    for other, params in [("KNN", {"n_neighbors": 30}), ("K-Means", {"seed": 6})]:
        ao.detector(other, **params).fit(rows).training_scores[:] = 0
    assert_array_equal(used.fit(rows).training_scores, first)


@pytest.mark.parametrize("name", ["EE", "IsoF", "CBLOF", "K-Means"])
def test_a_detector_takes_the_seed_of_the_run_unless_it_has_its_own(name):
    market = random_walk(700)

    def scores(own, run):
        model = ao.detector(name, seed=own)
        return ao.backtest(market, model, seed=run, protocol="paper").scores

    assert scores(None, 3).equals(scores(3, 0))
    assert not scores(None, 3).equals(scores(0, 3))


@every
def test_a_fit_survives_pickling_and_changes_to_its_rows(name):
    rows, new = normal(400), normal(50, seed=1)
    fitted = ao.detector(name).fit(rows)
    expected = fitted.score(new)
    rows *= 2
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).score(new), expected)
    refitted = ao.detector(name).fit(rows).score(new)
    assert not np.array_equal(refitted, expected)


@pytest.mark.parametrize("n_features", [3, 8])
def test_five_percent_of_independent_rows_are_flagged(n_features):
    market = random_walk(20_000)
    features = pd.DataFrame(normal(20_000, n_features, seed=1), market.index)
    flagged = ao.compare(market, "all", features=features).table["flagged_pct"]
    assert len(flagged) == 13
    assert flagged.between(4, 6).all(), flagged


def test_oc_svm_flags_five_percent_of_real_rows_in_random_order(shared):
    # Its threshold was calibrated on synthetic rows. Uncorrected, it flags 6.7% here.
    bars = as_bars(ao.load(shared / "data" / "bitflyer_book.parquet"))
    rows = OrderBookFeatures.of(bars).rows(bars, 0, len(bars))
    features = pd.DataFrame(np.random.default_rng(0).permutation(rows), bars.index)
    result = ao.backtest(bars.table(), "OC-SVM", features=features)
    assert result.summary["flagged_pct"] == pytest.approx(5, abs=0.5)


@every
@pytest.mark.parametrize("column", [0, 2])
def test_a_constant_feature_hides_no_outlier(name, column):
    rows = normal(500)
    rows[:, 1] = 0.1
    fitted = ao.detector(name).fit(rows)
    new = np.array([[0, 0.1, 0]] * 2)
    new[0, column] = 20
    outlying, central = fitted.score(new)
    assert np.isfinite(fitted.training_scores).all()
    assert np.inf > outlying > central


@every
def test_rows_with_a_missing_feature_get_no_score_and_shift_no_other(name):
    market = random_walk(500)
    features = pd.DataFrame(normal(500), market.index)
    features.iloc[100, 0], features.iloc[400, 2] = np.nan, np.inf
    result = ao.backtest(market, name, features=features, protocol="paper")
    whole = features.drop(features.index[[100, 400]])
    expected = ao.detector(name).fit((whole - whole.mean()) / whole.std(ddof=0))
    assert result.scores.dropna().index.equals(whole.index)
    np.testing.assert_allclose(
        result.scores.dropna(), expected.training_scores, rtol=1e-6, atol=2e-3
    )
    assert result.signals.iloc[[100, 400]].tolist() == [0, 0]


def awkward_tables():
    rows = normal(400)
    return {
        "all alike": np.full((400, 3), 0.1),
        "mostly alike": np.where(np.arange(400)[:, None] < 390, 0.1, rows),
        "two values": np.sign(rows),
        "mostly constant column": np.where(rows * [0, 0, 1] > 0.5, 1, rows * [1, 1, 0]),
        "collinear": rows @ [[1, 0, 1], [0, 1, 1], [0, 0, 0]],
        "tiny": rows * 1e-12,
        "huge offset": rows + 1e12,
        "mixed scales": rows * [1e8, 1, 1e-8],
        "a wild row": np.concatenate([rows, [[1e15] * 3]]),
        "one feature": rows[:, :1],
        "wider than long": normal(25, 40),
    }


@every
def test_awkward_rows_get_finite_scores(name):
    for kind, rows in awkward_tables().items():
        fitted = ao.detector(name).fit(rows)
        new = fitted.score(np.concatenate([rows[:5], 50 * rows[-5:] + 1]))
        for scores in (fitted.training_scores, fitted.reference_scores, new):
            assert np.isfinite(scores).all(), kind


@pytest.mark.parametrize("name", [n for n in DETECTORS if n != "HBOS"])
def test_a_huge_offset_changes_no_score(name):
    # On a grid of 2 ** -20, adding 2 ** 30 is exact. HBOS's bin edges would round.
    rows = np.round(normal(600) * 2**20) / 2**20
    plain, moved = (ao.detector(name).fit(rows + by) for by in (0, 2**30))
    np.testing.assert_allclose(
        moved.training_scores, plain.training_scores, rtol=1e-4, atol=2e-3
    )


@every
def test_the_fewest_rows_that_a_detector_names_are_enough(name):
    model = ao.detector(name)
    needed = model.min_rows
    assert np.isfinite(model.fit(normal(needed)).score(normal(3, seed=1))).all()
    for given in {0, 1, min(5, needed - 1), needed - 1}:
        with pytest.raises(TooLittleData, match=f"{needed} training rows, got {given}"):
            model.fit(normal(given))


@pytest.mark.parametrize("name", ["OC-SVM", "DBSCAN", "LOF", "OPTICS", "SOD", "KNN"])
def test_a_fit_that_would_not_finish_is_refused_with_the_limit(name):
    with pytest.raises(ao.InputError, match=r"at most 300,000 rows.*'causal'"):
        ao.detector(name).fit(np.zeros((300_001, 2)))


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("KNN", {"n_neighbours": 5}, "Did you mean n_neighbors"),
        ("KNN", {"n_neighbors": 0}, "n_neighbors must be a whole number at least 1"),
        ("LOF", {"n_neighbors": 2.5}, "whole number"),
        ("LOF", {"n_neighbors": None}, "whole number"),
        ("OC-SVM", {"nu": 5}, "at most 1"),
        ("OC-SVM", {"gamma": "sacle"}, "Did you mean scale"),
        ("OC-SVM", {"kernel": "poly"}, "Choose from: rbf"),
        ("SOD", {"n_neighbors": 5}, r"ref_set \(10\) cannot exceed"),
        ("EC", {"seed": -1}, "at least 0"),
        ("isolation", {}, "Unknown model"),
    ],
)
def test_a_bad_parameter_is_named(name, params, message):
    with pytest.raises(ao.InputError, match=message):
        ao.detector(name, **params)


def test_params_hold_the_defaults_and_what_was_given():
    params = ao.detector("IsoF", random_state=3, max_samples=64).params
    assert params == {"n_estimators": 100, "max_samples": 64, "seed": 3}


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[0, np.nan]], "NaN"), ([[1e200, 0]], "beyond"), ([[1]], "2 features, got 1")],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(ao.InputError, match=message):
        ao.detector("KNN").fit(normal(50, 2)).score(rows)
