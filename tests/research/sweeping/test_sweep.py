import itertools

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.sweeping import _ranks, _search
from tests.markets import minutes, random_walk

QUICK = {"min_scores": 20, "threshold_scores": 150}


def spread_out(count, seed=0):
    """Bars of twenty minutes, so that few of them cover many dates."""
    index = pd.date_range("2024-03-04", periods=count, freq="20min", tz="UTC")
    return random_walk(count, seed, index)


def volume(bars):
    return bars["volume"]


def assert_rows_equal_backtests(sweep, markets, models, rows=None, **fixed):
    for label, row in sweep.table.iloc[rows or slice(None)].iterrows():
        given = {
            name.removesuffix("_setting"): None if pd.isna(row[name]) else row[name]
            for name in sweep.swept
            if name not in ("market", "model")
        }
        market = markets[row["market"]] if "market" in row else markets
        model = models[row["model"]] if isinstance(models, dict) else models
        single = ao.backtest(market, model, **(fixed | given))
        assert single.settings == sweep.arguments(label)["settings"]
        for key, value in single.summary.items():
            if isinstance(value, float):
                value = pytest.approx(value, rel=1e-9, abs=1e-9, nan_ok=True)
            same = row[key] == value
            assert same or key == "model", (label, key, row[key], value)


@pytest.mark.parametrize("without", [[], ["open"], ["open", "high", "low"]])
def test_every_row_equals_its_backtest(without):
    market = spread_out(900).drop(columns=without)
    market = market.drop(market.index[400:450])
    sweep = ao.sweep(
        market,
        volume,
        percentile=[97.5, 40, 80],
        hold_bars=(1, 7, 90),
        stop_loss_bps=[None, 15],
        take_profit_bps=[20, None],
        direction=["reversion", "long"],
        delay_bars=range(2),
        fee_bps=np.array([-3, 8]),
        carry_bps_per_day=[0, 30],
        size=[0.2, 1],
        cash=[100, 1500],
        **QUICK,
    )
    assert len(sweep.table) == 2304
    assert_rows_equal_backtests(sweep, market, volume, slice(0, None, 37), **QUICK)


def test_rows_equal_backtests_with_a_book_sessions_and_a_detector():
    market, fixed = ao.simulate(4000), {"calendar": "XETR", "cash": 1e7, **QUICK}
    grid = {"hold_bars": [2, 400], "book_costs": [True, False], "fee_per_order": [0, 1]}
    sweep = ao.sweep(market, "EC", stop_loss_bps=[None, 5], **grid, **fixed)
    assert_rows_equal_backtests(sweep, market, "EC", **fixed)


def test_rows_equal_backtests_through_ruin():
    market = spread_out(500)
    market[["open", "high", "low", "close"]] **= 150
    market /= market["close"].iloc[0]
    grid = {"hold_bars": [3, 200], "fee_per_order": [0, 60], "percentile": [50, 95]}
    fixed = {"direction": "short", "size": 1, **QUICK}
    sweep = ao.sweep(market, volume, **grid, **fixed)
    assert sweep.table["ruined"].any()
    assert_rows_equal_backtests(sweep, market, volume, **fixed)


def test_settings_that_change_the_scores_or_the_window_can_be_swept():
    market = spread_out(900)
    sweep = ao.sweep(
        market,
        "EC",
        protocol=["causal", "paper", "paper-printed"],
        threshold=["percentile", "evt", "native"],
        percentile=[90, 97],
        start=[None, "2024-03-10"],
        refit_bars=[200, 500],
    )
    assert len(sweep.table) == 20 + 10 + 10
    assert_rows_equal_backtests(sweep, market, "EC")


def test_several_models_and_markets_come_in_the_order_given(monkeypatch):
    monkeypatch.setattr(_search, "_BARS_A_BATCH", 1)
    monkeypatch.setattr(_search, "_MOST_SCORES_KEPT", 1)
    monkeypatch.setattr(_ranks, "_MOST_BARS_TO_HOLD", 1350)
    markets = {"b": spread_out(700, 1), "a": spread_out(800, 2).iloc[150:]}
    models = {"mine": volume, "EC": "EC", "given": markets["a"]["volume"]}
    sweep = ao.sweep(markets, models, hold_bars=[5, 2], percentile=[99, 90], **QUICK)
    expected = list(itertools.product(markets, models, [5, 2], [99, 90]))
    assert list(sweep.table[list(sweep.swept)].itertuples(index=False)) == expected
    assert_rows_equal_backtests(sweep, markets, models, **QUICK)
    returns, gross = sweep.daily_returns(), sweep.daily_returns([23, 0, 0], gross=True)
    for row in (0, 7, 13, 23):
        result = sweep.result(row)
        assert result.summary["model"] == sweep.table["model"][row]
        assert returns[row].dropna().to_dict() == result.returns.to_dict()
    profits = 1500 * ((1 + gross).prod() - 1)
    np.testing.assert_allclose(profits, sweep.table["gross_profit"][[23, 0, 0]])


def test_an_ensemble_is_scored_again_for_the_settings_that_weigh_its_members():
    market, model = spread_out(700), ao.ensemble([volume, "EC"], "weighted")
    fixed = {"refit_bars": 100, **QUICK}
    sweep = ao.sweep(market, model, hold_bars=[1, 9], percentile=[70, 90], **fixed)
    assert_rows_equal_backtests(sweep, market, model, **fixed)


def test_scores_are_computed_once():
    calls = []

    def counted(bars):
        calls.append(len(bars))
        return bars["volume"]

    ao.backtest(spread_out(600), counted)
    once = len(calls)
    grid = {"percentile": [80, 90], "direction": ["long", "short"], "fee_bps": [0, 1]}
    sweep = ao.sweep(spread_out(600), counted, exit=["hold", "next-signal"], **grid)
    sweep.daily_returns(), sweep.result(3), sweep.walk_forward()
    assert len(calls) == 2 * once


def test_a_setting_without_meaning_gives_one_row_at_its_default():
    market = spread_out(600)
    sweep = ao.sweep(market, volume, exit=["hold", "next-signal"], hold_bars=[2, 3])
    rows = sweep.table[["exit", "hold_bars"]].to_numpy().tolist()
    assert rows == [["hold", 2], ["hold", 3], ["next-signal", 1]]
    assert "hold_bars" in sweep.notes[0]
    fixed = ao.sweep(market, volume, protocol=["causal", "paper"], hold_bars=4)
    assert fixed.table["hold_bars"].tolist() == [4, 1]
    assert_rows_equal_backtests(fixed, market, volume)


def test_a_market_with_too_few_bars_is_left_out_and_named():
    markets = {"long": spread_out(600), "short": spread_out(100)}
    with pytest.warns(UserWarning, match="on short. Too few bars"):
        sweep = ao.sweep(markets, volume, hold_bars=[1, 2])
    assert sweep.table["market"].tolist() == ["long", "long"]


def test_a_row_that_is_not_there_is_named():
    with pytest.raises(ao.InputError, match="no row 2"):
        ao.sweep(spread_out(600), volume, hold_bars=[1, 2]).daily_returns([0, 2])


def test_editing_the_table_does_not_change_the_sweep():
    sweep = ao.sweep(spread_out(600), volume, hold_bars=[1, 2, 3])
    table = sweep.table
    table["hold_bars"] = 9
    assert sweep.table["hold_bars"][0] == sweep.result(0).settings.hold_bars == 1
    assert sweep.table["sharpe"][sweep.best] == table["sharpe"].max()


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"hold_bars": range(1, 10**30)}, "the limit is 5,000,000"),
        ({"hold_bars": range(1, 3000), "fee_bps": range(3000)}, "8,997,000 comb"),
        ({"hold_bars": []}, "no value to try"),
        ({"hold_bars": [1, 0]}, "hold_bars must be a whole number"),
        ({"hold_bars": [[1, 2]]}, "hold_bars must be a whole number"),
        ({"hold": [1, 2]}, "Unknown setting 'hold'"),
        ({"jobs": 0}, "jobs must be"),
        ({"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "Leave one"),
    ],
)
def test_a_bad_grid_is_refused_before_the_data_is_read(grid, words):
    with pytest.raises(ao.InputError, match=words):
        ao.sweep("no-such-file.csv", **grid)


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"protocol": "paper", "hold_bars": [1, 2]}, "cannot be honoured"),
        ({"exit": "next-signal", "hold_bars": [2, 3]}, "cannot be honoured"),
        ({"start": ["2025-01-01"], "end": "2024-01-01"}, "must come before"),
        ({"start": ["2030-01-01"]}, "No bar lies"),
        ({"delay_bars": [5000]}, "Too few bars"),
        ({"seed": range(400), "momentum_bars": range(1, 400)}, "limit is 100,000"),
    ],
)
def test_a_grid_with_no_row_to_give_is_refused(grid, words):
    with pytest.raises(ao.InputError, match=words):
        ao.sweep(random_walk(500, index=minutes(500)), volume, **grid)


def test_rows_on_real_bars_equal_backtests(shared):
    market = ao.load(shared / "data" / "okx_btc.parquet").loc["2024-12-26":][:26_204]
    sweep = ao.sweep(
        market, percentile=np.linspace(80, 99.5, 40), hold_bars=range(1, 150, 6)
    )
    assert_rows_equal_backtests(sweep, market, "EC", slice(0, None, 111))


def test_a_row_is_given_only_the_inputs_that_its_model_uses():
    market = spread_out(900)
    models = {"EC": "EC", "mine": market["volume"]}
    sweep = ao.sweep(market, models, score_stamps="bar", features=["price_deviation"])
    for row, profit in sweep.table["net_profit"].items():
        assert sweep.result(row).summary["net_profit"] == pytest.approx(profit)
