import math

import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.research.auditing import search_cost
from aita_obs.research.sweeping import _search_cost
from tests.markets import random_walk
from tests.research.auditing import nulls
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
    assert audit.break_even_interval[0] > 0
    assert audit.verdict == "no edge found"
    assert "drift" in audit.sentence


def test_a_rise_by_day_that_the_nights_undo_is_drift():
    market = drifting(ao.simulate(6000, hours="09:00-12:00"), 4)
    market[["open", "high", "low", "close"]] *= np.exp(
        -4e-4 * 180 * (np.arange(6000) // 180)
    )[:, None]
    midday = pd.Series(np.arange(6000) % 180 // 8 == 10, market.index, dtype=float)
    audit = ao.audit(market, midday, direction="long", **FREE)
    assert audit.break_even_interval[0] > 0
    assert audit.verdict == "no edge found"


def test_stops_that_gain_on_either_side_are_no_edge():
    # Each bar jumps past the stop, which is filled at its level all the same.
    market = random_walk(3000)
    market["high"] = market[["open", "close"]].max(axis=1)
    market["low"] = market[["open", "close"]].min(axis=1)
    flattered = {"stop_loss_bps": 1, "stop_fill": "level", **FREE}
    result, audit = ao.backtest(market, **flattered), ao.audit(market, **flattered)
    assert result.edge_interval[0] > 0 > audit.break_even_interval[0]
    assert result.verdict == audit.verdict == "no edge found"
    assert "exits" in result.judgement.sentence
    assert audit.summary == ao.audit(market, stop_loss_bps=1, **FREE).summary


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


def test_a_sample_that_could_never_be_significant_is_too_little_data(noise):
    # Fourteen stretches all gaining is what coins do once in 16,384 times.
    bar = np.arange(len(noise))
    score = pd.Series(
        (bar % 2 == 0) & (bar // 63 % 4 == 3) & (bar < 63 * 56), noise.index
    )
    score &= bar % 63 < 46
    market = nulls.planted(noise, score * 1.0, 200, percentile=50)
    given = {"threshold": 0.5, "direction": "long", "trust_scores": True}
    alone = ao.audit(market, score * 1.0, **given)
    searched = ao.audit(market, score * 1.0, trials=999, **given)
    assert (alone.summary["blocks"], alone.verdict) == (14, "edge after costs")
    assert searched.verdict == "too little data"
    assert math.isnan(searched.detectable_edge_bps)


def test_a_spread_that_the_data_lacks_is_estimated_and_its_step_is_not_measured():
    market = nulls.bouncing(3000, 0, 70, copied_opens=True)
    audit = ao.audit(market)
    step = audit.waterfall.loc["Spread and depth"]
    assert audit.summary["estimated_spread_bps"] == pytest.approx(70, rel=0.1)
    assert not step["measured"]
    assert math.isnan(step["change"])
    assert "not measured" in " ".join(repr(audit).split())
    # Slippage that covers the spread is not charged a second time.
    covered = ao.backtest(market, slippage_bps=40).judgement.evidence
    assert covered.unstated_cost_bps == 0


def test_the_same_trades_at_other_sizes_and_fees_are_no_search(planted, audited):
    sweep = ao.sweep(planted, size=[0.1, 0.3333, 1], fee_bps=[8, 9, 10])
    assert ao.audit(sweep).p_value == pytest.approx(audited.p_value, rel=1e-6, abs=0)


def test_a_row_taken_from_a_sweep_remembers_the_search(noise):
    sweep = ao.sweep(noise, random_scores(noise, 40), **FREE)
    given = sweep.arguments(sweep.best)
    assert ao.audit(**given | {"search": None}).verdict == "edge after costs"
    audit = ao.audit(**given)
    assert (audit.verdict, audit.summary["tried"]) == ("no edge found", 40)
    assert sweep.result(sweep.best).judgement.sentence == audit.sentence
    assert ao.audit(ao.sweep(**given, hold_bars=[1, 2])).summary["tried"] == 42


def test_the_edge_against_delay_is_the_backtest_at_each_delay(planted, audited):
    for delay in (0, 2):
        row, alone = audited.delays.loc[delay], ao.backtest(planted, delay_bars=delay)
        for key in ("edge_bps", "gross_profit", "net_profit"):
            assert row[key] == pytest.approx(alone.summary[key])
    assert audited.delays["high_bps"][10] < audited.delays["low_bps"][0]


def test_the_waterfall_shows_what_waiting_costs_and_the_fee_saves(planted):
    limits = {"entry": "limit", "exit_order": "limit", "hold_bars": 2}
    profit = ao.audit(planted, maker_fee_bps=1, **limits).waterfall["profit"]

    def alone(key, **settings):
        return ao.backtest(planted, book_costs=False, **settings).summary[key]

    assert profit["Your exits"] == pytest.approx(alone("gross_profit", hold_bars=2))
    assert profit["Waiting for fills"] == pytest.approx(alone("gross_profit", **limits))
    assert profit["Fees"] == alone("net_profit", **limits)
    assert profit["Maker's fee"] == alone("net_profit", maker_fee_bps=1, **limits)
    assert profit["Maker's fee"] > profit["Fees"]


def test_the_waterfall_has_a_step_for_funding(noise):
    funded = noise.assign(funding_rate=1e-3 * (np.arange(len(noise)) % 96 == 0))
    audit = ao.audit(funded, direction="short", hold_bars=20, **FREE)
    steps, paid = audit.waterfall, audit.result.summary["funding"]
    assert steps.loc["Funding", "change"] == pytest.approx(-paid, rel=0.1)
    assert paid < 0


def test_a_universe_of_one_gets_the_same_audit(planted, audited):
    audit = ao.audit(ao.universe({"only": planted}))
    assert audit.sentence == audited.sentence
    for name in ("waterfall", "delays", "moves", "controls"):
        pd.testing.assert_frame_equal(getattr(audit, name), getattr(audited, name))


def test_a_universe_is_audited_in_one_account(tmp_path):
    coins = dict(ao.simulate_universe(3, 3000, edge_bps=10))
    late = next(iter(coins))
    coins[late] = coins[late].iloc[1000:2500]
    audit = ao.audit(ao.universe(coins), fee_bps=1)
    assert audit.verdict == "edge after costs"
    assert (audit.controls["trades"] == len(audit.result.trades)).all()
    assert audit.moves["move_bps"][1] == pytest.approx(
        audit.summary["edge_bps"], rel=0.2
    )
    assert (audit.save(tmp_path / "out") / "delays.csv").exists()


def test_a_pairs_reversal_is_gone_a_bar_later(noise):
    first = noise[["open", "close"]]
    gap = np.exp(np.random.default_rng(0).normal(0, 5e-4, len(first)))
    second = first.assign(close=first.close * gap, open=first.open * np.roll(gap, 1))
    audit = ao.audit(
        ao.pair(first, second), lambda bars: bars.close.diff().abs(), **FREE
    )
    at_once, later = audit.delays.loc[0], audit.delays.loc[1]
    assert at_once["edge_bps"] == pytest.approx(audit.result.summary["edge_bps"])
    assert at_once["low_bps"] > 2 > later["high_bps"]
    assert not audit.summary["suspected_look_ahead"]


def test_positions_are_judged_on_timing_even_in_a_falling_market(noise):
    score = nulls.random_score(noise, 0)
    wanted = ao.positions((score > 0.5) * 1.0)
    rising = ao.audit(drifting(noise, 3), wanted, **FREE)
    assert rising.summary["net_profit"] > 0
    assert rising.verdict == "no edge found"
    timed = drifting(nulls.planted(noise, score, 2, percentile=50), -3)
    falling = ao.audit(timed, wanted, trust_scores=True, **FREE)
    assert falling.summary["net_profit"] < 0
    assert falling.verdict == "edge below costs"
    assert falling.waterfall.loc["Your timing", "change"] > 0


def test_a_veto_is_set_beside_no_filter_and_a_volatility_filter(noise, tmp_path):
    warning, always = nulls.random_score(noise, 0), pd.Series(0.5, noise.index)
    crashing = nulls.planted(noise, warning, -100, percentile=98)
    given = {"threshold": 0.98, "veto_bars": 2, "trust_scores": True, **FREE}
    audit = ao.audit(crashing, ao.positions(always, veto=warning), **given)
    runs, plain = audit.veto.runs, ao.backtest(crashing, ao.positions(always), **FREE)
    for name, result in (("With the veto", audit.result), ("Unfiltered", plain)):
        figures = [
            result.summary[key] for key in ("net_return_pct", "max_drawdown_pct")
        ]
        figures.append(100 * result.returns.min())
        assert runs.loc[name].iloc[:3].tolist() == pytest.approx(figures)
    assert (
        runs["aside_pct"]["Volatility filter"] == runs["aside_pct"]["With the veto"] > 3
    )
    assert (
        audit.veto.sentence.count("improves the return and improves the drawdown") == 2
    )
    for shown in (audit, audit.result):
        assert "Volatility filter" in repr(shown)
    assert (audit.save(tmp_path / "out") / "veto_differences.csv").exists()


def test_a_sweep_of_positions_allows_for_its_rows(noise):
    trend = ao.positions(lambda bars: np.sign(bars.close.diff(20)), veto="EC")
    audit = ao.audit(ao.sweep(noise, trend, veto_bars=[1, 10, 100], **FREE))
    assert (
        audit.summary["p_value_alone"]
        < audit.p_value
        < 3 * audit.summary["p_value_alone"]
    )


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
    assert 7 <= round(audit.p_value / audit.summary["p_value_alone"], 6) <= 10
    assert audit.result.judgement.sentence == audit.sentence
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
