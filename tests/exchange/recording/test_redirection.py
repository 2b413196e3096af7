"""With `api_url`, no exchange of ccxt may be asked for anything anywhere else."""

from urllib.parse import urlsplit

import ccxt.pro
import pytest

from tests.exchange.checks import market
from tests.exchange.server import Server


def urls_in(value):
    if isinstance(value, dict):
        return [url for inner in value.values() for url in urls_in(inner)]
    return [value] if isinstance(value, str) and "://" in value else []


@pytest.mark.parametrize("name", ["binance", "okx", "bybit", "kraken", "coinbase"])
def test_every_url_of_a_class_moves_to_the_mirror(name):
    urls = urls_in(getattr(ccxt.pro, name)().urls["api"])
    with Server(market()) as server:
        moved = list(map(server.client(name).redirected, urls))
    assert {urlsplit(url).netloc for url in moved} == {urlsplit(server.url).netloc}
    assert {urlsplit(url).scheme for url in moved} == {"http", "ws"}


def test_every_streaming_class_connects_by_the_calls_that_are_redirected():
    for name in ccxt.pro.exchanges:
        for call in ("client", "fetch", "open"):
            own = getattr(getattr(ccxt.pro, name), call)
            assert own is getattr(ccxt.pro.Exchange, call), (name, call)
