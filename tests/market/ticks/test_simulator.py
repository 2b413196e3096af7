import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.cli import main
from aita_obs.market import BarMetadata


@pytest.fixture(scope="module")
def made():
    simulation = ao.simulate_ticks(12_000, seed=3, rate=20)
    bars = ao.load(simulation.ticks)
    return bars, simulation.anomalies.loc[bars.index]


def test_the_book_is_always_whole_and_says_that_it_is_simulated(made):
    bars, _ = made
    assert BarMetadata.of(bars).simulated
    assert not [note for note in BarMetadata.of(bars).notes if "book" in note]
    np.testing.assert_allclose(bars["ask_price_10"] - bars["bid_price_10"], 0.19)


def test_each_manipulation_leaves_its_mark_where_the_truth_says(made):
    bars, truth = made
    ordinary = bars[~truth.any(axis=1)]
    cancelled = bars["bid_cancelled"] + bars["ask_cancelled"]
    for kind, values in {
        "spoofing": cancelled,
        "layering": cancelled,
        "quote_stuffing": bars["message_count"],
        "wash_trading": bars["trade_count"],
    }.items():
        assert truth[kind].sum() > 20
        assert values[truth[kind]].mean() > 2.5 * values[ordinary.index].mean()


def test_nothing_in_a_bar_foretells_the_next_return(made):
    bars, _ = made
    following = bars["close"].diff().shift(-1)
    for known in (
        bars["close"].diff(),
        bars["order_flow_imbalance"],
        bars["imbalance"],
    ):
        assert abs(known.corr(following)) < 3.5 / np.sqrt(len(bars))


def test_a_longer_stream_begins_with_the_shorter_one():
    short, long = (ao.simulate_ticks(n, rate=2000).ticks.table() for n in (50, 120))
    pd.testing.assert_frame_equal(short, long[: len(short)])


def test_too_many_events_are_refused():
    with pytest.raises(ao.InputError, match="pass the limit"):
        ao.simulate_ticks(10**6, rate=10**4)


def test_the_command_writes_ticks_that_stay_marked_as_simulated(tmp_path):
    out, truth = tmp_path / "ticks.parquet", tmp_path / "truth.csv"
    assert main(["simulate", "--ticks=30", f"--out={out}", f"--truth={truth}"]) == 0
    assert BarMetadata.of(ao.load(out)).simulated
    assert len(ao.load(out)) == len(pd.read_csv(truth)) == 30
