"""Real files, against the same tables built with pandas alone."""

import numpy as np
import pandas as pd
import pytest

from aita_obs import load
from aita_obs.market import About
from tests.market.tables import assert_same

MINUTE = pd.Timedelta("1min")
VENUES = [
    f"two_venues/{v}_{coin}" for v in ("binance", "okx") for coin in ("btc", "eth")
]


def stored(path):
    table = pd.read_parquet(path).set_index("time")
    return table.set_axis(table.index.as_unit("ns"))


@pytest.mark.parametrize("name", ["okx_btc", *VENUES])
def test_clean_bars_load_unchanged(shared, name):
    path = shared / "data" / f"{name}.parquet"
    market = load(path)
    assert market.equals(stored(path))
    assert About.of(market) == About(interval_ns=MINUTE.value, source=path.name)


def test_bars_whose_close_is_a_mid_lose_only_bad_bars_and_padding(shared):
    path = shared / "data/coinbase_btc.parquet"
    expected = stored(path).query(
        "low * 0.999 <= close <= high * 1.001 and not (volume == 0 and low == high)"
    )
    assert_same(load(path), expected.astype(float))


def test_fifteen_levels_give_the_best_quotes_that_have_size(shared):
    path = shared / "data/btc_book_15_levels.parquet"
    book, market = stored(path), load(path)
    best = {}
    for side, pick in (("bid", np.nanmax), ("ask", np.nanmin)):
        sizes = book.filter(like=f"{side}_size").to_numpy()
        best[side] = pick(book.filter(like=f"{side}_price").where(sizes > 0), axis=1)
        np.testing.assert_array_equal(market[side], best[side])
        np.testing.assert_allclose(market[f"{side}_depth"], sizes.sum(axis=1))
    np.testing.assert_array_equal(market["close"], (best["bid"] + best["ask"]) / 2)
    assert market.index.equals(book.index.floor("min"))


def test_a_real_book_alone_gives_its_last_mid_of_each_minute(shared):
    path = shared / "data/bitflyer_book.parquet"
    mid = stored(path).eval("(bid + ask) / 2")
    expected = mid.groupby(mid.index.floor("min")).last().to_frame("close")
    assert_same(load(path)[["close"]], expected)


def test_real_trades_and_book_match_pandas(shared):
    paths = [shared / f"data/bitflyer_{name}.parquet" for name in ("book", "trades")]
    book, trades = map(stored, paths)
    on_time = {"left_index": True, "right_index": True, "tolerance": 2 * MINUTE}
    trades = pd.merge_asof(trades, book[["bid", "ask"]], **on_time)
    mid = (trades["bid"] + trades["ask"]) / 2
    minutes = trades.assign(
        value=trades["price"] * trades["size"],
        bought=trades["size"] * trades["side"].map({"buy": 1, "sell": 0}).fillna(0.5),
        spread=2 * (trades["price"] - mid).abs() / mid,
        gap=trades.index.diff().total_seconds(),
    ).groupby(trades.index.floor("min"))
    bars = minutes["price"].ohlc()
    bars = bars.assign(
        volume=minutes["size"].sum(),
        value=minutes["value"].sum(),
        buy_volume=minutes["bought"].sum(),
        trade_count=minutes.size().astype(float),
        effective_spread=minutes["spread"].mean(),
        trade_gap=minutes["gap"].mean(),
    )
    closed = bars.shift(freq=MINUTE)
    expected = pd.merge_asof(closed, book, allow_exact_matches=False, **on_time)
    market = load(book=paths[0], trades=paths[1])
    assert_same(market[expected.columns], expected.shift(freq=-MINUTE))
    assert_same(load(*paths), market)
