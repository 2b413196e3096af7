"""Recording a market's book and trades into a store, through any outage."""

from typing import Any

from aita_obs.exchange._client import Client
from aita_obs.exchange._gaps import GapLog
from aita_obs.exchange._history import SAVE_MS
from aita_obs.exchange._interrupts import uninterrupted
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import SECOND, show_span
from aita_obs.exchange.recording._book import BookChannel
from aita_obs.exchange.recording._channel import Channel
from aita_obs.exchange.recording._stream import EventLoop
from aita_obs.exchange.recording._trades import TradeChannel

POLL_MS = 200
"""How often the streams are emptied, and a broken one is noticed."""

_CLOCK_STEP_MS = 10 * SECOND


class Recorder:
    """Records into the tables "book", "updates" and "trades" of an open store.

    Call `poll` from a loop, and `close` at its end. The client's own retries are off
    during a poll, so one table never holds up another.

    Attributes
    ----------
    savings : int
        How many times it has saved.
    saved_until : int
        The time before which nothing more will be saved.
    """

    def __init__(
        self,
        client: Client,
        store: Store,
        loop: EventLoop,
        *,
        depth: int = 10,
        every_ms: int = SECOND,
    ) -> None:
        client.now()
        self.client, self.store, self.depth = client, store, depth
        self.gaps = GapLog(store.folder)
        self._down_until: dict[str, int] = {}
        self._log_gaps()
        self._book = BookChannel(client, store, loop, self.gaps, depth, every_ms)
        self._trades = TradeChannel(client, store, loop, self.gaps, every_ms)
        self._channels: list[Channel[Any]] = [self._trades, self._book]
        self._polled = self._saved = client.local_time()
        self.savings = self.saved_until = 0

    def poll(self) -> int:
        """Do what is due, and return the milliseconds until more is.

        Saves whatever would otherwise wait in memory for over `SAVE_MS`. Raises only
        when going on is pointless: the region is blocked, or the disk is full.
        """
        with self.client.without_retries():
            self._notice_clock_step()
            for channel in self._channels:
                channel.collect()
            opened = [channel for channel in self._channels if channel.connect()]
            for channel in opened:
                # Waiting spaces the connections of many markets, as exchanges demand.
                channel.wait_for_stream()
            for channel in self._channels:
                channel.poll()
            now = self.client.local_time()
            polls = [c.requests.due - now for c in self._channels if c.polling]
            wait_ms = max(0, min([POLL_MS, *polls]))
            if now + wait_ms >= self._saved + SAVE_MS:
                self.save()
        self._polled = self.client.local_time()
        return wait_ms

    @uninterrupted()
    def save(self, final: bool = False) -> None:
        """Make everything received so far durable."""
        self._saved = self.client.local_time()
        # The book goes first, since a final saving of trades may wait for REST.
        for channel in reversed(self._channels):
            channel.save(final)
        for table, start, end, reason in self._log_gaps():
            span = show_span(start, end)
            self._book.say(f"Gap in the {table}, {span}. {reason}.")
        self.savings += 1
        self.saved_until = min(channel.final_until for channel in self._channels)

    @uninterrupted()
    def close(self) -> None:
        with self.client.without_retries():
            for channel in self._channels:
                channel.collect()
            down = {
                "book": self._book.is_down,
                "updates": not self._book.is_streaming,
                "trades": self._trades.is_down,
            }
            now = self.client.now()
            self._down_until = {name: now for name in down if down[name]}
            for channel in self._channels:
                channel.close()
            self.save(final=True)

    def _notice_clock_step(self) -> None:
        """After our clock is set or the machine wakes, measure the exchange's again."""
        now = self.client.local_time()
        if now < self._polled:
            self._saved = now
            for channel in self._channels:
                channel.clock_stepped(now - self._polled)
        if not 0 <= now - self._polled <= _CLOCK_STEP_MS:
            self.client.check_clock()

    def _log_gaps(self) -> list[tuple[str, int, int, str]]:
        names = ("book", "updates", "trades")
        covered = {name: self.store[name].covered for name in names}
        return self.gaps.update(covered, self._down_until)
