import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.signals import vetoed
from tests.markets import as_bars, random_walk

MARKET = random_walk(1200)


def trend(bars):
    return 0.5 * np.sign(bars.close - bars.close.rolling(60).mean())


@given(st.lists(st.booleans(), min_size=1), st.integers(1, 8))
def test_a_veto_zeroes_its_own_close_and_the_next_ones(flagged, veto_bars):
    weights = np.arange(1.0, len(flagged) + 1)
    expected = [
        0 if any(flagged[max(0, bar - veto_bars + 1) : bar + 1]) else weight
        for bar, weight in enumerate(weights)
    ]
    assert vetoed(weights, np.array(flagged), veto_bars).tolist() == expected


def test_weights_carry_over_missing_values_and_breaks_in_any_batches():
    market = pd.concat([MARKET[:4], MARKET[100:104]])
    wanted = pd.Series(
        [np.nan, 0.5, np.nan, np.nan, -1, np.nan, 0, np.nan], market.index
    )
    bars, expected = as_bars(market), [0, 0.5, 0.5, 0.5, -1, -1, 0, 0]
    assert bars.after_break[4]
    whole = ao.positions(wanted).bind(bars, ao.Settings()).scorer
    assert whole.weights(bars, 0).tolist() == expected
    live = ao.positions(wanted).bind(bars[:2], ao.Settings()).scorer
    assert [live.weights(bars[: at + 1], at)[0] for at in range(8)] == expected


@pytest.mark.parametrize(
    "weights",
    [
        lambda bars: trend(bars).shift(-1),
        lambda bars: trend(bars).shift(-1).fillna(trend(bars)),
        lambda bars: np.sign(bars.close - bars.close.mean()),
    ],
)
def test_weights_that_look_ahead_are_refused(weights):
    with pytest.raises(ao.InputError, match="weight function looks ahead"):
        ao.backtest(MARKET, ao.positions(weights))


def test_only_checked_functions_are_verified():
    def verified(weights, veto=None):
        model = ao.positions(weights, veto)
        return model.bind(as_bars(MARKET), ao.Settings()).verified

    assert verified(trend, "EC")
    assert not verified(trend(MARKET))
    assert not verified(lambda bars: trend(MARKET).reindex(bars.index))
    assert not verified(trend, MARKET.volume)


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (lambda: ao.positions([0, 1]), {}, "weights must be"),
        (lambda: ao.positions(trend), {"veto_bars": 5}, "veto_bars"),
        (lambda: "EC", {"veto_bars": 5}, "veto_bars"),
        (lambda: ao.positions(trend), {"protocol": "paper"}, "next open"),
        (lambda: ao.ensemble(["EC", ao.positions(trend)]), {}, "no score"),
    ],
)
def test_what_positions_cannot_honour_is_refused(make, changes, message):
    with pytest.raises(ao.InputError, match=message):
        ao.backtest(MARKET, make(), **changes)


def test_sparse_weights_are_known_at_the_close_of_the_bars_that_they_name():
    wanted = trend(MARKET).fillna(0)
    changes = ao.positions(wanted[wanted.diff() != 0]).bind(
        as_bars(MARKET), ao.Settings()
    )
    np.testing.assert_array_equal(changes.scorer.weights(as_bars(MARKET), 0), wanted)

    sampled = ao.positions(wanted[::60]).bind(as_bars(MARKET), ao.Settings())
    held = sampled.scorer.weights(as_bars(MARKET), 0)
    np.testing.assert_array_equal(held, np.repeat(wanted.to_numpy()[::60], 60))
    assert "score_stamps='open'" in sampled.notes[0]

    hourly = ao.positions(wanted.resample("1h").last())
    stated = hourly.bind(as_bars(MARKET), ao.Settings(score_stamps="open"))
    held = stated.scorer.weights(as_bars(MARKET), 0)
    np.testing.assert_array_equal(
        held[59:-1], np.repeat(wanted.to_numpy()[59:-1:60], 60)
    )


def test_daily_weights_stamped_before_their_session_must_be_explained():
    market = random_walk(20_000).between_time("09:00", "16:00")
    daily = trend(market).resample("1D").last()
    with pytest.raises(ao.InputError, match="score_stamps"):
        ao.backtest(market, ao.positions(daily))


def test_settings_that_positions_do_not_use_are_named():
    notes = ao.backtest(MARKET, ao.positions(trend), size=0.5, percentile=99).notes
    assert any(note.endswith("size, percentile.") for note in notes)


@pytest.mark.parametrize("hours", [1, 24])
def test_a_slow_strategy_that_peeks_into_its_hour_is_suspected(hours):
    market = random_walk(30_000)
    hourly = market.close.resample("1h").last()
    wanted = 0.5 * np.sign(hourly.diff(hours)).reindex(market.index, method="ffill")
    for weights in (wanted, wanted[::60]):
        with pytest.warns(UserWarning, match="Suspected look-ahead"):
            peeking = ao.backtest(market, ao.positions(weights))
        assert peeking.verdict == "suspected look-ahead"
    honest = ao.backtest(market, ao.positions(wanted.shift(59)))
    assert honest.verdict != "suspected look-ahead"
