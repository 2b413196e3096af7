import numpy as np
import pytest
from scipy import stats

import aita_obs as ao
from aita_obs.inference import find_foresight
from aita_obs.inference._foresight import _ranks
from aita_obs.inference._predictable import unexplained
from aita_obs.market import Bars


@pytest.fixture(scope="module")
def bars():
    return Bars.of(ao.simulate(3000, 1), ao.Settings())


def found(bars, score, spread):
    supplied, signals = {"the score": score}, np.zeros(len(bars))
    return find_foresight(
        bars, supplied, signals, delay_bars=0, longest_hold=1, spread=spread
    )


@pytest.mark.parametrize("distinct", [2, 30, 10**9])
def test_ranks_are_those_of_scipy_standardised(distinct):
    values = np.random.default_rng(0).integers(0, distinct, 200).astype(float)
    values[::7], values[1] = np.nan, np.inf
    ranks = stats.rankdata(values, nan_policy="omit")
    expected = stats.zscore(ranks, nan_policy="omit")
    assert _ranks(values) == pytest.approx(expected, nan_ok=True)


def test_a_constant_ranks_as_zero_and_nothing_known_as_nan():
    assert not _ranks(np.ones(5)).any()
    assert np.isnan(_ranks(np.full(5, np.nan))).all()


def test_the_last_move_is_explained_and_noise_is_not(bars):
    rows = np.arange(1, len(bars))
    last = _ranks(np.diff(np.log(bars.close)))
    noise = np.random.default_rng(0).normal(size=len(rows))
    left = unexplained(np.array([last, noise]), bars, rows)
    assert left[0].std() < 0.1
    assert left[1].std() == pytest.approx(noise.std(), rel=0.02)


def test_a_leak_counts_only_if_it_foresees_more_than_the_spread(bars):
    leak = np.roll(np.diff(np.log(bars.columns["open"]), append=np.nan), -1)
    assert found(bars, leak, lambda: 0).strength > 0.9
    assert found(bars, leak, lambda: 1) is None


def test_no_spread_is_estimated_for_an_honest_score(bars):
    assert found(bars, np.random.default_rng(0).random(len(bars)), pytest.fail) is None


def test_a_score_just_past_the_limit_for_sizes_is_not_screened_out():
    bars = Bars.of(ao.simulate(30_000, 1), ao.Settings())
    size = np.abs(np.diff(np.log(bars.close), append=np.nan))
    score = _ranks(size) + 0.95 * np.random.default_rng(0).normal(size=len(bars))
    expected = stats.spearmanr(score, size, nan_policy="omit").statistic
    assert 0.7 < expected < 0.75
    assert found(bars, score, lambda: 1).strength == pytest.approx(expected, abs=1e-3)
