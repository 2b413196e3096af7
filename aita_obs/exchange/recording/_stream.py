"""One websocket subscription through ccxt.pro, read on a thread of its own.

ccxt's `watch_*` calls return only the latest state, so a loop over them misses what
happens in a burst. A stream calls one once, to subscribe, and then takes every result
at the moment that ccxt has parsed it.
"""

import asyncio
import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError, explained
from aita_obs.exchange._time import MILLISECOND_NS, SECOND

SILENCE_MS = 15 * SECOND
"""A connection that has answered no ping for this long is taken for dead."""

_PING_MS = 2 * SECOND
_CLOSING_SECONDS = 1
_transient_error = partial(ExchangeError, transient=True)


class EventLoop:
    """The thread that reads all streams. Use it in a `with` block.

    Messages are stamped as they arrive, whatever the main thread is busy with.
    """

    def __enter__(self) -> Self:
        self.loop = asyncio.new_event_loop()
        # ccxt leaves failed futures behind, whose errors the streams already report.
        self.loop.set_exception_handler(lambda loop, context: None)
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._stopping.wait())


class Stream(ABC):
    """A subscription that lasts until its first fault. Reconnecting makes a new one.

    Attributes
    ----------
    since : int or None
        The millisecond from which it has missed nothing, by the exchange's clock.
    time_ns : int
        The arrival of the latest frame, by the exchange's clock. It only ever rises.
    intact_ns : int
        The arrival of the latest frame that was read without showing a loss.
    failure : ExchangeError or None
        Why it ended.
    settled : threading.Event
        Set once it has a `since` or a `failure`.
    """

    def __init__(self, client: Client, loop: EventLoop, after_ns: int = 0) -> None:
        self.client = client
        self.since: int | None = None
        self.time_ns = self.intact_ns = after_ns
        self.failure: ExchangeError | None = None
        self.settled = threading.Event()
        self.opened = self.heard = client.local_time()
        self._loop = loop.loop
        self._ended = asyncio.Event()
        self._response: Any = None
        self._sequence: int | None = None
        self.api = self._new_api()
        asyncio.run_coroutine_threadsafe(self._run(), self._loop)

    @abstractmethod
    def subscribe(self) -> Awaitable[Any]:
        """Make ccxt's `watch_*` call."""

    @abstractmethod
    def take(self, result: Any) -> bool:
        """Keep what ccxt has parsed, or return False if it is not for this stream."""

    def before_frame(self, now_ns: int) -> None:
        """Note that a frame has arrived. It is parsed next."""
        self.time_ns = now_ns

    def after_frame(self) -> None:
        """Note that the frame showed no loss."""
        self.intact_ns = self.time_ns

    def inspect(self, message: dict[str, Any]) -> None:
        """Raise if a message shows that one was lost, where ccxt does not."""
        if self.client.family == "coinbase" and "sequence_num" in message:
            self.expect_next(message["sequence_num"])

    def expect_next(self, number: int) -> None:
        last, self._sequence = self._sequence, number
        if last is not None and number != last + 1:
            raise self.out_of_step()

    def out_of_step(self) -> ExchangeError:
        return _transient_error(f"A message from {self.client.name} was lost")

    def ready(self) -> None:
        self.since = self.time_ns // MILLISECOND_NS
        self.settled.set()

    def check_alive(self) -> None:
        last = self.opened if self.since is None else self.heard
        if abs(self.client.local_time() - last) > SILENCE_MS:
            self.close(self._silent())

    def close(self, failure: ExchangeError) -> None:
        """End the subscription, from any thread. What it has kept stays."""
        if self.failure is None:
            self.failure = failure
            self.settled.set()
            self._loop.call_soon_threadsafe(self._ended.set)

    def _silent(self) -> ExchangeError:
        return _transient_error(
            f"{self.client.name} fell silent, or this machine slept"
        )

    def _new_api(self) -> Any:
        """Return a ccxt.pro exchange whose every URL passes through `redirected`."""
        import ccxt.pro

        client = self.client
        api = getattr(ccxt.pro, client.name)(
            {
                "aiohttp_trust_env": client.api_url is None,
                "timeout_on_exit": 0,
                # It sends one subscription, and asks for at most one snapshot.
                "enableRateLimit": False,
                "options": {"tradesLimit": 10**6, "watchOrderBook": {"maxRetries": 1}},
            }
        )
        api.set_markets_from_exchange(client.api)
        api.ssl_context = _ssl_context(api.cafile)
        # Silence is judged here, for every exchange alike.
        api.streaming = api.streaming | {
            "keepAlive": _PING_MS,
            "maxPingPongMisses": float("inf"),
        }
        fetch, find_socket = api.fetch, api.client
        on_response, route_message = api.on_rest_response, api.route_message

        def keep_response(status: int, *details: Any) -> Any:
            self._response = SimpleNamespace(status_code=status, headers=details[3])
            # Binance's snapshot comes this way, and must not seem known any earlier.
            self._stamp()
            return on_response(status, *details)

        def tapped_socket(url: str) -> Any:
            socket = find_socket(url)
            if "resolve" not in vars(socket):
                self._tap(socket)
            return socket

        def inspected(socket: Any, message: Any) -> None:
            if isinstance(message, dict):
                self.inspect(message)
            route_message(socket, message)

        api.fetch = lambda url, *a, **k: fetch(client.redirected(url), *a, **k)
        api.on_rest_response, api.client = keep_response, tapped_socket
        api.route_message = inspected
        return api

    def _tap(self, socket: Any) -> None:
        """Put this stream between one of ccxt's websocket clients and its callers."""
        from aiohttp import WSMsgType

        endings = {
            WSMsgType.CLOSE,
            WSMsgType.CLOSING,
            WSMsgType.CLOSED,
            WSMsgType.ERROR,
        }
        handle, resolve = socket.handle_message, socket.resolve
        connect = socket.create_connection

        def on_frame(frame: Any) -> None:
            if self.failure:
                return
            try:
                if frame.type in endings:
                    raise self._dropped()
                self._stamp()
                handle(frame)
                if not self.failure:
                    self.after_frame()
            except Exception as error:
                # A malformed message can raise anything inside ccxt's parsers.
                self._fail(error)

        def on_result(result: Any, message_hash: str) -> Any:
            if self.failure or not self.take(result):
                resolve(result, message_hash)
            return result

        def connect_elsewhere(session: Any) -> Any:
            # ccxt tells spot from futures by its own URL, so only the dialling changes.
            def dial(url: str, **options: Any) -> Any:
                if not self.client.api_url and not proxy_bypass(urlsplit(url).netloc):
                    options.setdefault("proxy", getproxies().get("https"))
                return session.ws_connect(self.client.redirected(url), **options)

            jar = session.cookie_jar
            return connect(SimpleNamespace(ws_connect=dial, cookie_jar=jar))

        socket.handle_message, socket.resolve = on_frame, on_result
        socket.reject = lambda error, message_hash=None: self._fail(error)
        socket.create_connection = connect_elsewhere

    def _stamp(self) -> None:
        local_ns = int(self.client.clock.time() * 1e9)
        last, self.heard = self.heard, local_ns // MILLISECOND_NS
        if abs(self.heard - last) > SILENCE_MS:
            raise self._silent()
        now_ns = local_ns + self.client.offset_ms * MILLISECOND_NS
        # Each message gets its own stamp, as rows that share one are one message.
        self.before_frame(max(now_ns, self.time_ns + 1))

    def _dropped(self) -> ExchangeError:
        return _transient_error(f"The connection to {self.client.name} was dropped")

    def _fail(self, error: Exception) -> None:
        import ccxt
        from aiohttp import WSServerHandshakeError

        if self.failure:
            return
        reason = error.args[0] if error.args else None
        if isinstance(reason, WSServerHandshakeError):
            headers: Any = reason.headers or {}
            self._response = SimpleNamespace(status_code=reason.status, headers=headers)
        if isinstance(error, ExchangeError):
            self.close(error)
        elif isinstance(error, ccxt.InvalidNonce):
            self.close(self.out_of_step())
        elif self.since is not None and isinstance(error, ccxt.NetworkError | OSError):
            self.close(self._dropped())
        else:
            client = self.client
            self.close(explained(client.name, client.family, error, self._response))

    async def _run(self) -> None:
        self.api.open()
        session = self.api.session
        watching = asyncio.ensure_future(self._watch())
        try:
            await self._ended.wait()
        finally:
            watching.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.wait_for(self.api.close(), _CLOSING_SECONDS)
            self.api.session = None
            await session.close()

    async def _watch(self) -> None:
        calls = [self.subscribe()]
        if self.client.family == "coinbase":
            # It closes a connection whose channels have been quiet for a minute.
            calls.append(self.api.subscribe("heartbeats"))
        try:
            await asyncio.gather(*calls)
        except Exception as error:
            self._fail(error)


@cache
def _ssl_context(certificates: str) -> ssl.SSLContext:
    """Read the certificates once, as that stalls every stream for a moment."""
    return ssl.create_default_context(cafile=certificates)
