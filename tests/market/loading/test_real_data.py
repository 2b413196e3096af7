"""Real files, against the same tables built with pandas alone."""

import numpy as np
import pandas as pd
import pytest

from aita_obs import load
from aita_obs.market import BarMetadata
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
    assert BarMetadata.of(market) == BarMetadata(
        interval_ns=MINUTE.value, source=path.name
    )


def test_bars_whose_close_is_a_mid_lose_only_bad_bars_and_padding(shared):
    path = shared / "data/coinbase_btc.parquet"
    good = stored(path).query("low * 0.999 <= close <= high * 1.001")
    expected = good.query("not (volume == 0 and low == high == close == close.shift())")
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


BINANCE = ["time", "open", "high", "low", "close", "volume"]
# How pandas is told to read each file: its keywords, and the unit of its stamps.
FORMATS = {
    "binance_klines_2023-03-01.csv": ({"names": BINANCE, "usecols": range(6)}, "ms"),
    "binance_klines_2023-03-02.csv": ({"names": BINANCE, "usecols": range(6)}, "ms"),
    "binance_futures_klines.csv": ({}, "ms"),
    "coinbase_candles.csv": ({}, "s"),
    "kraken_ohlcvt.csv": ({"names": [*BINANCE, "trade_count"]}, "s"),
    "cryptodatadownload.csv": ({"skiprows": 1}, "ms"),
    "tradingview.csv": ({}, "s"),
    "yfinance_download.csv": ({"skiprows": [1, 2]}, None),
    "yfinance_history_ibit.csv": ({}, None),
    "yfinance_history_fbtc.csv": ({}, None),
}


def assert_bars(market, table, time):
    table = table.rename(columns=str.lower).rename(columns={"volume btc": "volume"})
    table = table.set_axis(pd.DatetimeIndex(time, name="time").as_unit("ns"))
    names = [name for name in BINANCE[1:] if name in table]
    if "volume" in table:
        table = table.query("volume > 0 or high > low")
    assert_same(market[names], table[names].sort_index().astype(float))


@pytest.mark.parametrize("name", FORMATS)
def test_vendors_csv_files_need_no_keyword(shared, name):
    keywords, unit = FORMATS[name]
    table = pd.read_csv(path := shared / "formats" / name, **keywords)
    assert_bars(
        load(path), table, pd.to_datetime(table.iloc[:, 0], unit=unit, utc=True)
    )


def test_vendors_json_and_feather(shared):
    table = pd.read_json(path := shared / "formats/ccxt_ohlcv.json", precise_float=True)
    time = pd.to_datetime(table[0], unit="ms", utc=True)
    assert_bars(load(path), table.set_axis(BINANCE, axis=1), time)
    table = pd.read_feather(path := shared / "formats/freqtrade.feather")
    assert_bars(load(path), table, table["date"])


def test_vendors_with_date_and_time_apart(shared):
    table = pd.read_csv(path := shared / "formats/metatrader5.csv", sep="\t")
    time = pd.to_datetime(table["<DATE>"] + " " + table["<TIME>"], utc=True)
    assert_bars(load(path), table.iloc[:, 2:7].set_axis(BINANCE[1:], axis=1), time)
    path = shared / "formats/xetra_three_instruments.csv"
    for isin, table in pd.read_csv(path).groupby("ISIN"):
        time = pd.to_datetime(table["Date"] + " " + table["Time"], utc=True)
        table = table.iloc[:, 8:13].set_axis(BINANCE[1:], axis=1)
        assert_bars(load(path, symbol=isin), table, time)


def test_tardis_samples_give_their_last_rows(shared):
    pairs = {
        "book_snapshot_25": {"bid": "bids[0].price", "ask_size_25": "asks[24].amount"},
        "quotes": {"ask": "ask_price", "bid_size_1": "bid_amount"},
        "trades": {"close": "price"},
    }
    for name, headers in pairs.items():
        last = pd.read_csv(path := shared / f"formats/tardis_{name}.csv").iloc[-1]
        market = load(path)
        assert market.index[-1].timestamp() == last["timestamp"] // 60e6 * 60
        assert (
            market[[*headers]].iloc[-1].tolist() == last[[*headers.values()]].tolist()
        )
