"""Bars from events, all at once or as they arrive."""

from datetime import timedelta

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._bars import ORDER_FLOW, column_rank, is_book_column
from aita_obs.market._interval import describe_gaps, parse_interval, show_interval
from aita_obs.market._merging import building_interval
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import Rows, bar_opens, check_size
from aita_obs.market._zones import find_zone
from aita_obs.market.reading import Hints
from aita_obs.market.ticks._bar_kernel import COLUMNS, LEVEL_FIELDS, STATE, build_bars
from aita_obs.market.ticks._book import Book
from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._load import open_ticks

SHORTEST_INTERVAL_NS = 100_000_000
DEFAULT_INTERVAL_NS = 1_000_000_000


class BarBuilder:
    """Turns events into bars. How they are split into batches changes nothing.

    Every interval with an event has a bar. Its prices are the mid's, or the trades'
    if the book was never whole in it; with neither, it is left out.
    """

    def __init__(self, interval_ns: int, *, has_book: bool = True) -> None:
        if interval_ns < SHORTEST_INTERVAL_NS:
            raise InputError(
                f"Bars from ticks last 100ms or more, got {show_interval(interval_ns)}."
                " Pass a longer --interval."
            )
        self.interval_ns = interval_ns
        self._origin_ns = int(bar_opens(np.zeros(1, np.int64), interval_ns)[0])
        self._book = Book.empty(LEVEL_FIELDS)
        self._state = np.zeros(1, (np.record, STATE))
        self._bar = np.zeros(len(COLUMNS))
        self._columns = {
            name: at for at, name in enumerate(COLUMNS) if _is_kept(name, has_book)
        }

    def advance(self, events: Events, until_ns: int) -> Rows:
        """Apply sorted, whole messages, and return the bars that end by `until_ns`."""
        span = int(events.time[-1] - events.time[0]) if events.rows else 0
        most = min(events.rows, span // self.interval_ns + 2) + 1
        opens, closed = np.empty(most, np.int64), np.empty((most, len(COLUMNS)))
        self._book = self._book.with_room(events.rows)
        count = build_bars(
            events.frozen(),
            int(until_ns),
            self.interval_ns,
            self._origin_ns,
            self._book,
            self._state,
            self._bar,
            opens,
            closed,
        )
        columns = {name: closed[:count, at] for name, at in self._columns.items()}
        return Rows(opens[:count], columns)

    def notes(self) -> list[str]:
        """Return a sentence for each way in which the book has been unusable."""
        state, notes = self._state[0], []
        if state.gaps:
            notes.append(
                f"Found {counted(state.gaps, 'gap')} in the book's updates; after a "
                "gap the book is not used until the next snapshot."
            )
        if state.unsynced_updates:
            notes.append(
                f"Did not use {counted(state.unsynced_updates, 'book update')} for "
                "which a snapshot is missing."
            )
        if state.crossings:
            notes.append(
                f"The book was crossed {counted(state.crossings, 'time')}, and was not "
                "used until it uncrossed."
            )
        if state.unpriced_bars:
            notes.append(
                f"Left out {counted(state.unpriced_bars, 'bar')} with neither a whole "
                "book nor a trade."
            )
        return notes


def tick_table(
    given: object, interval: str | timedelta | None, hints: Hints
) -> pd.DataFrame:
    """Return the bars of ticks or files, without levels that the book never reaches.

    Long bars come in quarters of an hour, for `load` to merge on the trading day.
    """
    wanted = DEFAULT_INTERVAL_NS if interval is None else parse_interval(interval)
    ticks = open_ticks(given, hints)
    zone = find_zone(hints.timezone or ticks.timezone or "UTC")
    interval_ns = building_interval(wanted, zone)
    builder = BarBuilder(interval_ns, has_book=ticks.has_book)
    parts, count = [], 0
    for events in ticks.chunks():
        parts.append(builder.advance(events, events.time[-1]))
        count += len(parts[-1])
        check_size(count, len(parts[-1].columns), "a longer --interval")
    parts.append(builder.advance(Events.of([]), events.time[-1] + interval_ns))
    if not count + len(parts[-1]):
        raise InputError(
            f"{ticks.source} gives no price: it has no trade, and its book never has "
            f"a snapshot with a bid below an ask. {' '.join(builder.notes())} Pass the "
            "whole file, with the snapshot that the updates start from or the trades."
        )
    table = _as_table(parts)
    # With its gaps on record, a quiet market's interval is not guessed from its stamps.
    gaps = describe_gaps(pd.DatetimeIndex(table.index).asi8, interval_ns)
    metadata = BarMetadata(
        interval_ns=interval_ns,
        source=ticks.source,
        simulated=ticks.simulated,
        notes=(*ticks.notes, *builder.notes(), *gaps),
        timezone=str(zone),
    )
    return metadata.attach(table)


def _as_table(parts: list[Rows]) -> pd.DataFrame:
    names = [
        name
        for name in sorted(parts[0].columns, key=column_rank)
        if not all(np.isnan(part.columns[name]).all() for part in parts)
    ]
    index = Rows(np.concatenate([part.time for part in parts]), {}).index()
    block, end = np.empty((len(names), len(index))), len(index)
    # Each part is let go once it is copied, so the bars are never held twice.
    while parts:
        part = parts.pop()
        block[:, end - len(part) : end] = part.present(names)
        end -= len(part)
    return pd.DataFrame(block.T, index=index, columns=names, copy=False)


def _is_kept(name: str, has_book: bool) -> bool:
    if has_book:
        # Most short bars have no trade, and a missing value would hide them.
        return name != "trade_gap"
    return not (is_book_column(name) or name in (*ORDER_FLOW, "micro_price"))
