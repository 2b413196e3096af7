import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import aita_obs as ao
from aita_obs.core import no_progress
from aita_obs.detectors import DETECTORS, Detector
from aita_obs.features import OrderBookFeatures
from aita_obs.signals import DetectorScorer, ScorerSet, join_scores
from tests.markets import as_bars, random_walk

SHORT = ao.Settings(refit_bars=250, train_bars=400, threshold_scores=500)


@pytest.fixture(scope="module")
def bars():
    return as_bars(ao.simulate(1100))


class Broken(Detector):
    def _fit(self, rows):
        raise RuntimeError("broken")

    _score = _fit


def scorer(model, bars, settings=SHORT, names=None):
    model = ao.detector(model) if isinstance(model, str) else model
    return DetectorScorer(model, OrderBookFeatures.of(bars, names), settings)


@pytest.mark.parametrize("settings", [SHORT, ao.Settings(protocol="paper")])
def test_together_equals_each_alone_and_a_failure_stops_no_other(bars, settings):
    def scorers():
        return [
            scorer(Broken(), bars, settings),
            *(scorer(name, bars, settings) for name in DETECTORS),
            scorer(ao.detector("LOF", n_neighbors=35), bars, settings),
            scorer("KNN", bars, settings, ["return", "spread"]),
            scorer("K-Means", bars, settings.updated(seed=1)),
        ]

    error, *together = ScorerSet(scorers()).score(bars, 0, no_progress)
    assert str(error) == "broken"
    for found, alone in zip(together, scorers()[1:], strict=True):
        expected = alone.score(bars, 0, no_progress)
        assert len(found) == len(expected) > 0
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_equal(vars(ours), vars(theirs))


@pytest.mark.parametrize("name", DETECTORS)
def test_bar_by_bar_and_through_a_pickle_equals_all_at_once(bars, name):
    whole = scorer(name, bars).score(bars[:770], 0, no_progress)
    live, pieces = scorer(name, bars), []
    for bar in range(735, 770):
        live = pickle.loads(pickle.dumps(live)) if bar % 10 == 0 else live
        pieces += live.score(bars[: bar + 1], bar, no_progress)
    assert_array_equal(join_scores(pieces, 735, 770), join_scores(whole, 0, 770)[735:])
    assert_array_equal(pieces[-1].earlier, [*whole[-1].earlier, *whole[-1].scores[:-1]])


def test_asking_again_or_going_back_gives_the_same_scores(bars):
    used = scorer("KNN", bars)
    whole = join_scores(used.score(bars, 0, no_progress), 0, 1100)
    for first, last in [(1050, 1100), (0, 1100), (1000, 1020), (400, 700)]:
        again = join_scores(used.score(bars[:last], first, no_progress), first, last)
        assert_array_equal(again, whole[first:last])


@pytest.mark.parametrize("protocol", ["causal", "paper"])
@pytest.mark.parametrize(("name", "level"), [("DBSCAN", 1), ("OC-SVM", 0)])
def test_the_native_rule_flags_the_scores_above_its_level(name, level, protocol):
    result = ao.backtest(
        random_walk(900), name, threshold="native", protocol=protocol, direction="long"
    )
    assert result.signals.any()
    assert_array_equal(result.signals[300:] == 1, result.scores[300:] > level)


def test_a_model_without_a_native_rule_is_refused_with_those_that_have_one():
    with pytest.raises(ao.InputError, match="EE, MCD, EC, OC-SVM, DBSCAN, or"):
        ao.backtest(random_walk(400), "KNN", threshold="native")


def test_when_every_fit_fails_the_error_gives_the_cause():
    with pytest.raises(ao.InputError, match="at least 1001 training rows"):
        ao.backtest(random_walk(900), ao.detector("KNN", n_neighbors=1000))


def test_a_window_that_will_grow_too_large_is_refused_before_any_fit():
    class Small(Broken):
        def max_rows(self, n_features):
            return 500

    with pytest.raises(ao.InputError, match="at most 500 rows"):
        ao.backtest(random_walk(900), Small())
