"""Funding rates, and several symbols in one folder."""

import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import ExchangeError
from tests.exchange.checks import assert_candles, fetch, minute, stamps
from tests.exchange.server import Server

DAY = 1440
BITCOIN, ETHER = (ao.simulate(24 * 20, interval="1h", seed=seed) for seed in (1, 2))
BOTH = {"symbol": ["BTC/USDT:USDT", "ETH/USDT:USDT"], "interval": "1h"}


def rates_in(folder):
    held = pd.read_parquet(folder / "funding").sort_values("time")
    return list(zip(stamps(held["time"]), held["funding_rate"], strict=True))


@pytest.mark.parametrize("exchange", ["binance", "okx", "bybit"])
def test_each_symbol_gets_its_candles_and_rates_once(tmp_path, exchange):
    with Server(BITCOIN, minute(10 * DAY + 1), coins={"ETH": ETHER}) as server:
        server.page_size = 7
        server.coins["ETH"].funding = {t: -rate for t, rate in server.funding.items()}
        fetch(server, tmp_path, 0, None, exchange, **BOTH, funding=True)
        server.clock.set(minute(20 * DAY + 1))
        # An update keeps the rates up to date unasked.
        fetched = fetch(server, tmp_path, None, None, exchange, **BOTH)
    for coin, bars in [("BTC", BITCOIN), ("ETH", ETHER)]:
        one = fetched.markets[f"{coin}/USDT:USDT"]
        assert one.folder == tmp_path / f"{coin}-USDT_USDT"
        assert_candles(one.folder, bars)
        assert rates_in(one.folder) == list(server.coins[coin].funding.items())
        assert one.funding_rates == 60
        charged = ao.universe(fetched)[one.folder.name]["funding_rate"]
        assert charged[::8].tolist() == list(server.coins[coin].funding.values())
        assert charged.sum() == pytest.approx(charged[::8].sum())


def test_a_symbol_that_was_not_listed_yet_does_not_stop_the_others(tmp_path):
    both = BOTH | {"symbol": BOTH["symbol"][::-1]}
    with (
        Server(BITCOIN, coins={"ETH": ETHER[400:]}) as server,
        pytest.raises(ExchangeError, match="ETH/USDT:USDT served no candles"),
    ):
        fetch(server, tmp_path, 0, 2 * DAY, **both)
    assert_candles(tmp_path / "BTC-USDT_USDT", BITCOIN[:48])


def test_rates_older_than_okx_keeps_are_said_to_be_gone(tmp_path):
    bars, options = ao.simulate(120, interval="1d"), {"interval": "1d", "funding": True}
    words = "funding rates .* from 2024-01-01 00:00 to 2024-01-31 08:00 UTC are unavail"
    with Server(bars) as server, pytest.raises(ExchangeError, match=words):
        fetch(server, tmp_path, 0, None, "okx", symbol="BTC/USDT:USDT", **options)
    assert_candles(tmp_path, bars)
    assert len(rates_in(tmp_path)) > 260


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"funding": True}, "not a perpetual.*BTC/USDT:USDT"),
        ({"symbol": []}, "at least one symbol"),
        ({"symbol": ["BTC/USDT", "ETH/USDX"]}, "no market 'ETH/USDX'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, options, words):
    with Server(BITCOIN) as server, pytest.raises(ao.InputError, match=words):
        fetch(server, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_several_symbols_never_go_into_one_markets_folder(tmp_path):
    with Server(BITCOIN, coins={"ETH": ETHER}) as server:
        fetch(server, tmp_path, 0, interval="1h")
        with pytest.raises(ao.InputError, match="holds one market"):
            fetch(server, tmp_path, 0, **BOTH)
