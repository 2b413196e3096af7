import numpy as np
import pytest

import aita_obs as ao
from aita_obs.detectors import as_detector


@pytest.fixture
def costing(monkeypatch):
    """Make a detector whose fits move a pretended clock, and list their sizes."""
    sizes, seconds = [], []
    monkeypatch.setattr("aita_obs.detectors._pilot.process_time", lambda: sum(seconds))

    def make(cost, least=0):
        class Costly:
            def fit(self, rows):
                if len(rows) < least:
                    raise ValueError("too few rows")
                sizes.append(len(rows))
                seconds.append(cost(len(rows)))

            def score_samples(self, rows):
                return -np.abs(rows).sum(axis=1)

        return as_detector(Costly()), sizes

    return make


ROWS = np.random.default_rng(0).normal(size=(200_000, 1))


def test_a_fit_of_hours_is_refused_after_small_ones(costing):
    # 200,000 rows take 10,000 s, and 2,000 × √1800 = 84,853 take half an hour.
    model, sizes = costing(lambda n: (n / 2000) ** 2)
    with pytest.raises(ao.InputError, match=r"2\.8 hours.*84,853 rows.*'causal'"):
        model.fit(ROWS)
    assert sizes == [500, 1000, 2000]


@pytest.mark.parametrize(
    "cost",
    [lambda n: n / 1000, lambda n: 5, lambda n: 20 if n == 500 else n / 1e5],
    ids=["linear", "fixed", "compiles at first"],
)
def test_a_fit_of_minutes_goes_ahead(costing, cost):
    model, _ = costing(cost)
    assert len(model.fit(ROWS).training_scores) == len(ROWS)


def test_a_sample_too_small_for_the_parameters_is_passed_over(costing):
    model, sizes = costing(lambda n: n / 1000, least=3000)
    model.fit(ROWS)
    assert sizes == [4000, 8000, 200_000]


def test_a_usual_window_is_fitted_once(costing):
    model, sizes = costing(lambda n: n**2)
    model.fit(ROWS[:7200])
    assert sizes == [7200]
