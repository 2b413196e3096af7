"""Where a live run's bars come from: an exchange, or a table of stored ones."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import SETTLE_MS
from aita_obs.exchange._errors import PATIENCE_MS, REGION_BLOCKED, ExchangeError
from aita_obs.exchange._page import Page
from aita_obs.exchange._store import Table
from aita_obs.exchange._time import MINUTE, SECOND, Clock, show_span, show_time
from aita_obs.exchange.live._run import LiveRun
from aita_obs.exchange.live._ticks import Ticks
from aita_obs.market import BarMetadata

_NEVER = 2**62
_BARS_AT_ONCE = 5000
# Waking this often notices a clock that was set, or a machine that slept.
_LONGEST_WAIT_MS = 30 * SECOND
_LAST_CANDLE_MS = 5 * MINUTE
_SLOW_CANDLE_MS = 20 * SECOND


def replay(
    run: LiveRun, market: pd.DataFrame, pace_ms: int | None, clock: Clock
) -> None:
    """Trade the bars of `market` that the run has not seen, one each `pace_ms`."""
    done = run.bars.rows
    if not _begins_with(market, run.bars):
        raise InputError(
            f"These bars do not begin with the {done:,} traded in {run.store.folder}. "
            "Replay the same file, or choose another folder with --out."
        )
    metadata = BarMetadata.of(market)
    start = run.trader.settings.in_zone(metadata.zone if metadata else UTC).start
    watched = len(market)
    if pace_ms:
        watched = int(market.index.searchsorted(start)) if start else 0
    while done < len(market):
        count = max(1, min(_BARS_AT_ONCE, watched - done))
        events = run.add(market.iloc[done : done + count])
        done += count
        # No one wants to watch a model warm up.
        if pace_ms and events and events[-1]["threshold"] is not None:
            clock.sleep(pace_ms / SECOND)


def _begins_with(market: pd.DataFrame, table: Table) -> bool:
    done = 0
    for part in table.parts():
        stored, given = part.set_index("time"), market.iloc[done : done + len(part)]
        if list(stored) != list(given) or not (
            np.array_equal(stored.index.as_unit("ns"), given.index.as_unit("ns"))
            and np.array_equal(stored, given, equal_nan=True)
        ):
            return False
        done += len(part)
    return True


class Follower:
    """Hands a run each candle as it finishes, through any outage."""

    def __init__(
        self,
        run: LiveRun,
        candles: Candles,
        ticks: Ticks | None = None,
        other: Candles | None = None,
    ) -> None:
        self._run, self._candles, self._ticks, self._other = run, candles, ticks, other
        self._client = candles.client
        self._end = _milliseconds(run.trader.settings.in_zone(UTC).end) or _NEVER
        self._misses = 0
        self._failing_since: int | None = None

    @property
    def _cursor(self) -> int:
        """The time from which candles are still wanted."""
        return int(self._run.bars.state["until"])

    def warm_up(self, bars: int, progress: Progress) -> None:
        """Start a new run on so many earlier candles, which train and do not trade."""
        now = self._candles.finished_until()
        start = _milliseconds(self._run.trader.settings.in_zone(UTC).start)
        if self._end <= now and start is None:
            raise InputError(
                f"end ({show_time(self._end)}) has passed, so no bar would be traded. "
                "Leave it out, or pass a start before it."
            )
        last = min(now, start or now)
        first = max(0, last - bars * self._candles.interval_ms)
        last, pages = self._paired_until(first, last), []
        for page in self._candles.pages(first, last):
            pages.append(page)
            progress("Warming up", page.end - first, last - first)
        chosen = {} if start else {"start": str(np.datetime64(now, "ms"))}
        self._add(pages or [Page(last, last, self._candles.between(0, 0))], **chosen)
        # The newest may still be filling, and then comes with the next poll.
        if (found := self._run.bars.rows) < bars - 1:
            self._client.say(
                f"{self._client.name} served {found:,} of the {bars:,} warm-up bars."
            )

    def follow(self, duration_ms: int | None = None) -> None:
        """Trade until `end`, for `duration_ms`, or for ever."""
        client, due = self._client, 0
        stop = _NEVER if duration_ms is None else client.now() + duration_ms
        # Waiting happens here, where the book is still recorded meanwhile.
        client.tries = 1
        if self._other:
            self._other.client.tries = 1
        while True:
            wait = self._ticks.poll() if self._ticks else _LONGEST_WAIT_MS
            if client.now() >= due:
                due = self._step()
            now = client.now()
            given_up = now > self._end + _LAST_CANDLE_MS + self._candles.interval_ms
            if self._cursor >= self._end or now >= stop:
                return
            if given_up and self._failing_since is None:
                return
            wait = min(wait, _LONGEST_WAIT_MS, min(due, stop) - now)
            client.clock.sleep(max(wait, 0) / SECOND)

    def _step(self) -> int:
        """Trade the candles that have finished, and return when to ask again."""
        interval = self._candles.interval_ms
        end = min(self._candles.finished_until(), self._end)
        if self._ticks:
            closed = self._ticks.complete_until() - interval + 1
            end = min(end, self._candles.aligned(closed))
        pause = 0
        try:
            end = self._paired_until(self._cursor, end)
            for page in self._candles.pages(self._cursor, end):
                if page.start - self._cursor >= interval:
                    lost = show_span(self._cursor, page.start)
                    self._client.say(f"{self._client.name} has no candles from {lost}.")
                self._add([page])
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

    def _add(self, pages: list[Page], **state: str) -> None:
        candles = pd.concat([page.rows for page in pages], ignore_index=True)
        bars = candles.set_index("time")
        other = None
        if self._other:
            span = pages[0].start, pages[-1].end
            other = self._other.between(*span).set_index("time")
        if self._ticks:
            bars = self._ticks.joined(bars)
        before = self._run.trader.skipped["bad"]
        self._run.add(bars, other, until=pages[-1].end, **state)
        if (bad := self._run.trader.skipped["bad"]) > before:
            self._client.say(
                f"Skipped a candle with impossible prices; {bad:,} so far."
            )


def _milliseconds(time: datetime | None) -> int | None:
    return None if time is None else round(time.timestamp() * SECOND)
