import numpy as np
import pytest
from scipy import stats

from aita_obs.studies.etp._fitting import FITTERS
from aita_obs.studies.etp._goodness import goodness

FAMILIES = {
    "NIG": (stats.norminvgauss, (0.6, -0.15)),
    "generalised normal": (stats.gennorm, (1.3,)),
    "Student's t": (stats.t, (3.0,)),
    "non-central t": (stats.nct, (3.5, -0.4)),
    "double Weibull": (stats.dweibull, (0.9,)),
}


def sample(name, size, seed=0):
    family, shapes = FAMILIES[name]
    return family.rvs(*shapes, 1e-5, 5e-4, size=size, random_state=seed)


@pytest.mark.parametrize("name", FAMILIES)
def test_fit_is_as_likely_as_scipys(name):
    family, shapes = FAMILIES[name]
    values = sample(name, 600)
    fit = FITTERS[name](values)
    # scipy needs a start near the truth, and values near 1.
    *theirs, location, scale = family.fit(values / 5e-4, *shapes, loc=0.02, scale=1)
    density = family.logpdf(values, *theirs, location * 5e-4, scale * 5e-4)
    if name == "double Weibull":
        # scipy puts the centre on a value, where this density is infinite.
        density = np.minimum(density, np.sort(density)[-2])
    ours = family.logpdf(values, *fit.parameters).sum()
    # The double Weibull's likelihood has a small peak at every value.
    assert ours >= density.sum() - (0.5 if name == "double Weibull" else 0.01)
    assert not fit.at_limit
    if name != "double Weibull":
        assert fit.log_likelihood == pytest.approx(ours, abs=0.01)


@pytest.mark.parametrize("name", FAMILIES)
def test_both_tails_match_scipys(name):
    fit = FITTERS[name](sample(name, 600))
    theirs = FAMILIES[name][0](*fit.parameters)
    x = np.array([-6e-3, -2e-3, -1e-4, 2e-4, 2e-3, 6e-3])
    below, above = fit.tails(x, *fit.parameters)
    assert below == pytest.approx(theirs.cdf(x), rel=5e-3)
    assert above == pytest.approx(theirs.sf(x), rel=5e-3)


def test_statistics_match_scipys():
    values = sample("Student's t", 20_000)
    fit = FITTERS["Student's t"](values)
    ours = goodness(fit, values, 0)
    known = dict(zip(("df", "loc", "scale"), fit.parameters, strict=True))
    for name in ("ks", "ad"):
        theirs = stats.goodness_of_fit(
            stats.t, values, known_params=known, statistic=name, n_mc_samples=1
        )
        assert ours[name] == pytest.approx(theirs.statistic, rel=2e-3)


def test_p_values_of_a_true_family_are_uniform():
    p_values = []
    for seed in range(30):
        values = sample("generalised normal", 400, seed)
        tests = goodness(FITTERS["generalised normal"](values), values, seed)
        p_values.append([tests["ks_p"], tests["ad_p"]])
    # The tables for known parameters would give a mean above 0.8. The mean of 30
    # uniform values has a deviation of 0.053.
    assert np.mean(p_values, axis=0) == pytest.approx([0.5, 0.5], abs=0.15)


def test_a_wrong_family_is_rejected():
    values = sample("non-central t", 5000)
    tests = goodness(FITTERS["double Weibull"](values), values, 0)
    assert max(tests["ks_p"], tests["ad_p"]) < 0.005


@pytest.mark.parametrize("name", FAMILIES)
def test_many_zero_returns_do_not_collapse_a_fit(name):
    values = np.round(sample("Student's t", 3000), 4)
    values[::4] = 0
    fit = FITTERS[name](values)
    below, above = fit.tails(np.array([-2e-4, 2e-4]), *fit.parameters)
    assert below[0] + above[1] == pytest.approx((abs(values) > 2e-4).mean(), abs=0.15)
    assert np.isfinite(list(goodness(fit, values, 0).values())).all()
