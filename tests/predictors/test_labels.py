import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.predictors import LabelRules
from aita_obs.research.forecasting import Listing
from tests.markets import minutes, random_walk
from tests.predictors.naive import naive_labels, two_listings


@pytest.mark.parametrize(
    ("seed", "rules"),
    [
        (0, {"p": 0.02, "n": 100, "K": 10, "c": 0.3}),
        (1, {"p": 0.04, "n": 60, "K": 3, "c": -0.2}),
    ],
)
def test_labels_equal_the_papers_equations(seed, rules):
    first, second = two_listings(1500, seed)
    labels = ao.labels(first, second, **rules)
    assert (labels.sum() >= 5).all()
    pd.testing.assert_frame_equal(
        labels, naive_labels(first, second, **rules), check_freq=False
    )


def test_the_last_k_bars_and_the_first_n_have_no_label():
    labels = ao.labels(random_walk(500), n=100)
    known = {
        name: np.flatnonzero(labels[name].notna())
        for name in ("POT", "NR", "MR", "ANY")
    }
    assert {name: (at[0], at[-1]) for name, at in known.items()} == {
        "POT": (1, 499),
        "NR": (101, 489),
        "MR": (101, 499),
        "ANY": (101, 489),
    }
    assert labels.CV.isna().all()
    assert "union of POT, NR and MR" in labels.attrs["notes"][-1]


def test_an_overnight_fall_is_no_anomaly():
    bars = random_walk(2880, index=minutes(2880, "2024-01-04"))
    bars.loc["2024-01-05":, ["open", "high", "low", "close"]] *= 0.8
    assert ao.labels(bars, n=100).loc["2024-01-05 00:00"].POT == 1
    labels = ao.labels(bars, calendar="XETR", n=100)
    assert len(labels) == 1020
    assert labels.loc["2024-01-05 08:00"].isna().all()


def test_both_listings_of_a_pair_can_share_their_cv_bars():
    first, second = two_listings()
    rules = LabelRules(p=0.05, n=60)
    ours = Listing.of(first, second, rules=rules).table().CV.dropna()
    theirs = Listing.of(second, first, rules=rules, second=True).table().CV.dropna()
    assert ours.sum() > 10
    pd.testing.assert_series_equal(ours, theirs)


def test_a_listing_never_strays_from_a_multiple_of_itself():
    bars = random_walk(1000)
    assert ao.labels(bars, bars * 3, n=100).CV.max() == 0


def test_mirrored_labels_are_those_of_the_inverted_price():
    bars, rules = random_walk(2000)[["close"]], LabelRules(p=0.03, n=100)
    mirrored = Listing.of(bars, rules=rules).labels.mirrored
    np.testing.assert_array_equal(
        mirrored["MR"], Listing.of(1 / bars, rules=rules).labels["MR"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"other": random_walk(500, index=minutes(500, "2020"))}, "never overlap"),
        ({"other": random_walk(500)[::5]}, "same interval"),
        ({"other": random_walk(500)}, "lower n to 83"),
        ({"market": random_walk(50)}, "Too few bars"),
        ({"p": 1}, "pass 0.01"),
        ({"K": 0}, "K must be"),
        ({"other_calendar": "XSTO"}, "second listing"),
    ],
)
def test_what_cannot_be_labelled_is_explained(arguments, message):
    with pytest.raises(ao.InputError, match=message):
        ao.labels(**{"market": random_walk(500), **arguments})


def test_bars_too_few_for_the_rolling_labels_give_pot_and_a_warning():
    with pytest.warns(UserWarning, match="lower n"):
        assert ao.labels(random_walk(500)).POT.sum() > 0


def test_a_few_bars_are_labelled_under_a_small_n():
    few, many = (ao.labels(random_walk(500)[:end], n=10, p=0.2) for end in (60, 500))
    assert few.NR.sum() > 0
    assert few.NR[-10:].isna().all()
    assert few[["NR", "MR"]][:50].equals(many[["NR", "MR"]][:50])


def test_two_real_etps_are_labelled_within_their_sessions(shared):
    first, second = (
        shared / f"formats/yfinance_history_{x}.csv" for x in ("ibit", "fbtc")
    )
    labels = ao.labels(first, second, calendar="XNYS", n=300)
    assert labels.mean().between(0.002, 0.05).all()
