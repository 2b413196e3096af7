"""The files given to `load`, sorted by what they hold and read on demand."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._bars import has_quotes
from aita_obs.market._interval import MINUTE_NS
from aita_obs.market._metadata import BarMetadata
from aita_obs.market.loading._provenance import Provenance
from aita_obs.market.reading import (
    File,
    Hints,
    Kind,
    Part,
    Portion,
    Table,
    chosen_position,
    flattened,
    naming_errors,
    parts_of,
    refuse_several,
)
from aita_obs.market.stored import (
    Span,
    Stored,
    read_parts,
    read_stored,
    spans_joined,
)

_KINDS: tuple[Kind, ...] = ("bars", "book", "trades")


class Feeds:
    """Bars, book and trades, each as a stream of tables.

    Attributes
    ----------
    parts : dict
        For each kind, its files, and its DataFrames as tables.
    recorded : list
        The folders that `fetch` or `record` wrote, with each kind taken from them.
    provenance : Provenance
        What the tables that were read say of themselves.
    notes : list of str
        What was dropped or assumed, to which every later stage adds.
    """

    def __init__(self, given: Mapping[Kind | None, object], hints: Hints) -> None:
        self.parts: dict[Kind, list[File | Table]] = {kind: [] for kind in _KINDS}
        self.recorded: list[tuple[Kind, Stored]] = []
        self.provenance = Provenance(hints)
        self.notes: list[str] = []
        self._hints = hints
        sources = [(kind, one) for kind in given for one in flattened(given[kind])]
        self._sort(
            [part for kind, one in sources for part in self._parts_of(one, kind)]
        )

    def funding(self) -> pd.DataFrame | None:
        """Return the funding rates that were stored with the data, if there are any."""
        parts = {part for _, stored in self.recorded for part in stored.funding}
        return rates if parts and len(rates := read_parts(sorted(parts))) else None

    def tables(self, kind: Kind) -> Iterator[Table]:
        """Yield every batch of one kind. All must be of one instrument."""
        recorded = {stored.name: 0 for k, stored in self.recorded if k == kind}
        if len(recorded) > 1:
            raise InputError(
                f"These folders are of different markets: {', '.join(recorded)}. "
                "Pass those of one."
            )
        symbols: dict[str, None] = {}
        used, symbol = False, self._hints.symbol
        # Bars must fit in memory anyway, unless most are of other instruments.
        portion: Portion = "whole" if kind == "bars" and symbol is None else "batch"
        for part in self.parts[kind]:
            for table in (
                Table.each(part, self._hints, portion)
                if isinstance(part, File)
                else [part]
            ):
                if kind == "trades":
                    _refuse_updates(table)
                used |= not table.ignored.all()
                symbols |= dict.fromkeys(table.symbols)
                if symbol is None:
                    refuse_several(list(symbols), table.raw.group)
                self.provenance.add(kind, table)
                self.notes += table.notes
                yield table
        if symbol is not None and symbols and not used:
            choose("symbol", symbol, list(symbols)[:50])

    def trade_spans(self) -> list[Span]:
        """Return the times in which every trade was recorded; none if not known."""
        recorded = [stored for kind, stored in self.recorded if kind == "trades"]
        if len(self.parts["trades"]) > sum(len(s.parts["trades"]) for s in recorded):
            return []  # Other files may fill the outages.
        return spans_joined(span for stored in recorded for span in stored.covered)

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
        self.recorded += [(kind, stored) for kind in kinds]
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
            # A glance at a DataFrame has all its rows.
            self.parts[kind].append(part if isinstance(part, File) else table)
            if kind == "trades" and has_quotes(table.fields):
                quoted.append(self.parts[kind][-1])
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


def _refuse_updates(table: Table) -> None:
    if table.holds_updates():
        raise InputError(
            f"{table.raw.name} holds book updates or order events, which are neither "
            "trades nor snapshots. Save them in a layout that load_ticks reads, or "
            "pass trades, snapshots or bars."
        )
