import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research._scoring import _FITS_A_PART_HERE

# Three parts, the first and the last cut short.
SHORT_FITS = {"refit_bars": 20, "train_bars": 400, "threshold_scores": 500}
BARS = 2 * _FITS_A_PART_HERE * 20 + 333


@pytest.mark.parametrize("threshold", ["percentile", "evt"])
def test_a_comparison_scored_in_parts_equals_each_backtest(threshold):
    market = ao.simulate(BARS)
    settings = SHORT_FITS | {"threshold": threshold, "start": market.index[700]}
    results = ao.compare(market, ["EC", "KNN"], **settings).results
    for name, result in results.items():
        alone = ao.backtest(market, name, **settings)
        for curve, values in alone.curves.items():
            pd.testing.assert_series_equal(result.curves[curve], values)
        assert result.notes == alone.notes


def test_progress_rises_across_the_parts_to_the_last_bar():
    steps = []
    market = ao.simulate(BARS)
    ao.compare(market, ["EC"], progress=lambda *s: steps.append(s[1:]), **SHORT_FITS)
    done, totals = np.array(steps).T
    assert (np.diff(done) > 0).all()
    assert set(totals) == {BARS} == {done[-1]}


def test_results_share_buy_and_hold_but_not_a_users_changes_to_it():
    one, other = ao.compare(ao.simulate(1000), ["EC", "HBOS"]).results.values()
    held = one.benchmark
    assert np.shares_memory(*(r.curves["benchmark"] for r in (one, other)))
    held[:] = 0
    assert one.benchmark.all()
    assert other.benchmark.all()
