import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aita_obs as ao
from aita_obs.features import (
    Divergence,
    Moves,
    earlier_level,
    extended_features,
    paper_features,
)
from aita_obs.research.forecasting import Listing
from tests.markets import as_bars, random_walk
from tests.predictors.naive import naive_features, two_listings

SETTINGS = ao.Settings()
FIRST, SECOND = two_listings()


@pytest.mark.parametrize("mode", ["cumulative", "session"])
def test_the_34_features_equal_the_papers_equations(mode):
    bars = two_listings(1100)[0]
    features, expected = (
        Listing.of(bars).features(mode=mode),
        naive_features(bars, mode == "session"),
    )
    assert list(features) == list(expected)
    assert features.shape[1] == 34
    for name, values in expected.items():
        noise = 1e-9 * values.abs().max()
        np.testing.assert_allclose(features[name], values, 1e-6, noise, err_msg=name)


def test_a_flat_market_has_the_stated_values():
    flat = random_walk(200).assign(open=5.0, high=5.0, low=5.0, close=5.0)
    listing = Listing.of(flat.assign(effective_spread=0.0))
    row = listing.features().iloc[-1]
    names = ["roll_skew_5", "z_score", "rsi_5", "vol_ratio", "relative_spread"]
    assert row[names].tolist() == [0, 0, 50, 1, 1]
    assert np.isfinite(listing.features("extended").iloc[-1]).all()


def test_a_steady_rise_has_no_variance_and_no_losses():
    rising = random_walk(200)[["close"]].assign(close=1.001 ** np.arange(200))
    row = Listing.of(rising).features().iloc[-1]
    assert row[["roll_std_30", "roll_skew_30", "z_score", "rsi_30"]].tolist() == [
        0,
        0,
        0,
        100,
    ]


def test_without_a_calendar_midnight_restarts_session_features():
    features = Listing.of(random_walk(1000)).features(mode="session")
    cold = features.index[features.roll_std_5.isna()].strftime("%H:%M")
    assert cold[[0, 28, 29, -1]].tolist() == ["10:01", "10:29", "00:00", "00:28"]


@pytest.mark.parametrize(
    ("columns", "count"),
    [
        ("close", 18),
        ("open high low close volume", 28),
        ("close volume buy_volume bid ask", 30),
    ],
)
def test_features_without_their_columns_are_left_out(columns, count):
    listing = Listing.of(ao.simulate(300)[columns.split()])
    assert listing.features().dropna().shape == (299 - 119, count)
    assert len(listing.features("extended").dropna()) == 299 - 119


def rows_of(kind, first, second, session, start=0):
    moves, other = (Moves.of(as_bars(bars), SETTINGS) for bars in (first, second))
    if kind == "paper":
        return paper_features(moves, session, start)[1]
    pair = Divergence.of(moves, other, 0.02, 50)
    return extended_features(
        moves, p=0.02, n=50, divergence=pair, session=session, first=start
    )[1]


@pytest.mark.parametrize("kind", ["paper", "extended"])
@settings(max_examples=12)
@given(cut=st.integers(200, 890), start=st.integers(0, 170), session=st.booleans())
def test_a_row_depends_on_no_later_bar_and_on_no_span(kind, cut, start, session):
    end = FIRST.index[cut]
    part = rows_of(kind, FIRST[:end], SECOND[:end], session, start)
    whole = rows_of(kind, FIRST, SECOND, session)
    np.testing.assert_array_equal(part, whole[start : start + len(part)])


@pytest.mark.parametrize("step", ["7min", "h", "D"])
def test_seasons_of_long_bars_reach_no_later_bar(step):
    bars = random_walk(
        400, index=pd.date_range("2024", periods=400, freq=step, tz="UTC")
    )
    whole, part = (Listing.of(x).features("extended") for x in (bars, bars[:300]))
    pd.testing.assert_frame_equal(part, whole[:299], check_exact=True)


def test_nearness_to_the_days_low_equals_pandas():
    bars = random_walk(2000)
    clues = Listing.of(bars).features("extended")
    low = np.minimum(bars.low, bars.close.shift())[1:].rolling(1440, 1).min()
    distance = np.log(bars.close[1:] / low) / np.exp(clues.range_level)
    np.testing.assert_allclose(clues.near_lowest_1440, np.exp(-distance / 2), atol=1e-6)


def test_extended_features_are_free_of_price_level_and_volume_unit():
    bars = random_walk(600)
    scaled = (bars * 1e-4).assign(volume=bars.volume * 5e4)
    ours, theirs = (Listing.of(x).features("extended") for x in (bars, scaled))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@given(
    seed=st.integers(0, 99),
    n=st.integers(2, 300),
    quantile=st.sampled_from([0.001, 0.01, 0.1, 0.5, 0.99]),
    shape=st.sampled_from(["noise", "ties", "rising", "falling"]),
)
def test_earlier_level_equals_pandas(seed, n, quantile, shape):
    noise = np.random.default_rng(seed).normal(size=700)
    ordered = np.sort(noise)
    values = {
        "noise": noise,
        "ties": noise.round(),
        "rising": ordered,
        "falling": -ordered,
    }[shape]
    expected = pd.Series(values).rolling(n).quantile(quantile).shift()
    np.testing.assert_allclose(earlier_level(values, quantile, n), expected, atol=1e-12)


def test_a_real_book_and_its_trades_give_all_34(shared):
    data = shared / "data"
    bars = ao.load(
        book=data / "bitflyer_book.parquet", trades=data / "bitflyer_trades.parquet"
    )
    features = Listing.of(bars).features()
    assert features.shape[1] == 34
    assert np.isfinite(features).mean().min() > 0.9
