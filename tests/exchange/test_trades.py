import numpy as np
import pandas as pd
import pytest

import aita_obs as ao
from aita_obs.exchange import ExchangeError
from aita_obs.exchange._trade_pages import Trades
from tests.exchange.checks import (
    OHLCV,
    assert_trades,
    fetch,
    market,
    minute,
)
from tests.exchange.server import Server
from tests.exchange.venue import ms

# Bybit serves no past trades.
every_exchange = pytest.mark.parametrize(
    "exchange", ["binance", "okx", "kraken", "coinbase"]
)


def with_burst(server, first, count):
    """Make so many trades share one millisecond."""
    server.tape.loc[first : first + count - 1, "time"] = server.tape["time"][first]
    return server.tape["time"][first]


def rows_of(pages):
    return pd.concat([page.rows for page in pages])


@every_exchange
def test_fetched_trades_are_whole_and_make_the_markets_bars(tmp_path, exchange):
    with Server(market(), trades_per_bar=10) as server:
        server.page_size = 101
        fetch(server, tmp_path, 30, 60, exchange, trades=True)
        fetched = fetch(server, tmp_path, 5, 80, exchange, trades=True)
    held = pd.read_parquet(tmp_path / "trades").sort_values("time", kind="stable")
    assert_trades(held, server, ms(minute(5)), ms(minute(80)))
    assert (fetched.rows, fetched.added, len(fetched.gaps)) == (750, 450, 0)
    columns = [*OHLCV, "buy_volume"]
    np.testing.assert_allclose(ao.load(tmp_path)[columns], market()[columns][5:80])


@pytest.mark.parametrize("exchange", ["binance", "okx", "kraken"])
def test_a_millisecond_with_more_than_a_page_of_trades_is_whole(exchange):
    start, end = ms(minute(1)), ms(minute(10))
    with Server(market(), trades_per_bar=50) as server:
        server.page_size = 100
        with_burst(server, 80, 250)
        held = rows_of(Trades(server.client(exchange)).pages(start, end))
    assert_trades(held, server, start, end)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("exchange", "other_end", "end_second"),
    [
        ("binance", False, False),
        ("binance", True, False),
        ("coinbase", True, False),
        ("coinbase", True, True),
        ("coinbase", False, True),
    ],
)
def test_what_an_exchanges_docs_leave_open_changes_nothing(
    exchange, other_end, end_second, first
):
    start, end = ms(minute(first)), ms(minute(first + 2))
    with Server(market()[:5], trades_per_bar=1100) as server:
        server.other_end, server.end_second = other_end, end_second
        held = rows_of(Trades(server.client(exchange)).pages(start, end))
    assert_trades(held, server, start, end)


@pytest.mark.parametrize(("page_size", "gaps"), [(100, 1), (1000, 0)])
def test_a_second_that_coinbase_cannot_page_is_a_gap(tmp_path, page_size, gaps):
    with Server(market(), trades_per_bar=50) as server:
        server.page_size = page_size
        second = with_burst(server, 80, 250) // 1000 * 1000
        fetched = fetch(server, tmp_path, 1, 10, "coinbase", trades=True)
    lost = server.tape["time"].between(second, second + 999).sum() * gaps
    assert fetched.rows == 450 - lost
    assert [ms(start) for start in fetched.gaps["start"]] == [second] * gaps


@every_exchange
def test_trades_before_an_exchanges_history_are_a_gap(tmp_path, exchange):
    with Server(market()[300:]) as server:
        with pytest.raises(ExchangeError, match="unavailable"):
            fetch(server, tmp_path, 0, 100, exchange, trades=True)
        fetched = fetch(server, tmp_path, 0, 310, exchange, trades=True)
    assert fetched.rows == 40
    assert fetched.gaps["start"].tolist() == [minute(0)]
    assert ms(fetched.gaps["end"][0]) == server.tape["time"][0]


def test_contracts_are_counted_in_the_base_asset():
    start, end = ms(minute(1)), ms(minute(5))
    with Server(market()) as server:
        held = rows_of(Trades(server.client("okx", "BTC/USDT:USDT")).pages(start, end))
    assert_trades(held, server, start, end)


def test_an_unknown_exchange_is_paged_by_time_and_trusted_no_further():
    start, end = ms(minute(1)), ms(minute(90))
    with Server(market()) as server:
        server.page_size = 51
        honours, ignores = server.client("binance"), server.client("okx")
        honours.family = ignores.family = "another"
        assert_trades(rows_of(Trades(honours).pages(start, end)), server, start, end)
        assert not list(Trades(ignores).pages(start, end))
