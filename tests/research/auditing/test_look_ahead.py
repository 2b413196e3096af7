import pandas as pd
import pytest

import aita_obs as ao
from tests.research.auditing import nulls

pytestmark = pytest.mark.filterwarnings("ignore:Suspected look-ahead")


@pytest.fixture(scope="module")
def noise():
    return nulls.flipped(ao.simulate(8000), 0)


def test_every_kind_of_leak_is_suspected(noise):
    ways = nulls.leaks(noise)
    del ways["240 bars, held 60"]
    ways["40 bars, held 10"] = ways["a Series"] | {
        "model": nulls.future_return(noise, 40),
        "hold_bars": 10,
    }
    verdicts = {name: ao.backtest(**given).verdict for name, given in ways.items()}
    assert verdicts == dict.fromkeys(ways, "suspected look-ahead")


def test_the_finding_opens_every_output_and_says_how_to_clear_it(noise, tmp_path):
    given = nulls.leaks(noise)["features"]
    result, audit = ao.backtest(**given), ao.audit(**given)
    assert audit.sentence.startswith("Suspected look-ahead: ")
    assert "trust_scores=True" in audit.sentence
    assert audit.sentence == result.judgement.sentence
    for shown in (result, audit):
        assert "uspected look-ahead" in " ".join(repr(shown).split())


def test_trust_clears_it_and_is_recorded(noise):
    leak = nulls.future_return(noise, 1)
    audit = ao.audit(noise, leak, direction="long", fee_bps=1, trust_scores=True)
    assert audit.verdict == "edge after costs"
    assert audit.summary["trust_scores"]
    assert "trust_scores" in repr(audit)
    assert "trust_scores" in repr(audit.result)


def test_a_leak_that_leaves_the_side_to_the_last_move_is_suspected(noise):
    reverses = -nulls.future_return(noise, 1) * noise["close"].pct_change()
    assert ao.backtest(noise, reverses).verdict == "suspected look-ahead"


def test_a_leak_on_few_bars_is_suspected(noise):
    coming = nulls.future_return(noise, 1)
    rare = (coming > 0) & (nulls.random_score(noise, 0) > 0.98)
    result = ao.backtest(noise, rare * 1.0, direction="long")
    assert result.verdict == "suspected look-ahead"


def test_a_leak_that_the_delay_cannot_earn_is_not_held_against_a_run(noise):
    result = ao.backtest(noise, nulls.future_return(noise, 1), delay_bars=2)
    assert result.judgement.suspicion is None


def test_a_leak_is_found_in_a_sweep_a_comparison_and_positions(noise):
    leak = nulls.future_return(noise, 3)
    sweep = ao.sweep(noise, leak, direction="long", hold_bars=[1, 3])
    table = ao.compare(noise, {"leak": leak, "EC": "EC"}, direction="long").table
    assert "Suspected look-ahead in the best row" in " ".join(repr(sweep).split())
    assert ao.audit(sweep).verdict == "suspected look-ahead"
    assert table["verdict"].tolist() == ["suspected look-ahead", "no edge found"]
    assert (
        ao.audit(noise, ao.positions((leak > 0) * 1.0)).verdict
        == table["verdict"]["leak"]
    )


def test_a_leak_in_one_instrument_is_named():
    coins = ao.simulate_universe(3, 3000)
    scores = pd.DataFrame({name: nulls.random_score(coins[name], 0) for name in coins})
    leaking = scores.columns[1]
    scores[leaking] = nulls.future_return(coins[leaking], 1)
    found = ao.backtest(coins, scores, direction="long").judgement
    assert found.suspicion.startswith(f"on {leaking} the score tracks the move")


@pytest.mark.parametrize("copied_opens", [False, True])
def test_honest_scores_that_foresee_bounce_are_not_suspected(copied_opens):
    market = nulls.bouncing(4000, 0, 50, 0.77, copied_opens)
    for score in nulls.honest_scores(market).values():
        assert ao.backtest(market, score, hold_bars=4).judgement.suspicion is None


def test_honest_scores_on_real_bars_are_not_suspected(shared):
    market = ao.load(shared / "data" / "two_venues" / "okx_eth.parquet").iloc[:20_000]
    for score in nulls.honest_scores(market).values():
        assert ao.backtest(market, score, hold_bars=30).judgement.suspicion is None


def test_a_suspected_function_is_never_said_to_be_free_of_the_future(noise):
    leak = nulls.future_return(noise, 1)

    def scaled(bars):
        return leak.reindex(bars.index) / bars["close"]

    with pytest.warns(UserWarning, match="Suspected look-ahead"):
        audit = ao.audit(noise, scaled, direction="long")
    assert audit.summary["uses_future"] is None
    assert audit.result.summary["uses_future"] is None


def test_knowing_only_the_size_of_a_later_move_is_suspected(noise):
    result = ao.backtest(noise, nulls.future_return(noise, 4).abs(), hold_bars=4)
    assert "the size of the move over the next 4 bars" in result.judgement.suspicion


@pytest.mark.parametrize("window", [60, 500, 3000])
def test_a_pairs_distance_from_its_average_is_not_suspected(shared, window):
    okx, binance = (
        ao.load(shared / "data" / "two_venues" / f"{venue}_btc.parquet").iloc[:20_000]
        for venue in ("okx", "binance")
    )
    ratio = (okx["close"] / binance["close"]).dropna()
    score = (ratio.rolling(window).mean() - ratio) / ratio.rolling(window).std()
    result = ao.backtest(ao.pair(okx, binance), score, direction="sign", hold_bars=10)
    assert result.judgement.suspicion is None


@pytest.mark.parametrize("horizon", [1, 2])
def test_a_forecast_from_a_leaking_feature_opens_with_the_suspicion(noise, horizon):
    size = noise["close"].pct_change().abs()
    leaking, honest = (
        ao.forecast(noise, "NR", features=each.to_frame("size"), horizon=horizon)
        for each in (size.shift(-horizon), size)
    )
    assert leaking.summary["suspected_look_ahead"]
    assert "Suspected look-ahead: the feature size tracks" in repr(leaking)
    assert not honest.summary["suspected_look_ahead"]


def test_a_few_long_positions_among_many_brief_ones_set_the_horizon(noise):
    sides = nulls.future_return(noise, 100).gt(0) * 2.0 - 1
    result = ao.backtest(noise, ao.positions(sides))
    assert "the move over the next 128 bars" in result.judgement.suspicion
