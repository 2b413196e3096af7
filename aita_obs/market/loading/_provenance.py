"""What the tables given to `load` say of themselves, gathered as they are read."""

from datetime import tzinfo

from aita_obs.market._interval import GAPS_NOTE
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._zones import StampZones, find_zone
from aita_obs.market.reading import Hints, Kind, Table


class Provenance:
    """Facts that only `add` changes.

    Attributes
    ----------
    layouts : dict
        For each kind and set of headers, the first table with them.
    actions : dict
        The columns of the bars that tell of splits and dividends.
    adjusted, real_moves, from_exchange
        What is known of the prices already, as in `BarMetadata`.
    """

    def __init__(self, hints: Hints) -> None:
        self.layouts: dict[tuple[Kind, tuple[str, ...]], Table] = {}
        self.actions: dict[str, str] = {}
        self.adjusted = self.from_exchange = self._simulated = False
        self.real_moves: tuple[int, ...] = ()
        self._sources: dict[str, None] = {}
        self._earlier_notes: list[str] = []
        self._zones = StampZones(hints.timezone)
        self._symbol_unused = hints.symbol is not None

    @property
    def zone(self) -> tzinfo:
        """The market's zone, as far as the tables so far show it."""
        return find_zone(self._zones.name())

    def add(self, kind: Kind, table: Table) -> None:
        raw = table.raw
        self.layouts.setdefault((kind, tuple(raw.headers)), table)
        if kind == "bars":
            self.actions |= table.actions
        earlier = BarMetadata.of(raw.frame) or BarMetadata(interval_ns=0)
        self._sources[raw.group if raw.file else earlier.source] = None
        self._earlier_notes += [n for n in earlier.notes if not n.startswith(GAPS_NOTE)]
        self._simulated |= table.simulated or earlier.simulated
        self._symbol_unused &= not table.symbols
        self.real_moves += earlier.real_moves
        self.adjusted |= earlier.adjusted
        self.from_exchange |= earlier.from_exchange
        time, used = table.stamps
        stamps = raw.column(used[-1]) if used else raw.frame.index
        self._zones.add(stamps, time, raw.timezone or earlier.timezone)

    def metadata(
        self, interval_ns: int, notes: list[str], real_moves: tuple[int, ...]
    ) -> BarMetadata:
        """Describe the checked bars that were made from the tables."""
        names = list(self._sources)
        if len(names) > 4:
            names[3:] = [f"{len(names) - 3:,} more files"]
        notes = self._earlier_notes + notes
        if self._symbol_unused:
            notes.append("No column names an instrument, so symbol chose nothing.")
        return BarMetadata(
            interval_ns=interval_ns,
            source=", ".join(names),
            simulated=self._simulated,
            notes=tuple(dict.fromkeys(notes)),
            timezone=self._zones.name(),
            adjusted=self.adjusted or bool(self.actions),
            real_moves=real_moves,
        )
