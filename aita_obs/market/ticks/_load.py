"""Vendors' files to one checked stream of events."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs._jit import kernel
from aita_obs.core import InputError, counted
from aita_obs.market._rows import NO_STAMP
from aita_obs.market._wording import listed, show_stamp
from aita_obs.market.reading import (
    Columns,
    File,
    Hints,
    Part,
    Sources,
    flattened,
    naming_errors,
    parts_of,
)
from aita_obs.market.stored import read_stored
from aita_obs.market.ticks._events import CLEAR, GAP, TRADE, Events
from aita_obs.market.ticks._formats import format_of
from aita_obs.market.ticks._source import Reading, Source
from aita_obs.market.ticks._ticks import Chunk, Ticks, merged, stored
from aita_obs.market.ticks.vendors import FEED_READERS, FILE_READERS

_TOLERATED_SHARE = 0.01
# A recorder's clock may be set back a little. More than this is a file out of order.
_CLOCK_STEP_NS = 60 * 10**9


def load_ticks(
    *paths: Sources | Ticks,
    symbol: str | None = None,
    timezone: str | None = None,
    columns: Columns | None = None,
    dates: str | None = None,
) -> Ticks:
    """Read one instrument's book updates and trades, however many there are.

    Parameters
    ----------
    *paths : path or DataFrame
        Files, folders or patterns, in any order: from Tardis, Binance, Bybit, LOBSTER
        or Databento, a recording, or any table of trades or snapshots that `load`
        reads.
    symbol : str
        The instrument to keep, where the files hold several.
    timezone, columns, dates
        As for `load`, for tables that are not a vendor's.

    Returns
    -------
    Ticks
        The events in the order they were received. At one stamp, trades come first.
    """
    return read_ticks(paths, Hints(columns, timezone, symbol, dates))


def as_ticks(given: object) -> Ticks:
    """Take ticks, or whatever `load_ticks` reads with no keywords."""
    return read_ticks(given, Hints())


def read_ticks(given: object, hints: Hints) -> Ticks:
    """Read files or DataFrames, or pass on ticks that have been read."""
    leaves = _leaves(given)
    if len(leaves) == 1 and isinstance(leaves[0], Ticks):
        return leaves[0]
    if any(isinstance(leaf, Ticks) for leaf in leaves):
        raise InputError(
            "Ticks cannot be joined to other data. Pass all their files to one call "
            "of load_ticks; to fill on them, pass ticks= to backtest."
        )
    reading = Reading(hints)
    parts = _parts(given, reading)
    name = listed(
        list({p.group if isinstance(p, File) else "a DataFrame": 0 for p in parts})
    )
    feeds: list[list[Chunk]] = []
    held = 0
    for names, batches in _feeds(parts, reading):
        with naming_errors(names):
            feeds.append(stored(_checked(batches, names, reading.notes), held))
        held += sum(chunk.rows for chunk in feeds[-1])
    reading.check_symbol_found()
    chunks = _without_repeated_trades(feeds, reading.notes)
    if not chunks:
        raise InputError(
            f"There are no trades or book updates in {name or 'nothing'}. Pass a file "
            "that has some."
        )
    feeds.clear()
    return Ticks(
        stored(merged(chunks)),
        source=name,
        notes=tuple(dict.fromkeys(reading.notes)),
        simulated=reading.simulated,
        timezone=hints.timezone or reading.timezone,
    )


def _leaves(given: object) -> list[object]:
    if isinstance(given, list | tuple):
        return [leaf for nested in given for leaf in _leaves(nested)]
    return [given]


def _parts(given: object, reading: Reading) -> list[Part]:
    parts: dict[object, Part] = {}
    for source in flattened(given):
        with naming_errors(source):
            recorded = read_stored(source) if isinstance(source, Path) else None
        found: Iterable[Part]
        if recorded is None:
            found = parts_of(source, skipped := list[str]())
            reading.notes += [note for note in skipped if "ReadMe" not in note]
        else:
            reading.simulated |= recorded.simulated
            trades, books = recorded.parts.get("trades", []), recorded.polled_books()
            found = [
                File(part, recorded.name) if isinstance(part, Path) else part
                for part in (*trades, *books, *recorded.updates)
            ]
        for part in found:
            # A file that is named twice, as by its folder and itself, is read once.
            if isinstance(part, pd.DataFrame):
                parts[id(part)] = part
            else:
                parts[part.path.resolve(), part.member] = part
    return list(parts.values())


def _feeds(
    parts: list[Part], reading: Reading
) -> Iterator[tuple[str, Iterator[Events]]]:
    """Yield the name and the events of each file, or of files that belong together."""
    together: dict[str, list[Source]] = {}
    for source in sorted(map(Source, parts), key=lambda source: source.name):
        with naming_errors(source.name):
            kind = format_of(source)
        if kind in FILE_READERS:
            yield source.name, FILE_READERS[kind](source, reading)
        else:
            together.setdefault(kind, []).append(source)
    for kind, sources in together.items():
        names = listed([source.name for source in sources])
        yield names, FEED_READERS[kind](sources, reading)


def _checked(
    batches: Iterable[Events], name: str, notes: list[str]
) -> Iterator[Events]:
    """Drop bad events, and keep a book's updates in the order they were written."""
    total = bad = moved = 0
    clock = NO_STAMP
    for events in batches:
        total += events.rows
        good, time = np.empty(events.rows, np.bool_), np.empty_like(events.time)
        clock, steps, worst = _inspect(events.frozen(), clock, good, time)
        if worst >= 0:
            raise InputError(
                f"The book updates of {name} go back in time, to "
                f"{show_stamp(events.time[worst])}. Their order matters: pass the "
                "files as the vendor wrote them, and each period once."
            )
        moved, events = moved + steps, events._replace(time=time)
        if not good.all():
            bad += events.rows - int(np.count_nonzero(good))
            events = events.take(good)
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


@kernel()
def _inspect(
    events: Events, clock: int, good: np.ndarray, time: np.ndarray
) -> tuple[int, int, int]:
    """Mark the `good` rows, and give no book event a `time` before the one above it.

    Returns the latest stamp, how many were moved, and a row that lay far back or -1.
    """
    moved = 0
    for i in range(len(good)):
        kind, side, price = events.kind[i], events.side[i], events.price[i]
        sided = (abs(side) == 1) | ((kind == TRADE) & (side == 0))
        sized = (events.size[i] >= 0) & (events.size[i] < np.inf)
        valid = sided & sized & (price > 0) & (price < np.inf)
        valid = valid & (kind >= TRADE) & (kind < GAP) | (kind == CLEAR) | (kind == GAP)
        good[i], time[i] = valid & (events.time[i] != NO_STAMP), events.time[i]
        if good[i] and kind != TRADE:
            if time[i] < clock:
                if time[i] < clock - _CLOCK_STEP_NS:
                    return clock, moved, i
                time[i], moved = clock, moved + 1
            clock = time[i]
    return clock, moved, -1


def _without_repeated_trades(feeds: list[list[Chunk]], notes: list[str]) -> list[Chunk]:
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
