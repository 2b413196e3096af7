"""The exchanges' own limits and units, which the test server enforces."""

import shutil

import ccxt.pro
import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import Client, ExchangeError, Store
from aita_obs.exchange._trade_pages import Trades
from aita_obs.market.stored import read_stored
from tests.exchange import formats
from tests.exchange.checks import (
    assert_candles,
    assert_trades,
    fetch,
    market,
    minute,
    record,
)
from tests.exchange.server import Server
from tests.exchange.test_store import SAMPLES
from tests.exchange.venue import ms

HOUR = 60


@pytest.mark.parametrize(
    ("symbol", "hours"), [("BTC/USDT:USDT", 48), ("BTC/USD:BTC", 24)]
)
def test_old_trades_of_binance_perpetuals_are_said_to_be_gone(tmp_path, symbol, hours):
    with Server(ao.simulate(72, interval="1h"), minute(72 * HOUR)) as server:
        words = f"now and later: it serves only the last {hours} hours.*The other"
        with pytest.raises(ExchangeError, match=words) as caught:
            fetch(server, tmp_path, 0, symbol=symbol, trades=True)
        assert "resumes" not in str(caught.value)
        assert fetch(server, tmp_path, symbol=symbol, trades=True).added == 0
    held = pd.read_parquet(tmp_path / "trades")
    assert_trades(held, server, ms(minute((72 - hours) * HOUR)), server.now)


def test_bybit_says_that_it_serves_only_its_latest_trades(tmp_path):
    with (
        Server(market()) as server,
        pytest.raises(ExchangeError, match=r"only its latest 60.*aita-obs record"),
    ):
        fetch(server, tmp_path, 0, None, "bybit", trades=True)
    held = pd.read_parquet(tmp_path / "trades")
    assert_trades(held, server, server.tape["time"].iloc[-58], server.now)


@pytest.mark.parametrize("listed", [0, 450])
def test_coin_m_candles_come_200_days_at_a_time_in_the_base_asset(tmp_path, listed):
    bars = ao.simulate(700, interval="1d")[listed:]
    with Server(bars) as server:
        fetch(server, tmp_path, 0, symbol="BTC/USD:BTC", interval="1d")
    assert_candles(tmp_path, bars)


def test_aggregated_trades_say_how_many_fills_they_hold(tmp_path):
    with Server(market()) as server:
        server.tape["price"], server.tape["buy"], server.aggregates = 100.0, True, True
        fetch(server, tmp_path, 0, 10, trades=True)
    assert pd.read_parquet(tmp_path / "trades")["fills"].tolist() == [2] * 20


def fortnights():
    opens = pd.date_range(minute(2 * 24 * HOUR), periods=6, freq="15D")
    return market()[:6].set_axis(opens)


def test_a_released_folder_of_krakens_fortnights_is_extended(tmp_path):
    shutil.copytree(SAMPLES / "format-1" / "2w", tmp_path, dirs_exist_ok=True)
    assert len(ao.load(tmp_path)) == 3
    with Server(fortnights(), fortnights().index[-1]) as server:
        server.clock.sleep(60)
        fetched = fetch(server, tmp_path, None, None, "kraken", interval="2w")
    assert (fetched.added, len(ao.load(tmp_path))) == (2, 5)
    assert_candles(tmp_path, fortnights()[:5])


@pytest.mark.parametrize("interval", ["2w", "15d"])
def test_krakens_fortnight_lasts_15_days(tmp_path, interval):
    bars = fortnights()
    with Server(bars, bars.index[-1] + pd.Timedelta(days=14.5)) as server:
        fetched = fetch(server, tmp_path, 0, None, "kraken", interval=interval)
    assert_candles(tmp_path, bars[:5])
    assert fetched.gaps.empty
    assert read_stored(tmp_path).interval_ns == pd.Timedelta(days=15).value


def test_bybits_weeks_start_on_monday(tmp_path):
    with Server(ao.simulate(30, interval="1d")) as server:
        assert fetch(server, tmp_path, 0, None, "bybit", interval="1w").rows == 4


@pytest.mark.parametrize("exchange", ["myokx", "okxus"])
def test_okxs_regional_versions_page_like_it(exchange):
    start, end = ms(minute(1)), ms(minute(90))
    with Server(market()) as server:
        pages = list(Trades(server.client(exchange, "BTC/USDT")).pages(start, end))
    assert_trades(pd.concat([page.rows for page in pages]), server, start, end)


def test_a_ban_from_bybit_stops_a_download_and_is_not_prolonged(tmp_path):
    with Server(market()) as server:
        server.fail(403, on="candles", times=1)
        with pytest.raises(ExchangeError, match=r"ten minutes.*pause of 600 s"):
            fetch(server, tmp_path, 0, 100, "bybit")
        assert server.requests[-1].kind == "candles"
        server.clock.sleep(600)
        assert fetch(server, tmp_path, 0, 100, "bybit").rows == 100


def test_coinbase_is_told_not_to_repeat_its_answers():
    with Server(market(), minute(9.999)) as server:
        api = server.client("coinbase").api
        server.clock.set(minute(9.99))
        before = api.fetch_order_book("BTC/USD", 5)
        server.clock.sleep(0.7)
        assert api.fetch_order_book("BTC/USD", 5)["bids"] != before["bids"]


@pytest.fixture
def other_exchange(monkeypatch):
    """Serve one answer of an exchange that lists a single contract of BTC."""

    def serve(name, symbol, contract, path, answer):
        quote, settle = symbol[4:].split(":")
        listed = {"id": "X", "symbol": symbol, "base": "BTC", "quote": quote}
        listed |= {"settle": settle, "settleId": settle.lower(), "type": "swap"}
        listed |= {"spot": False, "swap": True, "option": False, "future": False}
        listed |= {"linear": settle != "BTC", "inverse": settle == "BTC"}
        listed |= {"contract": True, "contractSize": contract, "info": {}}
        load = lambda self: self.api.set_markets([listed])  # noqa: E731
        monkeypatch.setattr(Client, "_load_markets", load)
        monkeypatch.setitem(formats.ROUTES, path, ("other", answer))
        return {"exchange": name, "symbol": symbol}

    return serve


def deribit_trades(venue, query):
    rows = [
        {"trade_id": str(n), "instrument_name": "X", "timestamp": t, "price": p}
        | {"amount": q * p, "direction": "buy" if buy else "sell"}
        for n, t, p, q, buy in venue.trades(int(query["start_timestamp"]), oldest=100)
    ]
    return {"result": {"trades": rows}}


def kraken_futures_trades(venue, query):
    executions = [
        {"uid": str(n), "timestamp": t, "price": str(p), "quantity": str(q * p)}
        | {"takerOrder": {"direction": "Buy" if buy else "Sell"}}
        for n, t, p, q, buy in venue.trades(int(query["since"]), oldest=100)
    ]
    return {
        "elements": [{"event": {"Execution": {"execution": e}}} for e in executions]
    }


def gate_candles(venue, query):
    rows = venue.candles(60_000, int(query["from"]) * 1000, int(query["to"]) * 1000 + 1)
    return [
        {"t": t // 1000, "o": o, "h": h, "l": lo, "c": c, "v": v / 0.0001}
        for t, o, h, lo, c, v, *_ in rows
    ]


DERIBIT = "/api/v2/public/get_last_trades_by_instrument_and_time", deribit_trades


@pytest.mark.parametrize(
    ("name", "contract", "route"),
    [
        ("deribit", 10, DERIBIT),
        (
            "krakenfutures",
            1,
            ("/api/history/v3/market/X/executions", kraken_futures_trades),
        ),
    ],
)
def test_inverse_trades_in_dollars_are_stored_in_the_base_asset(
    tmp_path, other_exchange, name, contract, route
):
    listed = other_exchange(name, "BTC/USD:BTC", contract, *route)
    with Server(market()) as server:
        assert fetch(server, tmp_path, 1, 5, **listed, trades=True).size_unit == "base"
    held = pd.read_parquet(tmp_path / "trades")
    assert_trades(held, server, ms(minute(1)), ms(minute(5)))


def test_a_folder_with_sizes_in_another_unit_never_mixes_two(tmp_path, other_exchange):
    listed, said = other_exchange("deribit", "BTC/USD:BTC", 10, *DERIBIT), []
    with Store(tmp_path, **listed, simulated=True, kind="trades") as store:
        store["trades"].append(pd.DataFrame({"time": [minute(0)], "size": 1.0}))
    with Server(market()) as server:
        for end in (3, 5):
            fetch(server, tmp_path, 1, end, **listed, trades=True, say=said.append)
    assert ["not in the base asset" in sentence for sentence in said] == [True, True]
    sizes = pd.read_parquet(tmp_path / "trades")["size"][1:]
    np.testing.assert_allclose(sizes, 10 * server.tape["size"][4:20])


@pytest.mark.parametrize(
    ("symbol", "unit"), [("BTC/USDT:USDT", "base"), ("BTC/USD:BTC", "unknown")]
)
def test_gates_candles_are_converted_or_said_not_to_be(
    tmp_path, other_exchange, symbol, unit
):
    path, said = f"/api/v4/futures/{symbol.split(':')[1].lower()}/candlesticks", []
    listed = other_exchange("gate", symbol, 0.0001, path, gate_candles)
    with Server(market()) as server:
        fetched = fetch(server, tmp_path, 0, 20, **listed, say=said.append)
    known = unit == "base"
    assert fetched.size_unit == unit
    assert (
        ("not established" in str(said)) == bool(read_stored(tmp_path).notes) != known
    )
    volume = pd.read_parquet(tmp_path / "bars")["volume"]
    np.testing.assert_allclose(volume, market()["volume"][:20] * (1 if known else 1e4))


def test_kucoins_futures_are_asked_for_a_depth_that_they_serve(
    tmp_path, other_exchange, monkeypatch
):
    def book(venue, query):
        bids, asks = venue.book(20)
        return {"code": "200000", "data": {"bids": bids, "asks": asks}}

    listed = other_exchange(
        "kucoinfutures", "BTC/USDT:USDT", 0.001, "/api/v1/level2/depth20", book
    )
    monkeypatch.setitem(
        formats.ROUTES,
        "/api/v1/trade/history",
        ("trades", lambda *_: {"code": "200000", "data": []}),
    )
    # This stands for every exchange without a stream, too.
    monkeypatch.setattr(ccxt.pro, "exchanges", [])
    with Server(market(), minute(5)) as server:
        assert record(server, tmp_path, 12, **listed, depth=10).snapshots == 3
    assert not server.asked("stream")
