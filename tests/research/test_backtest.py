import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.reporting import to_json
from tests.markets import minutes, random_walk

MARKET = ao.simulate(2000, seed=5)

trading = st.fixed_dictionaries(
    {
        "hold_bars": st.integers(1, 5),
        "delay_bars": st.integers(0, 2),
        "momentum_bars": st.integers(1, 4),
        "direction": st.sampled_from(["reversion", "momentum", "long"]),
    }
)


@settings(max_examples=25)
@given(st.integers(400, 1990), st.booleans(), trading)
def test_later_bars_change_no_earlier_score_signal_or_fill(cut, cut_off, changes):
    other = MARKET[:cut] if cut_off else MARKET.copy()
    if not cut_off:
        other.iloc[cut:] = ao.simulate(2000, seed=6).to_numpy()[cut:]
        other.loc[other.index[cut], ["volume", "buy_volume"]] *= 50
    whole, changed = (
        ao.backtest(market, "EC", **changes) for market in (MARKET, other)
    )
    for name in ("scores", "normalised", "threshold", "signals"):
        assert getattr(whole, name)[:cut].equals(getattr(changed, name)[:cut])
    assert whole.equity[: cut - 1].equals(changed.equity[: cut - 1])
    entries = [
        run.trades.loc[
            run.trades.entry_time < MARKET.index[cut], ["entry_time", "units"]
        ]
        for run in (whole, changed)
    ]
    assert entries[0].equals(entries[1])


@pytest.mark.parametrize(
    "costs", [{"fee_bps": 0}, {"fee_bps": 50}, {"fee_per_order": 99}]
)
def test_gross_profit_and_edge_do_not_move_with_the_fee(costs):
    usual, other = ao.backtest(MARKET).summary, ao.backtest(MARKET, **costs).summary
    for key in ("gross_profit", "edge_bps", "edge_se_bps", "break_even_bps"):
        assert other[key] == usual[key]
    assert other["net_profit"] != usual["net_profit"]


def test_the_summary_agrees_with_the_series_and_the_trades():
    result = ao.backtest(ao.simulate(6000), "EC", hold_bars=3)
    summary, trades, returns = result.summary, result.trades, result.returns
    won = trades.net_profit > 0
    assert summary["net_profit"] == pytest.approx(trades.net_profit.sum())
    assert summary["net_profit"] == pytest.approx(result.equity.iloc[-1] - 1500)
    assert summary["gross_profit"] == pytest.approx(result.gross_equity.iloc[-1] - 1500)
    assert summary["edge_bps"] == pytest.approx(trades.return_bps.mean())
    assert summary["edge_se_bps"] == pytest.approx(trades.return_bps.sem())
    assert summary["long_trades"] == (trades.side == 1).sum()
    assert summary["win_rate_pct"] == pytest.approx(100 * won.mean())
    assert summary["profit_factor"] == pytest.approx(
        -trades.net_profit[won].sum() / trades.net_profit[~won].sum()
    )
    assert summary["sharpe"] == pytest.approx(returns.mean() / returns.std() * 365**0.5)
    assert summary["net_return_pct"] == pytest.approx(100 * ((1 + returns).prod() - 1))
    assert (result.equity[:301] == 1500).all()
    assert (result.normalised > result.threshold)[result.signals != 0].all()


def test_bars_before_start_train_and_end_is_exclusive():
    start, end = MARKET.index[[1500, 1900]]
    part = ao.backtest(MARKET, "EC", start=start, end=end)
    assert part.signals.equals(ao.backtest(MARKET, "EC").signals[1500:1900])
    assert part.summary["bars"] == 400


def test_buy_and_hold_covers_only_the_bars_that_could_be_traded():
    opens = [*np.linspace(80, 99, 100), *np.linspace(100, 90, 50)]
    market = pd.DataFrame({"open": opens, "close": opens}, minutes(150))
    result = ao.backtest(market, pd.Series(1.0, market.index), min_scores=99)
    fees = 0.0008 * (1500 + 1350)
    assert result.summary["buy_hold_profit"] == pytest.approx(-150 - fees)
    assert result.stake_benchmark.iloc[-1] == pytest.approx(
        1500 - 0.3333 * (150 + fees)
    )


@pytest.mark.parametrize("protocol", ["causal", "paper"])
def test_a_constant_score_makes_no_trade_and_no_false_zero(protocol):
    result = ao.backtest(MARKET, pd.Series(0.1, MARKET.index), protocol=protocol)
    saved = json.loads(to_json(result.summary), parse_constant=pytest.fail)
    assert result.trades.empty
    assert (result.equity == 1500).all()
    assert saved["net_return_pct"] == saved["max_drawdown_pct"] == 0
    for key in ("sharpe", "win_rate_pct", "profit_factor", "edge_bps"):
        assert saved[key] is None


@pytest.mark.parametrize("protocol", ["paper", "paper-printed"])
def test_the_paper_protocols_equal_the_papers_loop(protocol):
    market = random_walk(4000)
    result = ao.backtest(market, "EC", protocol=protocol, fee_bps=200)
    close, scores = market.close.to_numpy(), result.scores.to_numpy()
    budget, fees = 1500.0, 0.0
    for t in np.flatnonzero(scores > np.nanpercentile(scores, 95)):
        if protocol == "paper-printed":
            change = (close[t - 1] - close[t]) / close[t - 1]
        elif t + 1 < len(close):
            change = -np.sign(close[t] - close[t - 1]) * (close[t + 1] / close[t] - 1)
        else:
            continue
        fees += 0.02 * 0.3333 * budget
        budget += 0.3333 * budget * change
    assert result.summary["gross_profit"] == pytest.approx(budget - 1500)
    assert result.summary["costs"] == pytest.approx(fees)
    assert result.equity.iloc[-1] < 0
    assert result.summary["uses_future"] is True
    assert (result.normalised.min(), result.normalised.max()) == (0, 1)
    days = [close[0], *market.close.resample("D").last()]
    daily_sum = pd.Series(days).pct_change().sum()
    assert result.summary["buy_hold_profit"] == pytest.approx(1500 * daily_sum)


def test_the_paper_window_flags_1311_bars(shared):
    market = ao.load(shared / "data" / "okx_btc.parquet")
    window = {"start": "2024-12-26", "end": "2025-01-13T04:44"}
    result = ao.backtest(market, "EC", protocol="paper", **window)
    assert result.summary["bars"] == 26_204
    assert (result.normalised > result.threshold).sum() == 1311


def test_a_planted_edge_is_found_and_none_is_invented():
    for edge_bps, found in [(0, False), (20, True)]:
        summary = ao.backtest(ao.simulate(edge_bps=edge_bps)).summary
        assert (summary["edge_bps"] > 3 * summary["edge_se_bps"]) == found


def test_the_unit_of_volume_changes_no_signal():
    market = random_walk(3000)
    contracts = market.assign(volume=market.volume * 50_000)
    assert ao.backtest(contracts).signals.equals(ao.backtest(market).signals)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"market": MARKET[:200]}, "Too few bars"),
        ({"market": MARKET[:1], "protocol": "paper"}, "more bars"),
        ({"model": "ECC"}, "Did you mean EC"),
        ({"model": 3}, "not a model"),
        ({"fee": 3}, "Did you mean fee_bps"),
        ({"start": "2050-01-01"}, "data runs from"),
        ({"model": MARKET.volume, "features": ["return"]}, "would be ignored"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(**{"market": MARKET} | arguments)


def test_a_result_shows_itself_in_a_notebook():
    result = ao.backtest(MARKET)
    assert "simulated" in repr(result)
    assert "<table" in result._repr_html_()
    assert len(result.plot().axes) >= 4


def test_a_predictor_of_falls_shows_the_short_side_beside_the_default():
    market, early = ao.simulate(5000), {"predictor_refit_bars": 3000}
    result = ao.backtest(market, "LR:POT", **early)
    short = ao.backtest(market, "LR:POT", direction="short", **early)
    assert result.always_short["net_profit"] == short.summary["net_profit"]
    assert "Direction" in repr(result)
    assert "Direction" not in repr(short)


def test_the_cause_comes_first_when_every_fit_fails():
    greedy = ao.detector("KNN", n_neighbors=5000)
    for model in (greedy, ao.ensemble(["EC", greedy])):
        with pytest.raises(ao.InputError, match=r"^KNN needs at least 5,?001"):
            ao.backtest(MARKET, model)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"model": "all"}, "use compare"),
        ({"model": dict}, r"Pass dict\(\)"),
        ({"start": MARKET.index[-1]}, "Only 1 lie between start and end"),
        ({"start": "0001-01-01T00:00+05:00"}, "start must be"),
        ({"cash": 10**400}, "cash must be"),
        ({"tune": np.ones(2)}, "tune must be"),
    ],
)
def test_a_mistaken_argument_gets_its_own_remedy(given, message):
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(MARKET, **given)


@pytest.mark.parametrize(
    ("own", "given"),
    [
        ({"features": "paper"}, {"features": "extended"}),
        ({"other": MARKET}, {"other": MARKET}),
        ({}, {"score_stamps": "known"}),
    ],
)
def test_an_input_that_no_model_would_use_is_refused(own, given):
    with pytest.raises(ao.InputError, match=f"^{next(iter(given))}.* would be ignored"):
        ao.backtest(MARKET, ao.predictor("LR:ANY", **own), **given)


def test_a_comparison_records_what_a_recipe_can_and_cannot_hold():
    near, far = (ao.detector("KNN", n_neighbors=k) for k in (3, 9))
    recipe = ao.compare(MARKET, {"a": near, "b": "EC"}, percentiles={"a": 90}).recipe
    assert recipe == {
        "model": ["KNN", "EC"],
        "params": {"KNN": {"n_neighbors": 3}},
        "percentiles": {"KNN": 90},
    }
    assert "python_only" in ao.compare(MARKET, [near, far]).recipe
    late = ao.compare(MARKET, ["EC", MARKET.volume[900:]], score_stamps="bar")
    assert "python_only" in late.results["EC"].recipe
