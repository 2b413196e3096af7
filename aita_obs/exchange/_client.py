"""One market on one exchange, through ccxt's public calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aita_obs.core import InputError
from aita_obs.exchange._errors import ExchangeError, explained
from aita_obs.exchange._names import (
    UnknownMarket,
    checked_url,
    exchange_name,
    find_market,
)
from aita_obs.exchange._time import MINUTE, SECOND, Clock
from aita_obs.exchange._units import Units

T = TypeVar("T")
Say = Callable[[str], None]
"""Called with a sentence about a wait, an outage or a saving."""

SETTLE_MS = 2 * SECOND
"""How long an exchange is given to publish what has happened."""

_TRIES = 7
_LONGEST_WAIT_SECONDS = 300
_CLOCK_CHECK_MS = 10 * MINUTE
# Kraken and Coinbase tell the time in whole seconds.
_CLOCK_TOLERANCE_MS = 1500
# An exchange's regional and futures versions are subclasses of these in ccxt.
_FAMILIES = (
    *("binance", "okx", "bybit", "kraken", "coinbase"),
    *("kucoin", "htx", "bitfinex", "gate", "deribit"),
)


def say_nothing(sentence: str) -> None:
    """Report nothing: the default outside the command line."""


@dataclass
class _RateLimit:
    """What all markets of an exchange share, since it counts a machine's requests."""

    last_request: int = 0
    silent_until: int = 0
    ban: ExchangeError | None = None


class Client:
    """A connection to one market. It holds no keys, and cannot place an order.

    Parameters
    ----------
    exchange : str
        Its name in ccxt, such as "binance".
    symbol : str
        As ccxt writes it, such as "BTC/USDT" or "BTC/USDT:USDT" for the perpetual.
        Another case, or the exchange's own name for the market, will do.
    api_url : str
        Send every request to this base URL, keeping its path.
    tries : int
        Attempts at a request that may succeed later, with waits that double from 1 s.
    beside : Client
        Another market of the exchange, whose list of markets and rate limit are shared.

    Attributes
    ----------
    name, symbol : str
        As ccxt spells them.
    family : str
        The exchange whose rules apply, such as "okx" for "myokx".
    offset_ms : int
        How far the exchange's clock was ahead of ours when `now` last checked.
    simulated : bool
        Whether the server says, with the header `Simulated-Market`, that it is no real
        exchange. What is stored from it is marked so.
    answer
        The JSON of the latest answer, for what ccxt leaves out.
    """

    def __init__(
        self,
        exchange: str,
        symbol: str,
        *,
        api_url: str | None = None,
        clock: Clock | None = None,
        tries: int = _TRIES,
        say: Say = say_nothing,
        beside: "Client | None" = None,
    ) -> None:
        import ccxt

        self.name = exchange_name(exchange, ccxt.exchanges)
        self.clock = clock or Clock()
        self.tries = tries
        self.say = say
        self.api_url = None if api_url is None else checked_url(api_url)
        self.simulated: bool = beside.simulated if beside else False
        self.answer: Any = None
        self._response: Any = None
        self.offset_ms = 0
        self._clock_checked: int | None = None
        self._limit: _RateLimit = beside._limit if beside else _RateLimit()

        # The environment's proxy is for the exchange, not for a mirror given by name.
        self.api = getattr(ccxt, self.name)({"requests_trust_env": api_url is None})
        self.api.session.hooks["response"].append(self._keep_response)
        self._ccxt_fetch, self.api.fetch = self.api.fetch, self._fetch
        self.api.milliseconds = self.local_time
        self.api.throttle = self._throttle
        classes = (parent.__name__ for parent in type(self.api).__mro__)
        self.family = next((name for name in classes if name in _FAMILIES), self.name)
        if self.family == "coinbase":
            # Otherwise it repeats its public answers for a second.
            self.api.headers = (self.api.headers or {}) | {"Cache-Control": "no-cache"}
        lists_apart = self.name == "binance" or self.family in ("okx", "bybit")
        if lists_apart and _is_spot(symbol):
            # Derivatives are listed by other services, which may be closed to the user.
            self.api.options["fetchMarkets"]["types"] = ["spot"]
        if beside:
            self.api.set_markets_from_exchange(beside.api)
        else:
            self.ask(self._load_markets)
        self.market = find_market(self.name, self.api.markets, str(symbol))
        self.symbol: str = self.market["symbol"]
        self.units = Units.of(self.family, self.market)

    @property
    def identity(self) -> dict[str, Any]:
        """What a folder's manifest holds, so that no other market is written to it."""
        return {
            "exchange": self.name,
            "symbol": self.symbol,
            "simulated": self.simulated,
        }

    def ask(self, request: Callable[[], T], tries: int | None = None) -> T:
        """Run a call on `api`, and repeat it while it fails for a passing reason."""
        tries, tried = tries or self.tries, 0
        while True:
            self._response = None
            try:
                self.keep_silence()
                return request()
            except ExchangeError as error:
                failure = error
            except Exception as error:
                # A malformed answer can raise anything inside ccxt's parsers.
                failure = explained(self.name, self.family, error, self._response)
                self.obey(failure)
            tried += 1
            wait = max(2 ** (tried - 1), failure.wait_seconds)
            if not failure.transient or tries == 1:
                raise failure
            if tried == tries or wait > _LONGEST_WAIT_SECONDS:
                raise _given_up(failure, tried) from failure
            self.say(f"{failure.cause}. Trying again in {wait:g} s.")
            self.clock.sleep(wait)

    @contextmanager
    def without_retries(self) -> Iterator[None]:
        """Leave the waiting to a caller that has other things to do meanwhile."""
        tries, self.tries = self.tries, 1
        try:
            yield
        finally:
            self.tries = tries

    def obey(self, failure: ExchangeError) -> None:
        """Remember any pause that a refusal asks for."""
        if failure.wait_seconds:
            pause = round(failure.wait_seconds * SECOND)
            self._limit.silent_until = self.local_time() + pause
            self._limit.ban = failure

    def keep_silence(self) -> None:
        """Raise while the exchange has asked for a pause: a request prolongs a ban."""
        left_ms = self._limit.silent_until - self.local_time()
        if self._limit.ban and left_ms > 0:
            failure = self._limit.ban.reworded(self._limit.ban.cause)
            failure.wait_seconds = -(-left_ms // SECOND)
            raise failure

    def redirected(self, url: str) -> str:
        """Move a URL, of REST or of a stream, to `api_url` if there is one."""
        if not self.api_url:
            return url
        parts = urlsplit(url)
        base = self.api_url
        if parts.scheme.startswith("ws"):
            base = base.replace("http", "ws", 1)
        return base + parts._replace(scheme="", netloc="").geturl()

    def require(self, call: str, what: str) -> None:
        """Refuse an exchange for which ccxt lacks a call, such as "fetchOHLCV"."""
        if not self.api.has.get(call):
            raise InputError(f"{self.name} serves no {what}. Choose another exchange.")

    def local_time(self) -> int:
        return round(self.clock.time() * SECOND)

    def now(self) -> int:
        """Return the time by the exchange's clock, so that ours may be wrong."""
        last = self._clock_checked
        if last is None or not 0 <= self.local_time() - last < _CLOCK_CHECK_MS:
            self.check_clock()
        return self.local_time() + self.offset_ms

    def check_clock(self) -> None:
        """Measure how far our clock is from the exchange's, where it tells the time."""
        first = self._clock_checked is None
        if self.api.has.get("fetchTime"):
            try:
                theirs = self.ask(self.api.fetch_time, None if first else 1)
            except ExchangeError as error:
                if first and error.transient:
                    raise
                theirs = None
            if theirs:
                # Timed after the answer, this is the least that the offset can be.
                offset = int(theirs) - self.local_time()
                if not 0 <= self.offset_ms - offset <= _CLOCK_TOLERANCE_MS:
                    self.offset_ms = offset
        self._clock_checked = self.local_time()

    def _load_markets(self) -> Any:
        if not (markets := self.api.load_markets(reload=True)):
            raise ExchangeError(f"{self.name} listed no markets", transient=True)
        return markets

    def _fetch(self, url: str, *request: Any, **options: Any) -> Any:
        self._response = None
        answer = self._ccxt_fetch(self.redirected(url), *request, **options)
        # ccxt would parse a maintenance page as no candles, or as an empty book.
        if isinstance(answer, str | bytes) and not answer.strip().isdigit():
            raise ExchangeError(
                f"{self.name} sent a web page or other text in place of data",
                "Check for maintenance, a network login page or a wrong --api-url.",
                transient=True,
                status=self._response.status_code,
            )
        self.answer = answer
        return answer

    def _keep_response(self, response: Any, **_: Any) -> None:
        self._response = response
        self.simulated |= "Simulated-Market" in response.headers

    def _throttle(self, cost: float | None = None) -> None:
        """Keep ccxt's spacing of requests, on our clock, even if that steps back."""
        spacing = self.api.rateLimit * (1 if cost is None else cost)
        elapsed = max(0, self.local_time() - self._limit.last_request)
        if elapsed < spacing:
            self.clock.sleep((spacing - elapsed) / SECOND)
        self._limit.last_request = self.local_time()


def connect(
    exchange: str,
    symbols: str | Sequence[str],
    unlisted: dict[str, UnknownMarket] | None = None,
    **options: Any,
) -> list[Client]:
    """Return a client for each symbol, in order. `options` are those of `Client`.

    Given `unlisted`, the symbols that the exchange lacks go there, unless all do.
    """
    names = [symbols] if isinstance(symbols, str) else list(map(str, symbols))
    if not names:
        raise InputError("Name at least one symbol, such as BTC/USDT.")
    clients: dict[str, Client] = {}
    # A derivative connects first if there is one, as it lists every kind of market.
    for name in sorted(names, key=_is_spot):
        first = next(iter(clients.values()), None)
        try:
            clients[name] = Client(exchange, name, **options, beside=first)
        except UnknownMarket as error:
            if unlisted is None or unlisted.keys() | {name} == set(names):
                raise
            unlisted[name] = error
    in_order = (clients[name] for name in names if name in clients)
    return list({client.symbol: client for client in in_order}.values())


def _is_spot(symbol: str) -> bool:
    return "/" in symbol and ":" not in symbol


def _given_up(failure: ExchangeError, tried: int) -> ExchangeError:
    cause = f"{failure.cause}, after {tried} {'try' if tried == 1 else 'tries'}"
    if failure.wait_seconds > _LONGEST_WAIT_SECONDS:
        cause += f", and asks for a pause of {failure.wait_seconds:,g} s"
    return failure.reworded(cause)
