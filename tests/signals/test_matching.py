import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.signals import match_to_bars
from tests.markets import as_bars, minutes, random_walk

BARS = as_bars(random_walk(20))


def matched(index, stamps=None):
    table = pd.DataFrame({"score": np.arange(len(index))}, index)
    values, _ = match_to_bars(table, BARS, stamps, "scores")
    return pd.Series(values[:, 0]).dropna().to_dict()


def test_scores_go_to_their_bars_whatever_their_order_or_zone():
    assert matched(minutes(3)[::-1].tz_convert("Asia/Tokyo")) == {0: 2, 1: 1, 2: 0}
    assert matched(minutes(3).tz_localize(None).as_unit("s")) == {0: 0, 1: 1, 2: 2}


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo"])
def test_stamps_without_a_zone_are_read_as_the_bars_are_or_refused(zone):
    local = random_walk(2000).tz_localize(None)
    market = ao.load(local, timezone=zone)
    for scores in (local.volume, market.volume.tz_localize(None)):
        np.testing.assert_array_equal(ao.backtest(market, scores).scores, local.volume)
    with pytest.raises(ao.InputError, match="have no time zone"):
        ao.backtest(market, local.volume[700:1300])


@pytest.mark.parametrize(
    "index", [minutes(20)[::5], minutes(20, "2024-01-01 10:00:30")]
)
def test_coarse_or_offset_stamps_must_be_explained(index):
    with pytest.raises(ao.InputError, match="--score-stamps"):
        matched(index)


def test_a_five_minute_value_is_first_usable_when_its_period_closes():
    assert matched(minutes(20)[::5], "open") == {4: 0, 9: 1, 14: 2, 19: 3}
    assert matched(minutes(20)[::5], "known") == {4: 1, 9: 2, 14: 3}
    assert matched(minutes(20)[::5], "bar") == {0: 0, 5: 1, 10: 2, 15: 3}


def test_a_value_known_just_after_a_close_waits_for_the_next():
    times = ["10:01:00", "10:01:01", "10:01:59"]
    index = pd.to_datetime([f"2024-01-01 {time}" for time in times])
    assert matched(index, "known") == {0: 0, 1: 2}


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (pd.RangeIndex(20), "by time"),
        (minutes(20, "2030-01-01"), "None of the scores"),
        (minutes(5).repeat(2), "different values"),
    ],
)
def test_scores_that_cannot_be_matched_are_refused(index, message):
    with pytest.raises(ao.InputError, match=message):
        matched(index)
