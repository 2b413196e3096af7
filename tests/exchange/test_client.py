import pickle
from itertools import pairwise

import pytest

from aita_obs import InputError
from aita_obs.exchange import Candles, ExchangeError
from tests.exchange.checks import EXCHANGES, market, minute
from tests.exchange.server import Server
from tests.exchange.venue import ms


@pytest.fixture
def server():
    with Server(market()) as server:
        yield server


def ten_candles(client):
    return Candles(client).between(ms(minute(0)), ms(minute(10)))


def backoffs(server):
    """The waits before retries. Those of the rate limit are not whole numbers."""
    return [wait for wait in server.clock.sleeps if isinstance(wait, int)]


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_passing_faults_are_retried_with_growing_waits(server, exchange):
    client = server.client(exchange)
    for how in (429, 503, "html", "drop", "cut"):
        server.fail(how, on="candles", times=1)
    assert ten_candles(client)["close"].tolist() == market()["close"][:10].tolist()
    assert backoffs(server) == [1, 2, 4, 8, 16]


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_lasting_faults_are_named_and_only_passing_ones_retried(server, exchange):
    client = server.client(exchange, tries=3)
    for how, words, requests in [
        (429, "limiting the rate.*after 3 tries", 3),
        (503, r"unavailable \(HTTP 503\), after 3 tries", 3),
        ("html", "a web page", 3),
        ("drop", "connection .* failed", 3),
        (451, "does not serve your region", 1),
        (400, "refused", 1),
        (404, "refused", 1),
        (403, "banned" if exchange == "bybit" else "refused", 1),
    ]:
        server.faults.clear()
        server.requests.clear()
        server.fail(how, on="candles")
        with pytest.raises(ExchangeError, match=words) as caught:
            ten_candles(client)
        assert len(server.asked("candles")) == requests
        passing = requests > 1 or words == "banned"
        assert pickle.loads(pickle.dumps(caught.value)).transient == passing


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_a_web_page_while_connecting_is_not_an_unknown_symbol(server, exchange):
    server.fail("html")
    with pytest.raises(ExchangeError, match="a web page"):
        server.client(exchange, tries=2)


@pytest.mark.parametrize(
    ("exchange", "body"),
    [
        ("kraken", {"error": ["EAPI:Rate limit exceeded"]}),
        ("okx", {"code": "50011", "msg": "Too Many Requests", "data": []}),
        ("binance", [[None] * 12]),
    ],
)
def test_a_fault_inside_a_successful_answer_is_retried(server, exchange, body):
    server.fail(body, on="candles", times=1)
    assert len(ten_candles(server.client(exchange))) == 10


def test_retry_after_is_obeyed_and_a_long_ban_is_not_waited_out(server):
    client = server.client()
    server.fail(429, on="candles", times=1, headers={"Retry-After": 40})
    ten_candles(client)
    assert backoffs(server) == [40]
    server.fail(418, on="candles", headers={"Retry-After": 7200})
    with pytest.raises(
        ExchangeError, match="after 1 try, and asks for a pause of 7,200"
    ):
        ten_candles(client)


def test_requests_keep_to_the_rate_limit(server):
    ten_candles(server.client("kraken"))
    times = [request.time for request in server.requests]
    assert len(times) == 4
    assert all(later - sooner >= 1000 for sooner, later in pairwise(times))


def test_the_exchanges_words_cannot_steer_a_terminal(server):
    server.fail({"error": ["EQuery:\x1b[2Jno\n" + "x" * 5000]}, on="candles")
    with pytest.raises(ExchangeError) as caught:
        ten_candles(server.client("kraken"))
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    ("exchange", "given", "symbol"),
    [
        ("Binance", "btcusdt", "BTC/USDT"),
        ("binance", "btc/usdt:usdt", "BTC/USDT:USDT"),
        ("okx", "BTC-USDT-SWAP", "BTC/USDT:USDT"),
        ("coinbase", "BTC-USD", "BTC/USD"),
    ],
)
def test_other_spellings_find_the_market(server, exchange, given, symbol):
    assert server.client(exchange, given).symbol == symbol


@pytest.mark.parametrize(
    ("exchange", "symbol", "options", "words"),
    [
        ("binanse", "BTC/USDT", {}, "Did you mean binance?"),
        ("kraken", "BTC/USDX", {}, "no market 'BTC/USDX'. Did you mean BTC/USD?"),
        ("okx", "BTC/USDT", {"api_url": "127.0.0.1"}, "must be a base URL"),
        ("okx", "BTC/USDT", {"api_url": ""}, "must be a base URL"),
    ],
)
def test_bad_names_are_explained(server, exchange, symbol, options, words):
    with pytest.raises(InputError, match=words):
        server.client(exchange, symbol, **options)
