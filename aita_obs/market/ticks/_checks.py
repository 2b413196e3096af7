"""What is wrong with a feed's events: bad rows, clocks set back, repeated trades."""

from collections.abc import Iterable, Iterator

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import InputError, counted
from aita_obs.market._rows import NO_STAMP
from aita_obs.market._wording import show_stamp
from aita_obs.market.reading import naming_errors
from aita_obs.market.ticks._events import CLEAR, GAP, TRADE, Events
from aita_obs.market.ticks._ticks import Chunk, stored

_TOLERATED_SHARE = 0.01
# A recorder's clock may be set back a little. More than this is a file out of order.
_CLOCK_STEP_NS = 60 * 10**9


def checked(batches: Iterable[Events], name: str, notes: list[str]) -> Iterator[Events]:
    """Drop bad events, and keep a book's updates in the order they were written."""
    total = bad = moved = 0
    clock = NO_STAMP
    with naming_errors(name):
        for events in batches:
            total += events.rows
            _mark_good(events.frozen(), good := np.empty(events.rows, np.bool_))
            if not good.all():
                bad += events.rows - int(np.count_nonzero(good))
                events = events.take(good)
            latest, steps = _steps_back(events.frozen(), clock)
            if steps:
                events = _without_steps_back(events, clock, name)
            clock, moved = latest, moved + steps
            yield events.in_order()
    if bad > _TOLERATED_SHARE * total:
        raise InputError(
            f"{bad:,} of {counted(total, 'event')} in {name} lack a time, a side, a "
            "positive price or a size, which is over 1%. Check its columns, or "
            "download it again."
        )
    if bad:
        notes.append(
            f"Dropped {counted(bad, 'event')} of {name} without a time, a side, a "
            "positive price or a size."
        )
    if moved:
        notes.append(
            f"Kept the order of {counted(moved, 'book update')} of {name} stamped "
            "before an earlier one."
        )


@kernel(_nrt=False)
def _mark_good(events: Events, good: np.ndarray) -> None:
    for i in range(len(good)):
        kind, side, price = events.kind[i], events.side[i], events.price[i]
        sided = (abs(side) == 1) | ((kind == TRADE) & (side == 0))
        sized = (events.size[i] >= 0) & (events.size[i] < np.inf)
        valid = sided & sized & (price > 0) & (price < np.inf)
        valid = valid & (kind >= TRADE) & (kind < GAP) | (kind == CLEAR) | (kind == GAP)
        good[i] = valid & (events.time[i] != NO_STAMP)


@kernel(_nrt=False)
def _steps_back(events: Events, clock: int) -> tuple[int, int]:
    """Return the book's latest stamp, and how many of its events follow a later one."""
    steps = 0
    for i in range(len(events.time)):
        time = clock if events.kind[i] == TRADE else events.time[i]
        steps, clock = steps + (time < clock), max(clock, time)
    return clock, steps


def _without_steps_back(events: Events, clock: int, name: str) -> Events:
    """Give no book event a time before `clock`, or before that of one above it."""
    of_book, time = events.kind != TRADE, events.time.copy()
    time[of_book] = np.maximum.accumulate(np.maximum(time[of_book], clock))
    if (far := events.time < time - _CLOCK_STEP_NS).any():
        raise InputError(
            f"The book updates of {name} go back in time, to "
            f"{show_stamp(events.time[far][0])}. Their order matters: pass the "
            "files as the vendor wrote them, and each period once."
        )
    return events._replace(time=time)


def without_repeated_trades(feeds: list[list[Chunk]], notes: list[str]) -> list[Chunk]:
    """Return all chunks, less files of trades for times that a book's feed covers."""
    spans = [
        (min(c.first_ns for c in feed), max(c.last_ns for c in feed))
        for feed in feeds
        if 0 < sum(c.trades for c in feed) < sum(c.rows for c in feed)
    ]
    chunks: list[Chunk] = []
    repeated = 0
    for feed in feeds:
        if not spans or any(chunk.trades < chunk.rows for chunk in feed):
            chunks += feed
            continue
        for chunk in feed:
            events = chunk.events()
            for first, last in spans:
                events = events.take((events.time < first) | (events.time > last))
            repeated += chunk.rows - events.rows
            chunks += stored([events], sum(c.rows for c in chunks))
    if repeated:
        notes.append(
            f"Left out {counted(repeated, 'trade')} from a time for which the book's "
            "feed has its own."
        )
    return chunks
