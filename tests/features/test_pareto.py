import numpy as np
import pytest
from scipy import stats

from aita_obs.features import ParetoTail, pareto_quantile

RNG = np.random.default_rng(0)
SAMPLES = {
    "heavy": RNG.standard_t(2, 7200),
    "returns": RNG.standard_t(4, 20_000) * 1e-3,
    "exponential": RNG.exponential(size=7200),
    "normal": RNG.normal(1e3, 1, 7200),
    "bounded": RNG.beta(2, 3, 7200),
    "very heavy": RNG.pareto(0.7, 7200),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_fit_and_level_equal_scipys_maximum_likelihood(name):
    values = SAMPLES[name]
    start = np.percentile(values, 95)
    excesses = values[values > start] - start
    unit = np.median(excesses)
    shape, _, scale = stats.genpareto.fit(excesses / unit, floc=0)
    rarity = 0.01 / (len(excesses) / len(values))

    tail = ParetoTail.of(values, 0.01)

    assert tail.shape == pytest.approx(shape, abs=1e-3)
    assert tail.scale == pytest.approx(scale * unit, rel=1e-3)
    expected = stats.genpareto.isf(rarity, shape, scale=scale * unit)
    assert tail.level - start == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "values",
    [
        np.full(1000, 0.1),
        np.array([3.0]),
        np.repeat([0.0, 1.0], [970, 30]),
        RNG.integers(0, 4, 1000).astype(float),
        RNG.poisson(3, 1000) * 0.1 + RNG.normal(0, 1e-16, 1000),
        np.concatenate([np.zeros(950), np.full(25, 1e-12), np.ones(25)]),
    ],
)
def test_ties_and_constants_give_a_level_inside_the_tail(values):
    level = pareto_quantile(values, 0.01)
    assert np.percentile(values, 95) <= level <= values.max()


def test_outside_the_tail_it_is_the_samples_percentile():
    values = SAMPLES["heavy"]
    assert pareto_quantile(values, 0.2) == pytest.approx(np.percentile(values, 80))


def test_missing_values_are_left_out():
    values = SAMPLES["heavy"]
    padded = np.append(values, [np.nan, np.inf])
    assert pareto_quantile(padded, 0.01) == pareto_quantile(values, 0.01)
    assert np.isnan(pareto_quantile(np.array([np.nan]), 0.01))
