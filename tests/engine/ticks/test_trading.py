import json

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.market.ticks import CLEAR, SNAPSHOT, TRADE, UPDATE, Events
from tests.engine.ticks.naive_fills import naive_fills
from tests.market.ticks.naive_book import START_NS, random_feed

MS, SECOND = 10**6, 10**9
BY_SIGN = {"direction": "sign", "threshold": 0.5, "trust_scores": True}
SETTINGS = [
    {"latency_ms": 30, "stop_loss_bps": 2, "take_profit_bps": 1.5, "hold_bars": 9},
    {"entry": "limit", "exit_order": "limit", "latency_ms": 400, "limit_bars": 4},
    {"entry": "limit", "limit_offset_bps": 0.5, "limit_bars": 30, "stop_loss_bps": 1},
]


def ticks_of(rows):
    return ao.load_ticks(Events.of(rows).to_arrow().to_pandas())


def buy_once(rows, **settings):
    """Buy 1,000's worth after the first second, and return the run with its fills."""
    book = [(0, CLEAR, 0, 0, 0), (0, SNAPSHOT, 1, 100, 10), (0, SNAPSHOT, 1, 90, 10)]
    book += [(0, SNAPSHOT, -1, 125, 5), (0, SNAPSHOT, -1, 135, 99)]
    pulse = [(ms, UPDATE, 1, 90, ms) for ms in range(900, 6000, 1000)]
    rows = sorted([*book, *pulse, *rows], key=lambda row: row[0])
    ticks = ticks_of([(START_NS + ms * MS, *rest) for ms, *rest in rows])
    bars = ao.load(ticks)
    scores = pd.Series([1.0, 0, 0, 0, 0, 0], bars.index)
    settings = {"cash": 2000, "size": 0.5, "fee_bps": 10, **BY_SIGN, **settings}
    result = ao.backtest(bars, scores, ticks=ticks, **settings)
    fills = result.fills.assign(
        time=lambda f: (f["time"].astype("i8") - START_NS) // MS
    )
    return result, fills[["time", "units", "price", "liquidity"]].to_numpy().tolist()


def test_market_orders_walk_the_book_and_pay_the_spread_once():
    result, fills = buy_once([(1003, UPDATE, -1, 125, 4)], latency_ms=5)
    assert fills == [[1005, 8, 130, "taker"], [2005, 8, 100, "taker"]]
    assert result.summary["net_profit"] == pytest.approx(-240 - 1.04 - 0.8)


def test_the_spread_in_a_takers_price_is_a_cost_and_no_part_of_the_edge():
    # The mid moves from 112.5 to 115 while 8 units, bought at 128.75, are held.
    result, fills = buy_once([(1500, UPDATE, 1, 105, 50)], fee_bps=0)
    assert fills == [[1000, 8, 128.75, "taker"], [2000, 8, 105, "taker"]]
    assert result.fills["cost"].tolist() == [0, 0]
    summary, (trade,) = result.summary, result.trades.to_dict("records")
    assert summary["gross_profit"] == pytest.approx(8 * 2.5)
    assert summary["net_profit"] == pytest.approx(8 * (105 - 128.75))
    assert summary["edge_bps"] == pytest.approx(1e4 * 2.5 / 128.75)
    assert trade["return_bps"] == pytest.approx(summary["edge_bps"])
    assert trade["costs_paid"] == pytest.approx(summary["costs"])


def test_a_limit_fills_in_parts_until_its_cancellation_arrives():
    rows = [(1500, TRADE, -1, 100, 13), (2002, TRADE, -1, 100, 2)]
    result, fills = buy_once(
        [*rows, (2006, TRADE, -1, 100, 50)],
        entry="limit",
        latency_ms=5,
        hold_bars=2,
        fee_bps=0,
        fee_per_order=1,
    )
    assert fills == [
        [1500, 3, 100, "maker"],
        [2002, 2, 100, "maker"],
        [3005, 5, 100, "taker"],
    ]
    assert result.summary["fill_rate_pct"] == 100
    assert result.summary["net_profit"] == pytest.approx(-2)


def test_a_limit_that_stays_in_the_queue_is_missed():
    result, fills = buy_once([(1500, TRADE, -1, 100, 10)], entry="limit")
    assert (fills, result.summary["fill_rate_pct"]) == ([], 0)


def test_the_rest_of_a_limit_exit_goes_at_market():
    _, fills = buy_once([(2500, TRADE, 1, 125, 8)], exit_order="limit")
    assert fills[1:] == [[2500, 3, 125, "maker"], [3000, 5, 100, "taker"]]


def test_a_stop_fills_at_the_first_trade_beyond_it_even_in_the_sweep_that_entered():
    sweep = [(1500, TRADE, -1, price, 1) for price in (99.5, 98.5, 97)]
    _, fills = buy_once(sweep, entry="limit", stop_loss_bps=100)
    assert fills == [[1500, 10, 100, "maker"], [1500, 10, 98.5, "taker"]]


def test_a_target_needs_a_trade_past_it():
    rows = [
        (1500, TRADE, -1, 99, 1),
        (1600, TRADE, 1, 125, 1),
        (2600, TRADE, 1, 126, 1),
    ]
    _, fills = buy_once(rows, entry="limit", take_profit_bps=2500, hold_bars=3)
    assert fills[1] == [2600, 10, 125, "maker"]


def random_signals(bars, share, seed=0):
    draws = np.random.default_rng(seed).random(len(bars))
    return pd.Series(
        np.sign(draws - 0.5) * (abs(draws - 0.5) > 0.5 - share / 2), bars.index
    )


@pytest.mark.parametrize("has_book", [True, False])
def test_entries_are_the_naive_twins_fills(has_book):
    rows = [r for r in random_feed(1, 1500, faults=False) if has_book or r[1] == TRADE]
    bars = ao.load(ticks := ticks_of(rows))
    scores = pd.Series(np.resize([1.0, 0, 0, 0, -1, 0, 0, 0], len(bars)), bars.index)
    scores.iloc[-4:] = 0
    how = {
        "entry": "limit",
        "latency_ms": 21,
        "hold_bars": 2,
        "cash": 1e9,
        "size": 1e-6,
    }
    fills = ao.backtest(bars, scores, ticks=ticks, **BY_SIGN, **how).fills
    closes, checked = bars.index.asi8 + SECOND, 0
    for bar in np.flatnonzero(scores):
        side, times = (
            int(scores.iloc[bar]),
            closes[[bar, bar, bar + 1]] + [0, 21 * MS, 21 * MS],
        )
        own = fills[
            fills["time"].astype("i8").between(*times[1:]) & (fills["side"] == side)
        ]
        first = naive_fills(rows, side, *times, 1e9, 0.0)[:1]
        twin = naive_fills(rows, side, *times, 1000 / first[0][1], 0.0) if first else []
        assert own["time"].astype("i8").tolist() == [fill[0] for fill in twin]
        assert own["units"].tolist() == pytest.approx(
            [fill[2] for fill in twin], abs=1e-4
        )
        checked += len(twin)
    assert checked > 3


@pytest.fixture(scope="module")
def market():
    ticks = ao.simulate_ticks(400, seed=1).ticks
    bars = ao.load(ticks)
    return ticks, bars, random_signals(bars, 0.12)


@pytest.mark.parametrize("latency_ms", [0, 300, 2500])
def test_positions_pay_the_quotes_that_stand_after_the_latency(market, latency_ms):
    ticks, bars, scores = market
    weights = (scores.cumsum() % 3 / 100)[:380].replace(0, -0.01)
    result = ao.backtest(
        bars, ao.positions(weights), ticks=ticks, latency_ms=latency_ms
    )
    fills, fine = result.fills[:-1], ao.load(ticks, interval="100ms")
    assert len(fills) > 20
    assert ((fills["time"].astype("i8") - latency_ms * MS) % SECOND == 0).all()
    quotes = fine.iloc[fine.index.searchsorted(fills["time"]) - 1]
    best = np.where(fills["side"] > 0, quotes["ask"], quotes["bid"])
    assert fills["price"].tolist() == best.tolist()


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_paper_trader_makes_the_backtests_fills(market, settings):
    ticks, bars, scores = market
    settings = {**settings, **BY_SIGN, "start": bars.index[10], "cash": 20_000}
    expected = ao.backtest(bars[:120], scores, ticks=ticks, **settings)
    assert len(expected.fills) > 1
    trader, events = ao.PaperTrader(scores, **settings), ticks.table()
    seconds = events.groupby(events["time"].dt.floor("s"))
    for time in bars.index[:60]:
        trader.update(bars.loc[[time]], ticks=seconds.get_group(time))
    trader.update(bars[60:120], ticks=events[events["time"] >= bars.index[60]])
    pd.testing.assert_frame_equal(trader.result().fills, expected.fills)
    pd.testing.assert_series_equal(
        pd.Series(trader.result().summary), pd.Series(expected.summary)
    )


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_fills_add_up_and_later_ticks_change_none(market, settings):
    ticks, bars, scores = market
    result = ao.backtest(bars, scores, ticks=ticks, **settings, **BY_SIGN)
    fills = result.fills
    paid = (fills["side"] * fills["units"] * fills["price"] + fills["cost"]).sum()
    assert result.summary["net_profit"] == pytest.approx(-paid)
    assert fills["time"].is_monotonic_increasing
    events, cut = ticks.table(), bars.index[200]
    early = ao.backtest(
        bars[:200], scores, ticks=events[events["time"] < cut], **settings, **BY_SIGN
    )
    pd.testing.assert_frame_equal(*(f[f["time"] < cut] for f in (early.fills, fills)))


def test_a_sweeps_rows_a_comparison_and_an_audit_are_the_backtest(market):
    ticks, bars, scores = market
    fixed = {"ticks": ticks, "entry": "limit", **BY_SIGN}
    grid = {"latency_ms": [0, 700], "limit_offset_bps": [0, 1], "limit_bars": [2, 8]}
    sweep = ao.sweep(bars, scores, **fixed, **grid, size=[0.1, 1])
    for _, row in sweep.table.iterrows():
        own = {name: row[name] for name in (*grid, "size")}
        summary = ao.backtest(bars, scores, **fixed, **own).summary
        for key in ("net_profit", "gross_profit", "fill_rate_pct"):
            assert row[key] == pytest.approx(summary[key])
    assert sweep.table["net_profit"].nunique() > 12
    compared = ao.compare(bars, {"mine": scores}, **fixed, **own)
    assert compared.table["net_profit"].iloc[0] == pytest.approx(summary["net_profit"])
    audited = ao.audit(bars, scores, **fixed, **own)
    assert audited.verdict != "edge after costs"
    steps = audited.waterfall
    assert steps.loc["Spread and depth", "change"] < 0
    assert steps.loc["Latency", "change"] != 0
    assert steps.loc["Waiting for fills", "profit"] == pytest.approx(
        summary["gross_profit"]
    )


def test_what_ticks_cannot_do_is_refused(market):
    ticks, bars, scores = market
    events = ticks.table()
    for words, table, how in [
        ("needs ticks", bars, {"latency_ms": 5}),
        ("inside the ticks' range", bars, {"ticks": events[: len(events) // 2]}),
        ("same instrument", bars[["close"]] * 2, {"ticks": ticks}),
        ("protocol", bars, {"ticks": ticks, "protocol": "paper"}),
        ("one instrument", ao.universe({"a": bars, "b": bars}), {"ticks": ticks}),
    ]:
        with pytest.raises(ao.InputError, match=words):
            ao.backtest(table, scores, **how, direction="sign", threshold=0.5)


def test_the_command_fills_on_ticks_and_its_run_repeats(tmp_path, capsys):
    path = ao.simulate_ticks(1500, rate=10).ticks.save(tmp_path / "ticks.parquet")
    flags = ["--entry=limit", "--limit-bars=5", "--latency-ms=5", "--train-bars=400"]
    assert main(["backtest", f"--ticks={path}", *flags, f"--out={tmp_path}/a"]) == 0
    capsys.readouterr()
    again = ["backtest", f"--strategy={tmp_path}/a/run.json", "--no-report", "--json"]
    assert main(again) == 0
    how = {"entry": "limit", "limit_bars": 5, "latency_ms": 5, "train_bars": 400}
    expected = ao.backtest(ao.load(path), ticks=path, **how).summary["net_profit"]
    assert json.loads(capsys.readouterr().out)[0]["net_profit"] == pytest.approx(
        expected
    )
