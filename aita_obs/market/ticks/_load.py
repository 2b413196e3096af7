"""Vendors' files to one checked stream of events."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._wording import listed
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
from aita_obs.market.ticks._checks import checked, without_repeated_trades
from aita_obs.market.ticks._events import Events
from aita_obs.market.ticks._formats import format_of
from aita_obs.market.ticks._merging import merged
from aita_obs.market.ticks._source import Reading, Source
from aita_obs.market.ticks._ticks import Chunk, Ticks, stored
from aita_obs.market.ticks.vendors import FEED_READERS, FILE_READERS

_UPDATES_ALONE = ("tardis updates", "binance depth")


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
    feed = open_ticks(paths, Hints(columns, timezone, symbol, dates))
    if isinstance(feed, Ticks):
        return feed
    parts = stored(feed.chunks())
    return Ticks(parts, feed.source, feed.notes, feed.simulated, feed.timezone)


def open_ticks(given: object, hints: Hints) -> "Ticks | TickFiles":
    """Open files or DataFrames, or pass on ticks that have been read."""
    leaves = _leaves(given)
    if len(leaves) == 1 and isinstance(leaves[0], Ticks):
        return leaves[0]
    if any(isinstance(leaf, Ticks) for leaf in leaves):
        raise InputError(
            "Ticks cannot be joined to other data. Pass all their files to one call "
            "of load_ticks; to fill on them, pass ticks= to backtest."
        )
    return TickFiles(given, hints)


class TickFiles:
    """Ticks that can be gone through once. The attributes are those of `Ticks`.

    A file's trades may be in any order, so most files are read whole. One of book
    updates alone is in order, and is read as its events are wanted.
    """

    def __init__(self, given: object, hints: Hints) -> None:
        self._reading = reading = Reading(hints)
        parts = _parts(given, reading)
        groups = (p.group if isinstance(p, File) else "a DataFrame" for p in parts)
        self.source = listed(list(dict.fromkeys(groups)))
        feeds = sorted(_feeds(parts, reading), key=lambda feed: feed.is_in_order)
        streamed = feeds.pop().batches if feeds and feeds[-1].is_in_order else iter(())
        self._streamed = (Chunk(events) for events in streamed if events.rows)
        # Asked for first, the updates go on being unpacked while the trades are read.
        first = list(islice(self._streamed, 1))
        whole: list[list[Chunk]] = []
        for feed in feeds:
            held = sum(chunk.rows for chunks in whole for chunk in chunks)
            whole.append(stored(feed.batches, held))
        self._chunks = without_repeated_trades(whole, reading.notes) + first
        reading.check_symbol_found()
        if not self._chunks:
            raise InputError(
                f"There are no trades or book updates in {self.source or 'nothing'}. "
                "Pass a file that has some."
            )
        self.has_book = any(chunk.trades < chunk.rows for chunk in self._chunks)
        self.simulated = reading.simulated
        self.timezone = hints.timezone or reading.timezone

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._reading.notes))

    def chunks(self) -> Iterator[Events]:
        return merged(self._chunks, self._streamed)


class _Feed(NamedTuple):
    """The checked events of a file, or of files that belong together."""

    batches: Iterator[Events]
    is_in_order: bool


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


def _feeds(parts: list[Part], reading: Reading) -> Iterator[_Feed]:
    def feed(kind: str, name: str, batches: Iterator[Events]) -> _Feed:
        return _Feed(checked(batches, name, reading.notes), kind in _UPDATES_ALONE)

    together: dict[str, list[Source]] = {}
    for source in sorted(map(Source, parts), key=lambda source: source.name):
        with naming_errors(source.name):
            kind = format_of(source)
        if kind in FILE_READERS:
            yield feed(kind, source.name, FILE_READERS[kind](source, reading))
        else:
            together.setdefault(kind, []).append(source)
    for kind, sources in together.items():
        names = listed([source.name for source in sources])
        yield feed(kind, names, FEED_READERS[kind](sources, reading))
