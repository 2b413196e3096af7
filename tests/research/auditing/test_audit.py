import math

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.auditing import search_cost
from aita_obs.research.sweeping import _search_cost
from tests.markets import random_walk
from tests.research.auditing.nulls import drifting

FREE = {"fee_bps": 0, "book_costs": False}


@pytest.fixture(scope="module")
def noise():
    return ao.simulate(4000, seed=1, interval="5min")


@pytest.fixture(scope="module")
def planted():
    return ao.simulate(4000, seed=1, interval="5min", edge_bps=15)


@pytest.fixture(scope="module")
def audited(planted):
    return ao.audit(planted)


def random_scores(market, count):
    draws = np.random.default_rng(0).random((count, len(market)))
    return {f"noise {n}": pd.Series(row, market.index) for n, row in enumerate(draws)}


def test_each_verdict_has_its_case(noise, planted, audited):
    assert ao.audit(noise.iloc[:600]).verdict == "too little data"
    assert ao.audit(noise).verdict == "no edge found"
    assert audited.verdict == "edge below costs"
    assert ao.audit(planted, fee_bps=1).verdict == "edge after costs"


def test_a_margin_over_costs_that_luck_explains_is_below_costs(planted, audited):
    audit = ao.audit(planted, fee_bps=0.95 * audited.break_even_bps, book_costs=False)
    assert audit.summary["net_profit"] > 0
    assert audit.verdict == "edge below costs"
    assert audit.sentence.endswith("could be luck.")


def test_a_burst_of_trades_is_too_little_data(noise):
    scores = pd.Series(0.0, noise.index)
    scores.iloc[3000:3160:2] = 1
    audit = ao.audit(noise, scores)
    assert audit.summary["trades"] == 80
    assert audit.verdict == "too little data"


@pytest.mark.parametrize(("bars", "model"), [(200, "EC"), (900, lambda b: b.close * 0)])
def test_no_trade_is_a_verdict_and_no_error(noise, bars, model, tmp_path):
    audit = ao.audit(noise.iloc[:bars], model)
    assert audit.verdict == "too little data"
    assert math.isnan(audit.p_value)
    assert "simulated" in repr(audit)
    assert "Too little data" in audit._repr_html_()
    assert (audit.save(tmp_path / "out") / "report.html").exists()


def test_the_waterfall_joins_the_papers_backtests_to_the_net_one(planted, audited):
    profit = audited.waterfall["profit"]
    for place, protocol in enumerate(["paper-printed", "paper"]):
        paper = ao.backtest(planted, protocol=protocol).summary
        assert profit.iloc[place] == paper["gross_profit"]
    causal = ao.backtest(planted)
    assert profit["Next-open fills"] == causal.summary["gross_profit"]
    assert (
        profit["Fees"] == ao.backtest(planted, book_costs=False).summary["net_profit"]
    )
    assert profit.iloc[-1] == causal.summary["net_profit"]
    gains = causal.signals * (planted.close.shift(-1) / planted.close - 1)
    by_hand = 1500 * ((1 + 0.3333 * gains).prod() - 1)
    assert profit["No look-ahead"] == pytest.approx(by_hand)
    assert audited.waterfall["uses_future"].tolist() == [True] * 2 + [False] * 4


@pytest.mark.parametrize(
    "changes",
    [
        {"hold_bars": 4, "delay_bars": 1, "slippage_bps": 1, "fee_per_order": 0.1},
        {"exit": "next-signal", "carry_bps_per_day": 2, "refit_bars": 700},
        {"stop_loss_bps": 9, "take_profit_bps": 20, "hold_bars": 9},
        {"hold_bars": 30, "calendar": "XETR"},
    ],
)
def test_settings_beyond_the_paper_leave_the_waterfall_whole(noise, changes):
    both = {"direction": "momentum", "momentum_bars": 2, "start": "2024-01-03"}
    both |= {key: changes[key] for key in changes.keys() & {"calendar"}}
    audit = ao.audit(noise, **both | changes)
    profit, causal = audit.waterfall["profit"], ao.backtest(noise, **both | changes)
    paper = ao.backtest(noise, protocol="paper", **both)
    assert profit.notna().all()
    assert profit.iloc[1] == paper.summary["gross_profit"]
    assert profit["Your exits"] == causal.summary["gross_profit"]
    assert profit.iloc[-1] == causal.summary["net_profit"]
    assert audit.controls.loc["Random times", "trades"] == len(causal.trades)


def test_bid_ask_bounce_vanishes_with_tradable_fills():
    closes = random_walk(3000)[["close"]]
    closes["close"] *= 1 + np.random.default_rng(5).choice([-2e-3, 2e-3], 3000)
    audit = ao.audit(closes, lambda bars: bars.close.pct_change().abs())
    per_trade = audit.waterfall["mean_trade_bps"]
    assert per_trade["No look-ahead"] > 10
    assert abs(per_trade["Next-close fills"]) < 6
    assert audit.verdict == "no edge found"


def test_a_paper_protocol_never_gets_the_verdict(planted, audited):
    audit = ao.audit(planted, protocol="paper-printed")
    assert audit.summary == audited.summary
    assert any("causal protocol" in note for note in audit.notes)


def test_a_long_score_in_a_rising_market_is_drift(noise):
    audit = ao.audit(drifting(noise, 5), direction="long", hold_bars=10, **FREE)
    assert audit.break_even_interval[0] < 0 < audit.break_even_interval[1]
    assert audit.verdict == "no edge found"
    assert "drift" in audit.sentence


def test_a_rise_by_day_that_the_nights_undo_is_drift():
    market = drifting(ao.simulate(6000, hours="09:00-12:00"), 4)
    market[["open", "high", "low", "close"]] *= np.exp(
        -4e-4 * 180 * (np.arange(6000) // 180)
    )[:, None]
    midday = pd.Series(np.arange(6000) % 180 // 8 == 10, market.index, dtype=float)
    audit = ao.audit(market, midday, direction="long", **FREE)
    assert audit.break_even_interval[0] < 0 < audit.break_even_interval[1]
    assert audit.verdict == "no edge found"


def test_stops_that_gain_on_either_side_are_no_edge():
    # Each bar jumps past the stop, so a fill at its level would gain on either side.
    market = random_walk(3000)
    market["high"] = market[["open", "close"]].max(axis=1)
    market["low"] = market[["open", "close"]].min(axis=1)
    audit = ao.audit(market, stop_loss_bps=1, **FREE)
    assert audit.break_even_interval[0] < 0 < audit.break_even_interval[1]
    assert audit.verdict == "no edge found"


def test_the_cost_curve_is_the_backtest_at_each_cost(planted, audited):
    curve = audited.cost_curve["net_profit"]
    for cost in curve.index[[0, 9, -1]]:
        alone = ao.backtest(planted, fee_bps=cost, book_costs=False).summary
        assert curve[cost] == pytest.approx(alone["net_profit"])
    low, high = audited.break_even_interval
    assert low < audited.break_even_bps == alone["break_even_bps"] < high
    assert curve[:low].min() > 0 > curve[high:].max()


def test_the_move_after_a_signal_matches_pandas(planted, audited):
    signals = audited.result.signals
    for bars in (1, 7):
        move = signals * (planted.open.shift(-1 - bars) / planted.open.shift(-1) - 1)
        row = audited.moves.loc[bars]
        assert row["move_bps"] == pytest.approx(1e4 * move[signals != 0].mean())
        assert row["low_bps"] < row["move_bps"] < row["high_bps"]


def test_controls_trade_as_often_and_as_long_as_the_model(audited):
    controls = audited.controls
    assert (controls["trades"] == len(audited.result.trades)).all()
    held = controls["bars_held"]
    assert held.tolist() == pytest.approx([held["The model"]] * 3, rel=0.01)
    assert controls.loc["The model", "net_profit"] == audited.summary["net_profit"]
    # The edge is planted after large moves, among other places.
    edge = controls["edge_bps"]
    assert edge["Largest moves"] > controls.loc["Random times", "high_bps"]


def test_the_seed_decides_all_that_is_random(planted, audited):
    assert repr(ao.audit(planted)) == repr(audited)
    other = ao.audit(planted, seed=1)
    assert other.p_value != audited.p_value
    assert other.p_value == pytest.approx(audited.p_value, rel=0.2)


def test_trials_elsewhere_raise_the_bar(planted, audited):
    audit = ao.audit(planted, trials=99)
    assert audit.p_value == pytest.approx(100 * audited.p_value, abs=0)
    assert audit.detectable_edge_bps > 1.5 * audited.detectable_edge_bps
    assert audit.search.luck_sharpe > audited.search.luck_sharpe == 0


def test_the_best_of_many_noise_scores_is_no_edge(noise):
    scores = random_scores(noise, 40)
    audit = ao.audit(noise, scores, **FREE)
    alone = ao.audit(noise, scores[audit.summary["model"]], **FREE)
    assert alone.verdict == "edge after costs"
    assert audit.verdict == "no edge found"
    assert audit.search.deflated_sharpe < 0.95
    assert audit.summary["uses_future"] is None
    assert len(audit.candidates) == audit.summary["tried"] == 40


def test_a_real_edge_is_picked_from_among_noise_and_failures(planted):
    models = random_scores(planted, 2) | {"real": "EC", "broken": lambda bars: 1 / 0}
    audit = ao.audit(planted, models, fee_bps=1)
    assert (audit.verdict, audit.summary["model"]) == ("edge after costs", "real")
    assert audit.summary["tried"] == audit.search.tried == 4
    assert audit.search.spa_p_value < 0.05
    assert any("broken could not be run" in note for note in audit.notes)


def test_a_sweep_is_judged_on_its_best_row(planted, monkeypatch):
    sweep = ao.sweep(planted, "EC", percentile=[90, 95], hold_bars=[1, 3], fee_bps=1)
    audit, best = ao.audit(sweep, trials=6), sweep.table.loc[sweep.best]
    assert audit.verdict == "edge after costs"
    assert audit.waterfall["profit"].iloc[-1] == pytest.approx(best["net_profit"])
    assert audit.p_value == 10 * audit.summary["p_value_alone"]
    assert audit.search == search_cost(sweep, trials=6)
    assert audit.search.sharpe == pytest.approx(best["sharpe"])
    assert ao.audit(planted, sweep, trials=6).summary == audit.summary

    monkeypatch.setattr(_search_cost, "MOST_SETTINGS", 3)
    capped = search_cost(sweep, trials=6)
    assert capped.deflated_sharpe == audit.search.deflated_sharpe
    assert math.isnan(capped.overfitting_probability)
    assert "up to 3 settings" in capped.notes[0]


def test_a_row_that_hardly_trades_does_not_hide_an_edge(planted):
    sweep = ao.sweep(planted, "EC", percentile=[95, 99.9], fee_bps=30)
    audit = ao.audit(sweep)
    assert (sweep.best, audit.summary["row"]) == (1, 0)
    assert audit.verdict == "edge below costs"


def test_inputs_that_would_be_ignored_are_refused(noise, planted):
    sweep = ao.sweep(noise, "EC", hold_bars=[1, 2])
    with pytest.raises(ao.InputError, match="fee_bps would be ignored"):
        ao.audit(sweep, fee_bps=1)
    with pytest.raises(ao.InputError, match="other bars"):
        ao.audit(planted, sweep)
    with pytest.raises(ao.InputError, match="trials must be"):
        ao.audit(noise, trials=-1)
    with pytest.raises(ao.InputError, match="looks ahead"):
        ao.audit(noise, lambda bars: bars.close.shift(-1))


def test_a_models_name_stays_text(planted, tmp_path):
    name = "=<script>$x^$[/bold]"
    audit = ao.audit(planted, {name: "EC"})
    folder = audit.save(tmp_path / "out")
    for html in ((folder / "report.html").read_text("utf-8"), audit._repr_html_()):
        assert name not in html
        assert "&lt;script&gt;" in html
    assert name in repr(audit)
    assert pd.read_csv(folder / "summary.csv").loc[0, "model"] == f"'{name}"
    audit.plot().savefig(tmp_path / "plot.png", dpi=20)
