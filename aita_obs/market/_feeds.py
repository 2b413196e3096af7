"""The files given to `load`, sorted by what they hold and read on demand."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._about import About
from aita_obs.market._files import File, Part, flattened, parts_of, reading
from aita_obs.market._hints import Hints
from aita_obs.market._interval import GAPS_NOTE, MINUTE_NS
from aita_obs.market._layout import fields_of, headers_of, one_ticker, refuse_several
from aita_obs.market._read import Raw, batches, read
from aita_obs.market._rows import Rows
from aita_obs.market._understand import (
    Kind,
    Understood,
    has_quotes,
    kind_of,
    understand,
)
from aita_obs.market.stored import Stored, read_stored, spans_joined, wholly_covered

KINDS: tuple[Kind, ...] = ("bars", "book", "trades")


class Feeds:
    """Bars, book and trades, each as a stream of tables.

    Attributes
    ----------
    parts : mapping
        The files and DataFrames of each kind.
    layouts : dict
        For each kind and set of headers, the first rows of the first table with them.
    first : Understood
        The first DataFrame that was read.
    """

    def __init__(
        self, given: Mapping[Kind | None, object], hints: Hints, notes: list[str]
    ) -> None:
        self.notes = notes
        self._recorded: list[tuple[Kind, Stored]] = []
        parts = [
            found
            for kind, sources in given.items()
            for source in flattened(sources)
            for found in self._parts_of(source, kind)
        ]
        hints = replace(hints, strict=len(parts) == 1)
        self.hints = hints
        self.parts: dict[Kind, list[Part]] = {kind: [] for kind in KINDS}
        self.layouts: dict[tuple[Kind, tuple[str, ...]], Raw] = {}
        self.first: Understood | None = None
        self.empty: list[str] = []
        self._origins: dict[str, None] = {}
        self._inherited: list[str] = []
        self._simulated = self._named = False
        quoted = []
        for wanted, part in parts:
            raw = one_ticker(read(part), hints.symbol)
            if not len(raw.frame):
                # A recorder saves a quiet spell as a part with no rows.
                self.empty += [] if raw.file and raw.file.about else [raw.name]
                continue
            kind = wanted or kind_of(raw, hints)
            self.parts[kind].append(part)
            self.layouts.setdefault((kind, tuple(headers_of(raw))), raw)
            if kind == "trades" and has_quotes(fields_of(raw, hints)):
                quoted.append(part)
        if self.empty and not self.layouts:
            raise InputError(
                f"There are no rows in {self.empty[0]}. Pass data that has some."
            )
        for header in hints.columns.values() if self.layouts else ():
            choose("column", header, {h: 0 for _, hs in self.layouts for h in hs})
        # Some tick files carry the quotes beside each trade.
        self.parts["book"] = self.parts["book"] or quoted

    def tables(self, kind: Kind) -> Iterator[Understood]:
        """Yield every batch of one kind. All must be of one instrument."""
        recorded = {stored.name: 0 for k, stored in self._recorded if k == kind}
        if len(recorded) > 1:
            raise InputError(
                f"These folders are of different markets: {', '.join(recorded)}. "
                "Pass those of one."
            )
        symbols: dict[str, None] = {}
        used = False
        for raw in (raw for part in self.parts[kind] for raw in batches(part)):
            table = understand(raw, self.hints, self.notes)
            symbols |= dict.fromkeys(table.symbols)
            if self.hints.symbol is None:
                refuse_several(list(symbols), raw.group)
            used = used or not table.ignored.all()
            self._remember(table)
            yield table
        if self.hints.symbol is not None and symbols and not used:
            choose("symbol", self.hints.symbol, list(symbols)[:50])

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

    def about(self, interval_ns: int) -> About:
        """Describe the bars made from the tables that were read."""
        names = list(self._origins)
        if len(names) > 4:
            names[3:] = [f"{len(names) - 3:,} more files"]
        notes = self._inherited + self.notes
        if self.hints.symbol is not None and not self._named:
            notes.append("No column names an instrument, so symbol chose nothing.")
        if self.empty:
            notes.append(f"Found no rows in {', '.join(self.empty[:3])}.")
        return About(
            interval_ns=interval_ns,
            source=", ".join(names),
            simulated=self._simulated,
            notes=tuple(dict.fromkeys(notes)),
        )

    def _parts_of(
        self, source: Path | pd.DataFrame, wanted: Kind | None
    ) -> list[tuple[Kind | None, Part]]:
        stored = None
        if isinstance(source, Path):
            with reading(source):
                stored = read_stored(source)
        if stored is None:
            return [(wanted, part) for part in parts_of(source, self.notes)]
        kinds = [k for k in KINDS if k in stored.parts and wanted in (k, None)]
        if not kinds:
            raise InputError(f"{source} holds no {wanted}. Pass it with --data.")
        self._recorded += [(kind, stored) for kind in kinds]
        about = About(
            interval_ns=stored.interval_ns or MINUTE_NS,
            source=stored.name,
            simulated=stored.simulated,
        )
        return [
            (kind, File(path, stored.name, about=about))
            for kind in kinds
            for path in stored.parts[kind]
        ]

    def _remember(self, table: Understood) -> None:
        raw = table.raw
        earlier = About.of(raw.frame) or About(interval_ns=0)
        if self.first is None and raw.file is None:
            self.first = table
        self._origins[raw.group if raw.file else earlier.source] = None
        self._inherited += [n for n in earlier.notes if not n.startswith(GAPS_NOTE)]
        self._simulated |= table.simulated or earlier.simulated
        self._named |= bool(table.symbols)
