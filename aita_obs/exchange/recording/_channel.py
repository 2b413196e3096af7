"""Keeping one kind of data coming: reconnecting its stream, or polling without one."""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import Generic, TypeVar

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import PATIENCE_MS, REGION_BLOCKED, ExchangeError
from aita_obs.exchange._gaps import GapLog
from aita_obs.exchange._interrupts import uninterrupted
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import MINUTE, SECOND
from aita_obs.exchange.recording._stream import EventLoop, Stream

_SomeStream = TypeVar("_SomeStream", bound=Stream)
_Item = TypeVar("_Item")

NOT_RUNNING = "The recorder was not running"

_TRIES_BEFORE_POLLING = 3
_CONNECTING_SECONDS = 5
# So many short connections in a row are renewed within a second. After that the waits
# grow, since exchanges ban an address that connects too often.
_QUICK_RECONNECTS = 8


@dataclass
class Backoff:
    """When to try again, with waits that double up to a minute."""

    due: int = 0
    failures: int = 0

    def wait(self, now: int, error: ExchangeError, doublings: int) -> None:
        wait = min(SECOND * 2.0 ** min(doublings, 16), MINUTE)
        self.due = now + round(max(wait, error.wait_seconds * SECOND))
        self.failures += 1


class Channel(ABC, Generic[_SomeStream]):
    """The book or the trades of a market.

    Attributes
    ----------
    polling : bool
        Whether REST stands in for a stream that is missing or out of reach.
    """

    name: str
    watch_call: str

    def __init__(
        self, client: Client, store: Store, loop: EventLoop, gaps: GapLog
    ) -> None:
        self.client, self.store, self.loop, self.gaps = client, store, loop, gaps
        self.stream: _SomeStream | None = None
        self.requests, self._connections = Backoff(), Backoff()
        self._has_stream = _streams(client.name, self.watch_call)
        self.polling = not self._has_stream
        self._joined = self._has_worked = self._has_streamed = False
        self._tries = self._brief_streams = 0
        self._refused_since: int | None = None

    @property
    def is_streaming(self) -> bool:
        return self.stream is not None and self._joined

    @property
    def is_down(self) -> bool:
        """Whether neither a stream nor polling brings the data just now."""
        return not self.is_streaming and (
            not self.polling or self.requests.failures > 0
        )

    @property
    @abstractmethod
    def final_until(self) -> int:
        """Just after a saving, the time before which no more rows will be saved."""

    @abstractmethod
    def open_stream(self) -> _SomeStream: ...

    @abstractmethod
    def join(self, since: int) -> None:
        """Carry on with a stream that has missed nothing from this time."""

    @abstractmethod
    def drain(self, stream: _SomeStream) -> None:
        """Take what the stream has gathered, and how long it vouches for."""

    @abstractmethod
    def interrupted(self, reason: str) -> None:
        """Note why the data stops here."""

    @abstractmethod
    def request(self) -> bool:
        """Ask REST for what is due, and return whether anything was."""

    @abstractmethod
    def save(self, final: bool = False) -> None: ...

    def connect(self) -> bool:
        """Open a stream if one is due, and return whether it did."""
        now = self.client.local_time()
        if self.stream or not self._has_stream or now < self._connections.due:
            return False
        try:
            self.client.keep_silence()
        except ExchangeError:
            return False
        if self._connections.failures and not self._tries:
            # The machine may have slept, or its clock been set.
            self.client.check_clock()
        self.stream, self._joined = self.open_stream(), False
        self._tries += 1
        return True

    def wait_for_stream(self) -> None:
        """Give a new stream time to begin, but not so long that polling suffers."""
        seconds = _CONNECTING_SECONDS / (10 if self.polling else 1)
        is_slow = self.stream and not self.stream.settled.wait(seconds)
        if is_slow and not self._has_streamed:
            self._start_polling(f"{self.client.name} is slow to connect")

    def poll(self) -> None:
        self.collect()
        if self.client.local_time() < self.requests.due:
            return
        try:
            asked = self.request()
        except ExchangeError as error:
            self._request_failed(error)
            return
        if asked:
            if self.requests.failures and self.polling:
                self.say(f"Recording the {self.name} again.")
            self.requests.failures, self._refused_since = 0, None
            self._has_worked = True

    @uninterrupted()
    def collect(self) -> None:
        """Empty the stream, and let go of it if it has ended.

        Ctrl-C must wait, or rows would be lost from a time that counts as recorded.
        """
        if (stream := self.stream) is None:
            return
        stream.check_alive()
        # Read first, so that nothing can arrive between the last drain and the end.
        failure = stream.failure
        self._take_from(stream)
        if failure:
            self.stream = None
            self._stream_failed(stream, failure)

    def close(self) -> None:
        if (stream := self.stream) is not None:
            stream.close(ExchangeError(NOT_RUNNING))
            self._take_from(stream)
            self.stream = None

    def clock_stepped(self, step_ms: int) -> None:
        for backoff in (self.requests, self._connections):
            backoff.due += step_ms

    def say(self, sentence: str) -> None:
        self.client.say(f"{self.client.symbol}: {sentence}")

    def _take_from(self, stream: _SomeStream) -> None:
        if stream.since is None:
            return
        if not self._joined:
            if self._tries > 1 or self.polling:
                self.say(f"Streaming the {self.name} again.")
            self._joined = self._has_worked = self._has_streamed = True
            self.polling, self._tries, self.requests.due = False, 0, 0
            self.join(stream.since)
        self.drain(stream)

    def _stream_failed(self, stream: Stream, failure: ExchangeError) -> None:
        now = self.client.local_time()
        # A mirror without streams may forbid their paths, which is not Bybit's ban.
        if self._has_streamed or failure.status != HTTPStatus.FORBIDDEN:
            self.client.obey(failure)
        if self._joined:
            self.say(f"{failure.cause}. Connecting the {self.name} again.")
            self.interrupted(failure.cause)
            lasted = now - stream.opened > MINUTE
            self._brief_streams = 0 if lasted else self._brief_streams + 1
            self._connections.wait(
                now, failure, self._brief_streams - _QUICK_RECONNECTS
            )
            return
        self._connections.wait(now, failure, doublings=self._tries - 1)
        hopeless = not failure.transient or self._tries >= _TRIES_BEFORE_POLLING
        if hopeless or not self._has_streamed:
            self._start_polling(failure.cause)

    def _start_polling(self, cause: str) -> None:
        if not self.polling:
            self.polling = True
            self.say(
                f"No stream of the {self.name}: {cause}. Polling meanwhile, "
                "which cannot keep up with a burst."
            )

    def _request_failed(self, error: ExchangeError) -> None:
        now = self.client.local_time()
        if error.transient or not self.polling:
            self._refused_since = None
        else:
            self._refused_since = self._refused_since or now
            hopeless = error.status == REGION_BLOCKED or not self._has_worked
            if hopeless or now - self._refused_since > PATIENCE_MS:
                raise error
        if not self.requests.failures:
            self.say(f"{error.cause}. Waiting to ask for the {self.name} again.")
            if self.polling:
                self.interrupted(error.cause)
        self.requests.wait(now, error, self.requests.failures)


def emptied(queue: deque[_Item]) -> list[_Item]:
    """Take what a queue holds now, while another thread may be adding to it."""
    return [queue.popleft() for _ in range(len(queue))]


@cache
def _streams(exchange: str, call: str) -> bool:
    import ccxt.pro

    if exchange not in ccxt.pro.exchanges:
        return False
    return bool(getattr(ccxt.pro, exchange)().has.get(call))
