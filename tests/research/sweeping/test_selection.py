import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.sweeping import _search
from tests.research.sweeping.test_sweep import QUICK, spread_out, volume

GRID = {"direction": ["long", "short"], "hold_bars": [2, 30], "percentile": [60, 90]}


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize("by", ["sharpe", "net_return_pct"])
def test_each_stretch_trades_the_leader_of_the_one_before(by, anchored, monkeypatch):
    monkeypatch.setattr(_search, "_LEAST_ROWS_A_PART", 3)
    monkeypatch.setattr(_search, "_MOST_ROWS_A_PART", 3)
    market = spread_out(12 * 72)
    sweep = ao.sweep(market, volume, **GRID, **QUICK)
    selection = sweep.walk_forward(4, by, anchored)

    daily = pd.DataFrame({row: sweep.result(row).returns for row in sweep.table.index})
    cash = 1500
    for turn, first in enumerate([3, 6, 9]):
        past = daily.iloc[0 if anchored else first - 3 : first]
        row = (
            past.mean() / past.std() if by == "sharpe" else (1 + past).prod()
        ).idxmax()
        assert selection.table["row"][turn] == row
        start = daily.index[first]
        span = {"start": start, "end": start + pd.Timedelta(days=3), "cash": cash}
        cash = ao.backtest(**sweep.arguments(row), **span).equity.iloc[-1]
    assert 1500 * selection.equity["walk_forward"].iloc[-1] == pytest.approx(cash)
    best = sweep.table[by].idxmax()
    np.testing.assert_allclose(selection.returns["hindsight"], daily[best].iloc[3:])


def test_later_bars_change_no_earlier_choice_or_return():
    market = spread_out(12 * 72)
    changed = market.copy()
    changed.iloc[9 * 72 :] = spread_out(12 * 72, seed=5).iloc[9 * 72 :]
    one, other = (
        ao.sweep(bars, volume, **GRID, **QUICK).walk_forward(4)
        for bars in (market, changed)
    )
    assert one.table["row"].equals(other.table["row"])
    assert one.returns["walk_forward"][:6].equals(other.returns["walk_forward"][:6])


def test_without_a_leader_nothing_is_traded():
    sweep = ao.sweep(spread_out(500), lambda bars: 0 * bars["close"], **GRID, **QUICK)
    selection = sweep.walk_forward()
    assert selection.table["row"].isna().all()
    assert (selection.equity == 1).all(axis=None)
    assert "made 0.00%" in repr(selection)


@pytest.mark.parametrize(("stretches", "words"), [(1, "at least 2"), (9, "18 dates")])
def test_impossible_stretches_are_refused(stretches, words):
    with pytest.raises(ao.InputError, match=words):
        ao.sweep(spread_out(500), volume, **GRID, **QUICK).walk_forward(stretches)


@pytest.mark.parametrize("threshold", ["percentile", "evt"])
def test_a_stretch_cut_from_kept_scores_equals_its_own_backtest(threshold):
    grid = {"hold_bars": [2, 9], "refit_bars": 100, "threshold": threshold}
    sweep = ao.sweep(spread_out(16 * 72), "EC", **grid, **QUICK)
    selection = sweep.walk_forward(3)
    for turn in selection.table.to_dict("records"):
        span = {"start": turn["from"], "end": turn["to"] + pd.Timedelta(days=1)}
        single = ao.backtest(**sweep.arguments(turn["row"]), **span).returns
        walked = selection.returns["walk_forward"][single.index]
        np.testing.assert_allclose(walked, single, atol=1e-12)
