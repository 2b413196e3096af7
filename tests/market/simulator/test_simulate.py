from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from aita_obs.core import InputError
from aita_obs.market import BarMetadata, load, simulate, simulation

XETRA = {"hours": "09:00-17:30", "timezone": "Europe/Berlin"}
MARKETS = {
    "default": {},
    "edge": {"edge_bps": 20},
    "listed": {**XETRA, "inactive": 0.4, "edge_bps": -10, "start": "2024-03-28T12:00"},
    "seconds": {"interval": "1s"},
    "days": {"interval": timedelta(days=1), "start": date(2000, 1, 1)},
}
each_market = pytest.mark.parametrize("options", MARKETS.values(), ids=list(MARKETS))


def test_default_is_the_paper_window_in_minutes_and_says_it_is_simulated():
    bars = simulate()
    assert bars.shape == (26_204, 34)
    assert set(bars.dtypes) == {np.dtype("float64")}
    assert (bars.index.name, str(bars.index.tz)) == ("time", "UTC")
    assert set(bars.index.diff()[1:]) == {pd.Timedelta(minutes=1)}
    assert BarMetadata.of(bars) == BarMetadata(
        interval_ns=60 * 10**9, source="simulated market, seed 0", simulated=True
    )


@each_market
def test_both_listings_pass_load_unchanged(options):
    made = simulation(3000, **options)
    for table in (made.bars, made.other):
        loaded = load(table)
        assert_frame_equal(loaded, table, check_exact=True)
        assert BarMetadata.of(loaded) == BarMetadata.of(table)


@each_market
def test_columns_agree_with_each_other(options):
    made = simulation(5000, **options)
    for bars in (made.bars, made.other):
        assert (bars.drop(columns="imbalance") > 0).all(axis=None)
        assert np.isfinite(bars).all(axis=None)
        for price in (bars.open, bars.close, bars.value / bars.volume):
            assert price.between(bars.low, bars.high).all()
        assert (bars.buy_volume <= bars.volume).all()
        assert (bars.trade_count % 1 == 0).all()
        bids, asks = bars.filter(like="bid_price"), bars.filter(like="ask_price")
        ladder = np.column_stack([bids.iloc[:, ::-1], bars.close, asks])
        assert (np.diff(ladder) > 0).all()
        for side in ("bid", "ask"):
            assert (bars[side] == bars[f"{side}_price_1"]).all()
            sizes = bars.filter(like=f"{side}_size").sum(axis=1)
            assert np.allclose(bars[f"{side}_depth"], sizes)
        bid_share = bars.bid_depth / (bars.bid_depth + bars.ask_depth)
        assert np.allclose(bars.imbalance, 2 * bid_share - 1)


@each_market
@pytest.mark.parametrize("bars", [1, 2, 1237])
def test_a_longer_simulation_begins_with_the_shorter_one(options, bars):
    short, long = simulation(bars, 3, **options), simulation(3000, 3, **options)
    assert len(short.bars) == bars
    assert_frame_equal(short.bars, long.bars[:bars], check_exact=True)
    assert_frame_equal(short.anomalies, long.anomalies[:bars])
    until = slice(short.bars.index[-1])
    assert_frame_equal(short.other, long.other.loc[until], check_exact=True)
    assert_series_equal(short.divergences, long.divergences.loc[until])


@each_market
def test_simulate_gives_the_first_listing(options):
    assert_frame_equal(simulate(500, 7, **options), simulation(500, 7, **options).bars)


def test_seeds_share_nothing():
    first, second = (simulate(5000, seed).close.pct_change() for seed in (0, 1))
    assert abs(first.corr(second)) < 0.08


def test_hours_keep_local_time_on_weekdays_across_a_change_of_the_clocks():
    bars = simulate(510 * 4, start="2024-03-28", **XETRA)
    days = bars.index.to_series().dt.strftime("%a %H:%M").groupby(bars.index.date)
    assert days.agg(["first", "last", "size"]).to_numpy().tolist() == [
        ["Thu 08:00", "Thu 16:29", 510],
        ["Fri 08:00", "Fri 16:29", 510],
        ["Mon 07:00", "Mon 15:29", 510],
        ["Tue 07:00", "Tue 15:29", 510],
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"hours": "23:00-01:00", "interval": "1h", "start": "2024-01-05"},
            ["Fri 00:00", "Fri 23:00", "Sat 00:00", "Mon 23:00"],
        ),
        (
            {"hours": "9:30-11:00", "interval": "1h", "start": "2024-01-05T09:31"},
            ["Fri 10:30", "Mon 09:30", "Mon 10:30", "Tue 09:30"],
        ),
        (
            {"hours": "00:00-24:00", "interval": "1d", "start": "2024-01-04"},
            ["Thu 00:00", "Fri 00:00", "Mon 00:00", "Tue 00:00"],
        ),
        ({"start": "2024-01-01T09:00", "timezone": "Asia/Tokyo"}, ["Mon 00:00"]),
        ({"start": "2024-01-01T09:00Z", "timezone": "Asia/Tokyo"}, ["Mon 09:00"]),
    ],
)
def test_bars_open_when_the_clock_says(options, expected):
    bars = simulate(len(expected), **options)
    assert bars.index.strftime("%a %H:%M").tolist() == expected


def test_the_asset_moves_overnight():
    bars = simulate(510 * 60, **XETRA)
    gaps = (bars.open / bars.close.shift() - 1).abs()
    overnight = bars.index.diff() > pd.Timedelta(hours=1)
    # 930 closed minutes, quieter than the open ones: somewhat under sqrt(930) = 30.
    assert 15 < gaps[overnight].mean() / (bars.close / bars.open - 1).abs().mean() < 45


def test_each_listing_has_its_own_inactive_minutes():
    made = simulation(14_000, inactive=0.3)
    minutes = len(pd.date_range(*made.bars.index[[0, -1]], freq="min"))
    both = made.bars.index.intersection(made.other.index)
    shares = [len(rows) / minutes for rows in (made.bars, made.other, both)]
    assert shares == pytest.approx([0.7, 0.7, 0.49], abs=0.015)


def test_volatility_grows_with_the_root_of_the_interval():
    def typical(interval):
        return simulate(20_000, interval=interval).close.pct_change().abs().mean()

    assert typical("1h") / typical("15min") == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bars": 0}, "bars must be a whole number at least 1"),
        ({"bars": 2.5}, "bars must be a whole number"),
        ({"bars": "many"}, "bars must be a whole number"),
        ({"bars": 10_000_001}, "bars must be .* at most"),
        ({"bars": 6_000_000, "inactive": 0.5}, "limit of 10,000,000"),
        ({"seed": -1}, "seed must be"),
        ({"seed": None}, "seed must be"),
        ({"edge_bps": float("nan")}, "edge_bps must be"),
        ({"edge_bps": 5000}, "edge_bps must be .* at most 1000"),
        ({"edge_bps": 1000, "bars": 300_000}, "wears the price down"),
        ({"inactive": 30}, "For 30%, pass 0.3"),
        ({"hours": "9-17"}, "09:00-17:30"),
        ({"hours": "09:00-24:30"}, "09:00-17:30"),
        ({"timezone": "Berlin"}, "Europe/Berlin"),
        ({"timezone": "Europe"}, "Europe/Berlin"),
        ({"interval": 5}, "interval must be"),
        ({"interval": "1w"}, "one second to one day"),
        ({"start": "soon"}, "start must be"),
        ({"start": "now"}, "start must be"),
        ({"start": "01/02/2024"}, "start must be"),
        ({"start": 2024}, "start must be"),
        ({"start": "1066-10-14"}, "start must be"),
        ({"interval": "1d", "bars": 100_000}, "past the year 2260"),
        ({"hours": "09:00-09:01", "bars": 100_000}, "past the year 2260"),
    ],
)
def test_bad_arguments_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)
