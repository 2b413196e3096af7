import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import aita_obs as ao
from tests.markets import random_walk
from tests.research.universes import QUICK, ragged, ragged_tables, trend, volume

CROWDED = QUICK | {"hold_bars": 6, "size": 0.6}


def test_a_universe_of_one_equals_the_single_backtest():
    bars = ao.simulate(2000)
    alone, one = (ao.backtest(m, hold_bars=3) for m in (bars, ao.universe({"x": bars})))
    assert one.summary == alone.summary
    for curve in ("equity", "benchmark", "stake_benchmark"):
        assert getattr(one, curve).equals(getattr(alone, curve))
    assert one.flagged["x"].equals(alone.flagged)
    assert_allclose(one.positions["x"], alone.positions)


def test_each_instrument_is_flagged_as_it_would_be_alone():
    coins = ragged(0)
    together = ao.backtest(coins, volume, **CROWDED)
    for name, bars in coins.items():
        alone = ao.backtest(bars, volume, **CROWDED)
        assert together.signals[name][bars.index].equals(alone.signals)
        assert together.signals[name].abs().sum() == alone.signals.abs().sum()


def test_names_and_their_order_change_nothing():
    tables = ragged_tables(1)
    renamed = dict(zip("zyx", tables.values(), strict=True))
    one, other = (
        ao.backtest(ao.universe(t), volume, **CROWDED) for t in (tables, renamed)
    )
    assert one.summary["skipped_entries"] == other.summary["skipped_entries"] > 0
    assert_allclose(one.equity, other.equity, rtol=1e-12)


@pytest.mark.parametrize("cut", [90, 150, 200])
def test_later_bars_of_any_instrument_change_no_earlier_equity(cut):
    tables = ragged_tables(2)
    time = tables["a"].index[0] + pd.Timedelta(minutes=cut)
    moved = {
        name: table.assign(volume=table["volume"].mask(table.index >= time, 50.0))
        for name, table in tables.items()
    }
    sized = CROWDED | {"target_volatility_pct": 40, "train_bars": 30}
    one, other = (ao.backtest(ao.universe(t), volume, **sized) for t in (tables, moved))
    assert one.equity[:time].equals(other.equity[:time])
    assert not one.equity.equals(other.equity)


def test_the_instruments_figures_add_up_to_the_summary():
    result = ao.backtest(ragged(3), volume, **CROWDED)
    for key in ("net_profit", "gross_profit", "costs", "funding", "long_trades"):
        assert result.by_instrument[key].sum() == pytest.approx(result.summary[key])
    assert result.summary["funding"] != 0
    assert result.positions.abs().sum(axis=1).max() == pytest.approx(1, abs=0.02)
    assert set(result.anomalies["instrument"]) == set("abc")


def test_buy_and_hold_keeps_a_late_instruments_part_in_cash():
    coins = ragged(4, funding=False)
    result = ao.backtest(coins, volume, fee_bps=0, **QUICK)
    parts = [
        500 * bars["close"].iloc[-1] / bars["open"].iloc[21] for bars in coins.values()
    ]
    assert result.benchmark.iloc[-1] == pytest.approx(sum(parts))


def test_an_instrument_too_short_to_warm_up_never_trades():
    tables = ragged_tables(5) | {"new": random_walk(240).iloc[-5:]}
    result = ao.backtest(ao.universe(tables), volume, **QUICK)
    assert set(result.trades["instrument"]) == set("abc")
    assert any(note.startswith("Never traded new") for note in result.notes)


def test_a_stake_follows_the_volatility_of_the_previous_bars():
    bars = random_walk(600)
    sized = {"target_volatility_pct": 20, "train_bars": 100, "size": 0.21, "fee_bps": 0}
    result = ao.backtest(bars, volume, **QUICK, **sized)
    volatility = (
        np.log(bars["close"]).diff().rolling(100, 2).std() * (365 * 1440) ** 0.5
    )
    trades = result.trades
    wanted = (0.2 / volatility.shift()[trades["entry_time"]]).clip(upper=0.21)
    equity = 1500 + trades["net_profit"].cumsum().shift(fill_value=0)
    assert_allclose(trades["units"] * trades["entry_price"] / equity, wanted)
    assert 0 < (wanted < 0.21).mean() < 1


def test_target_weights_equal_vectorbts_shared_cash():
    vbt = pytest.importorskip("vectorbt")
    tables = {name: random_walk(200, seed) for seed, name in enumerate("abc")}
    opens, close = (
        pd.DataFrame({name: tables[name][column] for name in tables})
        for column in ("open", "close")
    )
    drawn = np.random.default_rng(0).choice([np.nan] * 6 + [0.1, 0.2, 0.3], close.shape)
    weights = pd.DataFrame(drawn, close.index, close.columns).ffill().fillna(0)
    changes = weights.where(weights.diff().fillna(weights) != 0).shift()
    oracle = vbt.Portfolio.from_orders(
        close,
        changes,
        size_type="targetpercent",
        price=opens,
        val_price=opens,
        fees=8e-4,
        init_cash=1500.0,
        cash_sharing=True,
        group_by=True,
        call_seq="auto",
    )
    result = ao.backtest(ao.universe(tables), ao.positions(weights))
    assert_allclose(result.equity[:-1], oracle.value()[:-1], rtol=1e-11)
    assert_allclose(result.to_vectorbt().value(), result.equity, rtol=1e-11)


def test_the_portfolio_of_a_funded_universe_has_the_same_equity():
    pytest.importorskip("vectorbt")
    result = ao.backtest(ragged(6), volume, carry_bps_per_day=300, **CROWDED)
    assert_allclose(result.to_vectorbt().value(), result.equity, rtol=1e-11)


@pytest.mark.parametrize("as_positions", [True, False])
def test_an_instrument_with_an_empty_column_is_left_untraded(as_positions):
    coins = ragged(0)
    table = pd.DataFrame({name: trend(bars) for name, bars in coins.items()})
    settings = {} if as_positions else {"direction": "sign", "threshold": 0.1}
    empty, zero = (
        ao.backtest(coins, ao.positions(each) if as_positions else each, **settings)
        for each in (table.assign(b=np.nan), table.assign(b=0.0))
    )
    assert set(empty.trades["instrument"]) == {"a", "c"}
    assert_allclose(empty.equity, zero.equity)
    assert any("Never traded b" in note for note in empty.notes)


def test_a_weight_from_before_a_listing_is_traded_once_it_lists():
    coins = ragged(0)
    weights = pd.DataFrame(0.3, coins["a"].index[:1], list(coins))
    entries = ao.backtest(coins, ao.positions(weights)).trades.set_index("instrument")
    assert entries.loc["b", "entry_time"] == coins["b"].index[1]


def test_a_weight_waits_for_a_volatility_and_is_not_dropped():
    bars = random_walk(30, 0)
    held = ao.positions(pd.Series(1.0, bars.index))
    result = ao.backtest(bars, held, target_volatility_pct=10)
    # The second return is known at the close of bar 2.
    assert result.trades["entry_time"].tolist() == [bars.index[3]]
    trader = ao.PaperTrader(held, target_volatility_pct=10, interval="1min")
    for time in bars.index:
        trader.update(bars.loc[[time]])
    assert_allclose(trader.result().equity, result.equity)


def test_a_leveraged_size_can_be_swept_against_its_limit():
    coins, settings = ragged(0), CROWDED | {"size": 2}
    table = ao.sweep(coins, volume, max_gross=[2, 3], **settings).table
    alone = [ao.backtest(coins, volume, max_gross=n, **settings) for n in (2, 3)]
    assert_allclose(table["net_profit"], [run.summary["net_profit"] for run in alone])


def test_a_dict_of_tables_is_refused_with_the_remedy():
    with pytest.raises(ao.InputError, match=r"ao\.universe"):
        ao.backtest(ragged_tables(0))


def test_weights_beyond_the_limit_are_refused_with_the_remedy():
    with pytest.raises(ao.InputError, match=r"0\.6 times equity.*raise max_gross"):
        ao.backtest(ragged(0), ao.positions(trend), max_gross=0.5)


def test_a_position_where_funding_is_unknown_is_refused_with_the_range():
    bars = random_walk(300).assign(funding_rate=[0.0] * 200 + [np.nan] * 100)
    with pytest.raises(ao.InputError, match=r"covers only 2024-01-01 10:00.*13:19"):
        ao.backtest(bars, volume, **QUICK)
    early = ao.positions(pd.Series([0.5] * 50 + [0] * 250, bars.index))
    assert "Buy-and-hold pays none" in ao.backtest(bars, early).notes[-1]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (volume, {"percentile": [70, 90], "hold_bars": [1, 6], "max_gross": [0.5, 1]}),
        (
            volume,
            {"entry": ["market", "limit"], "limit_bars": [1, 3], "fee_bps": [0, 8]},
        ),
        (
            ao.positions(trend, veto=volume),
            {"percentile": [70, 90], "veto_bars": [1, 5]},
        ),
    ],
)
def test_a_sweeps_rows_equal_their_backtests(model, grid):
    sweep = ao.sweep(ragged(7), model, **QUICK | grid)
    for row, figures in sweep.table.iterrows():
        summary = ao.backtest(**sweep.arguments(row)).summary
        numbers = [key for key in summary if isinstance(summary[key], int | float)]
        assert_allclose(figures[numbers].astype(float), [summary[k] for k in numbers])


def test_a_comparison_and_a_selection_take_a_universe():
    coins = ao.simulate_universe(3, bars=6000)
    table = ao.compare(coins, ["EC", "HBOS"]).table
    assert table.loc["EC", "net_profit"] == ao.backtest(coins).summary["net_profit"]
    walked = ao.sweep(coins, hold_bars=[1, 2]).walk_forward(2)
    assert walked.returns["walk_forward"].ne(0).all()
