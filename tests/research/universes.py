"""Small universes with gaps, late listings, early ends and funding."""

import numpy as np
import pandas as pd

import aita_obs as ao
from tests.markets import random_walk

QUICK = {"min_scores": 20, "threshold_scores": 60, "percentile": 70}


def volume(bars):
    return bars["volume"]


def trend(bars):
    return 0.2 * np.sign(bars["close"].diff(7))


def ragged_tables(seed, count=240, funding=True):
    rng, tables = np.random.default_rng(seed), {}
    spans = {"a": (0, count), "b": (count // 4, count), "c": (0, 2 * count // 3)}
    for n, (name, (first, last)) in enumerate(spans.items()):
        table = random_walk(count, 10 * seed + n).iloc[first:last]
        table = table[rng.random(len(table)) < 0.9]
        if funding:
            table = table.assign(funding_rate=rng.choice([0, 0, 0, 1e-4], len(table)))
        tables[name] = table
    return tables


def ragged(seed, **keywords):
    return ao.universe(ragged_tables(seed, **keywords))


def assert_same_run(one, other):
    pd.testing.assert_series_equal(one.equity, other.equity, rtol=1e-9)
    for table in ("trades", "fills"):
        order = ["instrument", "entry_time" if table == "trades" else "time"]
        ours, theirs = (
            getattr(run, table).sort_values(order, kind="stable", ignore_index=True)
            for run in (one, other)
        )
        assert len(ours)
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)
    pd.testing.assert_series_equal(
        pd.Series(one.summary), pd.Series(other.summary), rtol=1e-9
    )
