"""Following an exchange's candles as they finish, through any outage."""

from collections.abc import Mapping
from copy import deepcopy
from datetime import UTC
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import SETTLE_MS
from aita_obs.exchange._errors import PATIENCE_MS, REGION_BLOCKED, ExchangeError
from aita_obs.exchange._time import (
    MILLISECOND_NS,
    MINUTE,
    SECOND,
    as_milliseconds,
    as_times,
    milliseconds_of,
    show_time,
)
from aita_obs.exchange.live._delistings import Delistings
from aita_obs.exchange.live._feed import MarketFeed
from aita_obs.exchange.live._journal import ALONE
from aita_obs.exchange.live._run import LiveRun
from aita_obs.exchange.live._ticks import RecordedTicks

_NEVER = 2**62
# Waking this often notices a clock that was set, or a machine that slept.
_LONGEST_WAIT_MS = 30 * SECOND
_LAST_CANDLE_MS = 5 * MINUTE
_SLOW_CANDLE_MS = 20 * SECOND


class Follower:
    """Hands a run the candles of each bar time together, once they have finished."""

    def __init__(
        self,
        run: LiveRun,
        feeds: Mapping[str, MarketFeed],
        other: Candles | None = None,
    ) -> None:
        self._run, self._feeds, self._other = run, dict(feeds), other
        self._candles = next(iter(feeds.values())).candles
        self._client = self._candles.client
        clients = {name: feed.client for name, feed in feeds.items()}
        self._delistings = Delistings(clients, self._candles.interval_ms)
        self._drop_ended()
        settings = run.trader.settings.in_zone(UTC)
        self._start = milliseconds_of(settings.start) if settings.start else None
        self._end = milliseconds_of(settings.end) if settings.end else _NEVER
        self._misses = 0
        self._failing_since: int | None = None

    @property
    def _cursor(self) -> int:
        """The time from which candles are still wanted."""
        return int(self._run.journal.state["until"])

    @property
    def _ticks(self) -> list[RecordedTicks]:
        return [each.ticks for each in self._feeds.values() if each.ticks]

    def warm_up(self, bars: int, progress: Progress, needs_ticks: bool) -> None:
        """Start a new run on so many earlier candles, which train and do not trade.

        If it `needs_ticks`, its first traded bar opens after the recording has begun.
        """
        now, start = self._candles.finished_until(), self._start
        if self._end <= now and start is None:
            raise InputError(
                f"end ({show_time(self._end)}) has passed, so no bar would be traded. "
                "Leave it out, or pass a start before it."
            )
        if needs_ticks and start is not None and start < self._client.now():
            raise InputError(
                f"start ({show_time(start)}) has passed, and no exchange serves the "
                "past books that --queue-fills needs. Leave start out."
            )
        last, interval = min(now, start or now), self._candles.interval_ms
        first = max(0, last - bars * interval)
        last, funded = self._paired_until(first, last), {}
        for done, (name, feed) in enumerate(self._feeds.items()):
            progress("Warming up", done, len(self._feeds))
            feed.gather(first, last, quietly=True)
            if feed.pays_funding():
                funded[name] = dict.fromkeys(("settlement", "bar"), first - interval)
            # The newest may still be filling, and then comes with the next poll.
            if (found := len(feed.waiting(first, last))) < bars - 1:
                self._client.say(
                    f"{self._client.name} served {found:,} of the {bars:,} warm-up "
                    f"bars of {feed.client.symbol}."
                )
        progress("Warming up", len(self._feeds), len(self._feeds))
        if needs_ticks:
            self._ticks[0].poll()
            now = self._candles.aligned(self._client.now())
        chosen = {} if start else {"start": str(np.datetime64(now, "ms"))}
        until = self._served_until(last)
        self._add(first, last if until == first else until, funded=funded, **chosen)

    def follow(self, duration_ms: int | None = None) -> None:
        """Trade until `end`, for `duration_ms`, or for ever."""
        client, due = self._client, 0
        stop = _NEVER if duration_ms is None else client.now() + duration_ms
        # Waiting happens here, where the book is still recorded meanwhile.
        for source in [*self._feeds.values(), self._candles, self._other]:
            if source:
                source.client.tries = 1
        while True:
            wait = min(map(self._record, self._feeds))
            if client.now() >= due:
                due = self._step()
            now = client.now()
            given_up = now > self._end + _LAST_CANDLE_MS + self._candles.interval_ms
            if self._cursor >= self._end or now >= stop:
                return
            if given_up and self._failing_since is None:
                return
            client.clock.sleep(max(min(wait, due - now, stop - now), 0) / SECOND)

    def _step(self) -> int:
        """Trade the candles that have finished, and return when to ask again."""
        interval = self._candles.interval_ms
        end = min(self._candles.finished_until(), self._end)
        for ticks in self._ticks:
            closed = ticks.complete_until() - interval + 1
            end = min(end, self._candles.aligned(closed))
        pause = 0
        try:
            end = self._paired_until(self._cursor, end)
            self._gather(end)
            if (until := self._served_until(end)) > self._cursor:
                self._add(self._cursor, until)
                self._misses = 0
        except ExchangeError as error:
            self._failed(error)
            pause = round(error.wait_seconds * SECOND)
        else:
            if self._failing_since is not None:
                self._client.say("Candles arrive again.")
            self._failing_since = None
        now, due = self._client.now(), self._cursor + interval + SETTLE_MS
        if due <= now:
            longest = MINUTE if self._failing_since else min(interval // 4, MINUTE)
            due = now + min(SECOND * 2 ** min(self._misses, 6), longest)
            self._misses += 1
        return max(due, now + pause)

    def _gather(self, end: int) -> None:
        for name, feed in self._feeds.items():
            try:
                feed.gather(self._cursor, end)
            except ExchangeError as error:
                self._raise_unless_delisted(name, error)

    def _record(self, name: str) -> int:
        """Record a market's ticks, and return the milliseconds until more are due."""
        feed = self._feeds[name]
        if feed.ticks:
            try:
                return feed.ticks.poll()
            except ExchangeError as error:
                self._raise_unless_delisted(name, error)
                feed.stop_recording()
        return _LONGEST_WAIT_MS

    def _raise_unless_delisted(self, name: str, error: ExchangeError) -> None:
        """The refusal of a delisted market must not hold up the others."""
        if error.transient or name == ALONE or self._delistings.is_listed(name):
            raise error

    def _served_until(self, end: int) -> int:
        """Return how far to trade. A market that lags is waited for, briefly."""
        reached = [feed.reached for feed in self._feeds.values()]
        is_young = self._client.now() < end + _SLOW_CANDLE_MS
        overdue = end - self._candles.interval_ms if is_young else end
        return min(end, max(reached), max(min(reached), overdue))

    def _paired_until(self, start: int, end: int) -> int:
        """Move `end` back a bar while the other market's candle may still come."""
        if self._other and start < end:
            before = end - self._other.interval_ms
            young = self._client.now() < end + _SLOW_CANDLE_MS
            if young and not len(self._other.between(before, end)):
                return before
        return end

    def _failed(self, error: ExchangeError) -> None:
        now = self._client.local_time()
        if self._failing_since is None:
            self._failing_since = now
            self._client.say(f"{error.cause}. Waiting; missed bars will be caught up.")
        hopeless = now - self._failing_since > PATIENCE_MS and not error.transient
        if hopeless or error.status == REGION_BLOCKED:
            raise error

    def _add(self, first: int, end: int, **state: Any) -> None:
        run, feeds = self._run, self._feeds
        funded = state.setdefault(
            "funded", deepcopy(run.journal.state.get("funded", {}))
        )
        # Every request comes first, so that one that fails leaves nothing half done.
        candles = {name: each.waiting(first, end) for name, each in feeds.items()}
        if ALONE not in feeds:
            state |= self._ends(candles, first)
        rates = {
            name: feeds[name].funding(as_milliseconds(candles[name].index), paid)
            for name, paid in funded.items()
            if name in feeds
        }
        other = (
            self._other.between(first, end).set_index("time") if self._other else None
        )
        batch = {
            name: each.bars(candles[name], rates.get(name), run.columns.get(name))
            for name, each in feeds.items()
        }
        before, ended = run.trader.skipped["bad"], run.journal.state.get("ends", {})
        run.add(batch, other, until=end, **state)
        for name in state.get("ends", {}).keys() - ended:
            self._client.say(
                f"{name} has stopped trading, and leaves the run. Any position in it "
                "is closed at its last price."
            )
        self._drop_ended()
        if (bad := run.trader.skipped["bad"]) > before:
            self._client.say(
                f"Skipped a candle with impossible prices; {bad:,} so far."
            )

    def _ends(self, candles: dict[str, pd.DataFrame], first: int) -> dict[str, Any]:
        """Return the state that says which markets have stopped, and cut their candles.

        One that is noticed at once is closed at its last bar, as in a backtest.
        """
        state, interval = self._run.journal.state, self._candles.interval_ms
        ends, latest = dict(state.get("ends", {})), dict(state.get("last_traded", {}))
        for name, rows in candles.items():
            # Binance goes on serving empty candles of a delisted perpetual.
            if len(traded := as_milliseconds(rows.index[rows["volume"] != 0])):
                latest[name] = int(traded[-1])
        newest = max(latest.values(), default=0)
        for name in self._run.columns.keys() - ends.keys() if newest >= first else ():
            silence_ms = newest - latest.setdefault(name, first - interval)
            if silence_ms and self._delistings.has_stopped(name, silence_ms):
                last = max(latest[name], first - interval)
                ends[name] = last * MILLISECOND_NS
                if name in candles:
                    candles[name] = candles[name].loc[: as_times([last])[0]]
        return {"ends": ends, "last_traded": latest}

    def _drop_ended(self) -> None:
        for name in self._feeds.keys() & self._run.journal.state.get("ends", {}):
            self._feeds.pop(name).stop_recording()
