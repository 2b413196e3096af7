from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from tests.research.alerts.thin import at, coin, learnt

COLUMNS = ["time", "end", "peak_time", "score", "kind", "reason"]
FIXED = ["time", "kind", "reason"]
pytestmark = pytest.mark.filterwarnings("ignore:No alert could be raised")


def volume_surge(bars):
    return bars["volume"] / bars["volume"].rolling(60).mean()


def model_named(name):
    return {"learnt": learnt, "function": lambda: volume_surge}.get(
        name, lambda: name
    )()


@pytest.mark.parametrize("name", [None, "EC", "mean:EC+HBOS", "function", "learnt"])
def test_a_pump_after_hours_of_silence_is_caught_on_its_first_bar(name):
    found = ao.alerts(coin(), model_named(name), per_day=1)
    assert list(found.columns) == COLUMNS
    assert at(6.75) in found["time"].tolist()
    assert len(found) <= 12


def test_the_reason_has_the_bars_own_figures():
    pump = ao.alerts(coin(), per_day=0.2).set_index("time").loc[at(6.75)]
    assert pump["kind"] == "buying"
    # 120 trades each lift the price by a thousandth: exp(0.12) is 1.127.
    assert pump["reason"].startswith("rose 13%, ")
    assert "; 60 buy orders, " in pump["reason"]
    assert "; 60 buys through several prices" in pump["reason"]


def test_a_crash_in_plain_candles_is_selling():
    bars = ao.simulate(4000)[["open", "high", "low", "close", "volume"]]
    crash = bars.index[3800]
    bars.loc[bars.index > crash, ["open", "high"]] *= 0.9
    bars.loc[crash:, ["low", "close"]] *= 0.9
    bars.loc[crash, "volume"] *= 30
    incident = ao.alerts(bars, per_day=0.5).set_index("time").loc[crash]
    assert incident["kind"] == "selling"
    assert incident["reason"].startswith("fell 1")


@pytest.mark.parametrize(
    ("merge", "expected"),
    [(30, [(100, 160, 130), (191, 191, 191)]), (31, [(100, 191, 191)])],
)
def test_flags_close_together_are_one_incident(merge, expected):
    bars = ao.simulate(400)
    scores = pd.Series(0.0, bars.index)
    scores.iloc[[100, 130, 160, 191]] = [2, 4, 3, 5]
    found = ao.alerts(bars, scores, threshold=1, merge_minutes=merge)
    spans = found[COLUMNS[:3]].apply(bars.index.get_indexer)
    assert list(spans.itertuples(index=False, name=None)) == expected
    assert found["score"].iloc[-1] == 5


@pytest.mark.parametrize("per_day", [0.5, 3])
def test_noise_spends_its_budget(per_day):
    index = pd.date_range("2024", periods=200 * 288, freq="5min", tz="UTC")
    rng = np.random.default_rng(0)
    bars = pd.DataFrame({"close": 100 + rng.random(len(index))}, index)
    scores = pd.Series(rng.standard_cauchy(len(index)), index)
    found = ao.alerts(bars, scores, per_day=per_day)
    assert len(found) / 200 == pytest.approx(per_day, rel=0.25)


def test_daily_bars_are_not_all_alerts_by_default():
    bars = ao.simulate(2000).set_axis(pd.date_range("2015", periods=2000, tz="UTC"))
    assert 5 <= len(ao.alerts(bars[["open", "high", "low", "close", "volume"]])) <= 40


@pytest.mark.parametrize("name", [None, "EC", "learnt"])
@settings(max_examples=12)
@given(cut=st.integers(2, 2500), factor=st.floats(0.1, 1000))
def test_later_bars_change_no_earlier_alert(name, cut, factor):
    bars, model = coin(), model_named(name)
    whole = ao.alerts(bars, model, per_day=3)
    changed = bars.copy()
    changed.loc[bars.index[cut] :, "volume":] *= factor
    for other in (bars[:cut], changed):
        found = ao.alerts(other, model, per_day=3)
        early = [table[table["time"] < bars.index[cut]] for table in (found, whole)]
        pd.testing.assert_frame_equal(early[0][FIXED], early[1][FIXED])
        pd.testing.assert_frame_equal(early[0][:-1], early[1][:-1])


def test_each_instrument_is_watched_as_it_would_be_alone():
    markets = {"A": coin(), "B": coin(1, (3.25,))}
    found = ao.alerts(markets)
    assert found["time"].is_monotonic_increasing
    for name, bars in markets.items():
        own = found[found["instrument"] == name].reset_index(drop=True)
        pd.testing.assert_frame_equal(own[COLUMNS], ao.alerts(bars))


def test_bars_before_start_set_the_threshold_and_raise_nothing():
    whole = ao.alerts(coin())
    late = whole[whole["time"] >= at(6.5)].reset_index(drop=True)
    assert 0 < len(late) < len(whole)
    pd.testing.assert_frame_equal(ao.alerts(coin(), start=at(6.5)), late)


def test_too_few_bars_are_not_taken_for_a_quiet_market():
    with pytest.warns(UserWarning, match="No alert could be raised in these 60 bars"):
        assert ao.alerts(coin()[:60]).empty


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"per_day": 0}, "per_day must be a number above 0"),
        ({"merge_minutes": -1}, "merge_minutes must be"),
        ({"protocol": "paper"}, "uses the future"),
        ({"percentile": 99}, "percentile would be ignored"),
        ({"threshold": 2, "per_day": 1}, "either a budget or a fixed level"),
    ],
)
def test_bad_settings_are_refused(keywords, message):
    with pytest.raises(ao.InputError, match=message):
        ao.alerts(coin(), **keywords)


@pytest.mark.parametrize("name", [None, "EC", "learnt"])
def test_a_watcher_gives_the_files_incidents_in_any_batches(name):
    bars, model = coin(), model_named(name)
    pump = bars.index.get_loc(at(6.75))
    cuts = [0, 1, 2, 70, 900, *range(pump - 20, pump + 20), len(bars)]
    watcher, events = ao.Watcher(model), []
    for first, last in pairwise(cuts):
        events += watcher.update(bars[first:last])
    expected = ao.alerts(bars, model)
    pd.testing.assert_frame_equal(watcher.incidents, expected)
    assert watcher.update(bars[-5:]) == []

    at_once = ao.Watcher(model).update(bars)
    pd.testing.assert_frame_equal(pd.DataFrame(events), pd.DataFrame(at_once))
    started = [[e[key] for key in FIXED] for e in events if e["event"] == "alert"]
    assert started == expected[FIXED].to_numpy().tolist()
    ended = [e for e in events if e["event"] == "alert_end"]
    assert [e["end"] for e in ended] == expected["end"].tolist()[: len(ended)]
    assert len(ended) >= max(1, len(started) - 1)


def test_a_detector_can_use_the_trade_flow_features():
    found = ao.alerts(coin(), "EC", features="trade_flow").set_index("time")
    assert "volume bought " in found.loc[at(6.75), "reason"]


def test_a_universe_and_a_pair_are_markets_too():
    coins = ao.simulate_universe(2, 3000)
    assert set(ao.alerts(coins, per_day=5)["instrument"]) == set(coins)
    spread = ao.pair(*coins.values())
    found = ao.alerts(spread, per_day=5)
    assert len(found)
    pd.testing.assert_frame_equal(found, ao.alerts(spread.ratio, per_day=5))


def test_scores_that_keep_growing_do_not_run_away_with_the_budget():
    index = pd.date_range("2024", periods=200 * 288, freq="5min", tz="UTC")
    rng = np.random.default_rng(0)
    bars = pd.DataFrame({"close": 100 + rng.random(len(index))}, index)
    # Every ten days the scale steps up, as it can when a detector is fitted again.
    scores = pd.Series(rng.random(len(index)) + np.arange(len(index)) // 2880, index)
    assert 20 <= len(ao.alerts(bars, scores, per_day=0.2)) <= 80


def test_a_burst_is_caught_within_the_hours_of_one_session():
    bars = ao.simulate(bars=390)[["open", "high", "low", "close", "volume"]].copy()
    bars.loc[bars.index[330], "volume"] *= 10_000
    assert bars.index[330] in ao.alerts(bars)["time"].tolist()


def test_events_may_be_a_list_of_times():
    found = ao.alerts(coin())
    assert ao.evaluate(found, found["time"].tolist())["f1"] == 1
