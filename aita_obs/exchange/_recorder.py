"""Polling a market's book and trades into a store, through any outage."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from aita_obs.exchange._book import snapshot
from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import PATIENCE_MS, REGION_BLOCKED, ExchangeError
from aita_obs.exchange._gaps import GapLog
from aita_obs.exchange._page import SAVE_MS, Page
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import MINUTE, SECOND, show_span
from aita_obs.exchange._trades import TradeFeed

CATCH_UP_MS = 2 * MINUTE
"""Trades missed for up to this long are fetched afterwards. Longer is a gap."""

_TRADES_EVERY_MS = (SECOND, 5 * SECOND)
_LONGEST_BACKOFF_MS = MINUTE
_SLOW_ANSWER_MS = 10 * SECOND
_NOT_RUNNING = "The recorder was not running"
_STALLED = "The machine was asleep or stalled, or the exchange was slow"
_NOT_SERVED = "The exchange did not serve every trade"


@dataclass
class _Stream:
    """One table's schedule, and its pages that are not yet saved."""

    name: str
    every_ms: int
    read: Callable[["_Stream"], list[Page]]
    until: int | None
    trouble: str | None = _NOT_RUNNING
    due: int = 0
    failures: int = 0
    refused_since: int | None = None
    has_worked: bool = False
    pages: list[Page] = field(default_factory=list)
    state: dict[str, Any] | None = None


class Recorder:
    """Records into the tables "book" and "trades" of an open store.

    Call `run`, or call `poll` from a loop of your own and `save` at its end. The
    client's own retries are off during a poll, so one table never holds up the other.
    """

    def __init__(
        self, client: Client, store: Store, *, depth: int = 10, every_ms: int = SECOND
    ) -> None:
        client.require("fetchOrderBook", "order book")
        self.client, self.store, self.depth = client, store, depth
        self.gaps = GapLog(store.folder)
        self._streams = [self._stream("book", every_ms, self._read_book)]
        if client.api.has.get("fetchTrades"):
            shortest, longest = _TRADES_EVERY_MS
            every_ms = min(max(every_ms, shortest), longest)
            self._streams.append(self._stream("trades", every_ms, self._read_trades))
        state = store["trades"].state
        self._feed = TradeFeed(client, **state) if state else None
        client.now()
        self._polled = self._saved = client.local_time()
        self._log_gaps()

    @property
    def trades_until(self) -> int | None:
        """The time up to which the saved trades are all there will be, gaps aside."""
        covered = self.store["trades"].covered
        return covered[-1][1] if covered else None

    def run(
        self, duration_ms: int | None = None, saved: Callable[[], None] = lambda: None
    ) -> None:
        """Poll for so long, or for ever. `saved` is called after each saving."""
        end = None if duration_ms is None else self.client.local_time() + duration_ms
        try:
            while end is None or self.client.local_time() < end:
                last_saved, wait_ms = self._saved, self.poll()
                if self._saved != last_saved:
                    saved()
                if end is not None:
                    wait_ms = min(wait_ms, end - self.client.local_time())
                self.client.clock.sleep(max(wait_ms, 0) / SECOND)
        finally:
            self.save()
            saved()

    def poll(self) -> int:
        """Ask for what is due, and return the milliseconds until more is.

        Saves whatever would otherwise wait in memory for over `SAVE_MS`. Raises only
        when going on is pointless: the region is blocked, or the disk is full.
        """
        tries, self.client.tries = self.client.tries, 1
        try:
            self._notice_clock_step()
            for stream in self._streams:
                if self.client.local_time() >= stream.due:
                    self._poll(stream)
        finally:
            self.client.tries = tries
        due = min(stream.due for stream in self._streams)
        if max(due, self.client.local_time()) >= self._saved + SAVE_MS:
            self.save()
        self._polled = self.client.local_time()
        return max(0, due - self._polled)

    def save(self) -> None:
        """Make everything received so far durable."""
        self._saved = self.client.local_time()
        for stream in self._streams:
            # Taken first: an interrupted saving may lose these, but never repeat them.
            pages, stream.pages = stream.pages, []
            if pages:
                self.store[stream.name].append_pages(pages, stream.state)
        self._log_gaps()

    def _stream(
        self, name: str, every_ms: int, read: Callable[[_Stream], list[Page]]
    ) -> _Stream:
        covered = self.store[name].covered
        return _Stream(name, every_ms, read, covered[-1][1] if covered else None)

    def _poll(self, stream: _Stream) -> None:
        asked = self.client.local_time()
        try:
            pages = stream.read(stream)
        except ExchangeError as error:
            self._failed(stream, error)
            return
        for page in pages:
            if stream.until is not None and page.start > stream.until:
                usual = _NOT_SERVED if stream.name == "trades" else _STALLED
                reason = stream.trouble or usual
                self.gaps.explain(stream.name, stream.until, reason)
                span = show_span(stream.until, page.start)
                self.client.say(f"Gap in the {stream.name}, {span}. {reason}.")
            stream.until = max(page.end, stream.until or 0)
        if stream.failures:
            self.client.say(f"Recording the {stream.name} again.")
        stream.trouble, stream.refused_since, stream.failures = None, None, 0
        stream.has_worked = True
        # On a fixed grid, so that slow answers do not stretch the spacing.
        stream.due = (asked // stream.every_ms + 1) * stream.every_ms
        stream.pages += pages
        if stream.name == "trades" and self._feed:
            stream.state = self._feed.state

    def _read_book(self, stream: _Stream) -> list[Page]:
        row = snapshot(self.client, self.depth)
        start = time = row["time"].iloc[0].value // 10**6
        until = stream.until
        if until and not stream.trouble and time - until <= _SLOW_ANSWER_MS:
            start = min(until, time)
        return [Page(start, time + stream.every_ms, row)]

    def _read_trades(self, stream: _Stream) -> list[Page]:
        now = self.client.now()
        if self._feed and now - self._feed.until <= CATCH_UP_MS:
            return self._feed.poll()
        stream.trouble = stream.trouble or _STALLED
        feed = TradeFeed(
            self.client, max(now, self._feed.since + 1 if self._feed else 0)
        )
        pages = feed.poll()
        self._feed = feed
        return pages

    def _failed(self, stream: _Stream, error: ExchangeError) -> None:
        now = self.client.local_time()
        if error.transient:
            stream.refused_since = None
        else:
            stream.refused_since = stream.refused_since or now
            hopeless = error.status == REGION_BLOCKED or not stream.has_worked
            if hopeless or now - stream.refused_since > PATIENCE_MS:
                raise error
        if not stream.failures:
            self.client.say(f"{error.cause}. Waiting to record the {stream.name}.")
        stream.trouble = stream.trouble or error.cause
        backoff = min(SECOND * 2 ** min(stream.failures, 16), _LONGEST_BACKOFF_MS)
        stream.failures += 1
        due = now + max(backoff, round(error.wait_seconds * SECOND))
        # A rate limit counts every request from this machine.
        for waiting in self._streams if error.rate_limited else [stream]:
            waiting.due = max(waiting.due, due)
            waiting.trouble = waiting.trouble or error.cause

    def _notice_clock_step(self) -> None:
        """After our clock is set or the machine wakes, measure the exchange's again."""
        now = self.client.local_time()
        expected = max(self._polled, min(stream.due for stream in self._streams))
        if now < self._polled:
            self._saved = now
            for stream in self._streams:
                stream.due = stream.due - self._polled + now if stream.failures else now
        if now < self._polled or now > expected + _SLOW_ANSWER_MS:
            self.client.check_clock()

    def _log_gaps(self) -> None:
        self.gaps.update({s.name: self.store[s.name].covered for s in self._streams})
