"""The files given to `load`, sorted by what they hold and read on demand."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._bars import has_quotes
from aita_obs.market._interval import GAPS_NOTE, MINUTE_NS
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import Rows
from aita_obs.market._zones import StampZones, find_zone
from aita_obs.market.reading import (
    File,
    Hints,
    Kind,
    Part,
    Table,
    chosen_position,
    flattened,
    naming_errors,
    parts_of,
    refuse_several,
)
from aita_obs.market.stored import (
    Stored,
    read_parts,
    read_stored,
    spans_joined,
    wholly_covered,
)

_KINDS: tuple[Kind, ...] = ("bars", "book", "trades")


class Feeds:
    """Bars, book and trades, each as a stream of tables.

    Attributes
    ----------
    parts : dict
        The files and DataFrames of each kind.
    layouts : dict
        For each kind and set of headers, the first table with them that was read.
    notes : list of str
        What was dropped or assumed, to which every later stage adds.
    actions : dict
        The columns of the bars that tell of splits and dividends.
    adjusted, real_moves, from_exchange
        What is known of the prices already, as in `BarMetadata`.
    """

    def __init__(self, given: Mapping[Kind | None, object], hints: Hints) -> None:
        self.parts: dict[Kind, list[Part]] = {kind: [] for kind in _KINDS}
        self.layouts: dict[tuple[Kind, tuple[str, ...]], Table] = {}
        self.notes: list[str] = []
        self.actions: dict[str, str] = {}
        self.adjusted = self.from_exchange = False
        self.real_moves: tuple[int, ...] = ()
        self._hints = hints
        self._recorded: list[tuple[Kind, Stored]] = []
        self._origins: dict[str, None] = {}
        self._inherited: list[str] = []
        self._zones = StampZones(hints.timezone)
        self._simulated = self._named = False
        sources = [(kind, one) for kind in given for one in flattened(given[kind])]
        self._sort(
            [part for kind, one in sources for part in self._parts_of(one, kind)]
        )

    @property
    def zone(self) -> tzinfo:
        """The market's zone, as far as the tables read so far show it."""
        return find_zone(self._zones.name())

    @property
    def recorded(self) -> bool:
        """Whether any of the data is a folder that `fetch` or `record` wrote."""
        return bool(self._recorded)

    def funding(self) -> pd.DataFrame | None:
        """Return the funding rates that were stored with the data, if there are any."""
        parts = {part for _, stored in self._recorded for part in stored.funding}
        return rates if parts and len(rates := read_parts(sorted(parts))) else None

    def tables(self, kind: Kind) -> Iterator[Table]:
        """Yield every batch of one kind. All must be of one instrument."""
        recorded = {stored.name: 0 for k, stored in self._recorded if k == kind}
        if len(recorded) > 1:
            raise InputError(
                f"These folders are of different markets: {', '.join(recorded)}. "
                "Pass those of one."
            )
        symbols: dict[str, None] = {}
        used, symbol = False, self._hints.symbol
        # Bars must fit in memory anyway, unless most are of other instruments.
        whole = kind == "bars" and symbol is None
        for part in self.parts[kind]:
            for table in Table.each(part, self._hints, "whole" if whole else "batch"):
                if kind == "trades":
                    _refuse_updates(table)
                used |= not table.ignored.all()
                symbols |= dict.fromkeys(table.symbols)
                if symbol is None:
                    refuse_several(list(symbols), table.raw.group)
                self._remember(kind, table)
                yield table
        if symbol is not None and symbols and not used:
            choose("symbol", symbol, list(symbols)[:50])

    def cut_short(self, bars: Rows, interval_ns: int, strictly: bool) -> np.ndarray:
        """Mark bars whose trades were not recorded for long enough.

        `strictly`, they must have been from open to close.
        """
        recorded = [stored for kind, stored in self._recorded if kind == "trades"]
        if len(self.parts["trades"]) > sum(len(s.parts["trades"]) for s in recorded):
            recorded = []  # Other files may fill the outages.
        covered = spans_joined(span for stored in recorded for span in stored.covered)
        if not covered:
            return np.zeros(len(bars), dtype=bool)
        if strictly:
            return ~wholly_covered(bars.time // 10**6, interval_ns // 10**6, covered)
        return replace(recorded[0], covered=covered).cut_short(bars.time, interval_ns)

    def metadata(self, interval_ns: int) -> BarMetadata:
        """Describe the bars made from the tables that were read."""
        names = list(self._origins)
        if len(names) > 4:
            names[3:] = [f"{len(names) - 3:,} more files"]
        notes = self._inherited + self.notes
        if self._hints.symbol is not None and not self._named:
            notes.append("No column names an instrument, so symbol chose nothing.")
        return BarMetadata(
            interval_ns=interval_ns,
            source=", ".join(names),
            simulated=self._simulated,
            notes=tuple(dict.fromkeys(notes)),
            timezone=self._zones.name(),
            adjusted=self.adjusted,
            real_moves=self.real_moves,
        )

    def _parts_of(
        self, source: Path | pd.DataFrame, wanted: Kind | None
    ) -> list[tuple[Kind | None, Part]]:
        stored = None
        if isinstance(source, Path):
            with naming_errors(source):
                stored = read_stored(source)
        if stored is None:
            return [(wanted, part) for part in parts_of(source, self.notes)]
        kinds = [k for k in _KINDS if k in stored.parts and wanted in (k, None)]
        if not kinds:
            raise InputError(f"{source} holds no {wanted}. Pass it with --data.")
        self.notes += stored.notes
        self._recorded += [(kind, stored) for kind in kinds]
        metadata = BarMetadata(
            interval_ns=stored.interval_ns or MINUTE_NS,
            source=stored.name,
            simulated=stored.simulated,
            from_exchange=True,
        )
        return [
            (kind, File(path, stored.name, metadata=metadata))
            for kind in kinds
            for path in stored.parts[kind]
        ]

    def _sort(self, parts: list[tuple[Kind | None, Part]]) -> None:
        """Glance at each part, to learn its kind where that was not given."""
        headers: dict[str, None] = {}
        empty, quoted = [], []
        for wanted, part in parts:
            table = next(Table.each(part, self._hints, "glance"))
            if not ((raw := table.raw).total or len(raw.frame)):
                # A recorder saves a quiet spell as a part with no rows.
                empty += [] if raw.file and raw.file.metadata else [raw.name]
                continue
            headers |= dict.fromkeys(raw.headers)
            # A misspelt header is a likelier cause than whatever follows from it.
            if len(parts) == 1:
                self._check_chosen(headers)
            if "close" not in table.fields:
                _refuse_updates(table)
            kind = wanted or table.kind()
            self.parts[kind].append(part)
            if kind == "trades" and has_quotes(table.fields):
                quoted.append(part)
        if headers:
            self._check_chosen(headers)
        elif empty:
            raise InputError(
                f"There are no rows in {empty[0]}. Pass data that has some."
            )
        if empty:
            self.notes.append(f"Found no rows in {', '.join(empty[:3])}.")
        # Some tick files carry the quotes beside each trade.
        self.parts["book"] = self.parts["book"] or quoted

    def _check_chosen(self, headers: Mapping[str, None]) -> None:
        for header in self._hints.columns.values():
            if chosen_position(header, list(headers)) is None:
                choose("column", header, headers)

    def _remember(self, kind: Kind, table: Table) -> None:
        raw = table.raw
        earlier = BarMetadata.of(raw.frame) or BarMetadata(interval_ns=0)
        self.layouts.setdefault((kind, tuple(raw.headers)), table)
        self.notes += table.notes
        self._origins[raw.group if raw.file else earlier.source] = None
        self._inherited += [n for n in earlier.notes if not n.startswith(GAPS_NOTE)]
        self._simulated |= table.simulated or earlier.simulated
        time, used = table.stamps
        stamps = raw.column(used[-1]) if used else raw.frame.index
        self._zones.add(stamps, time, raw.timezone or earlier.timezone)
        self._named |= bool(table.symbols)
        self.real_moves += earlier.real_moves
        self.adjusted |= earlier.adjusted
        self.from_exchange |= earlier.from_exchange
        if kind == "bars":
            self.actions |= table.actions


def _refuse_updates(table: Table) -> None:
    if table.holds_updates():
        raise InputError(
            f"{table.raw.name} holds book updates or order events, which are neither "
            "trades nor snapshots. Save them in a layout that load_ticks reads, or "
            "pass trades, snapshots or bars."
        )
