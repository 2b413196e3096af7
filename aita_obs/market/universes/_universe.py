"""Many instruments of one interval, to be traded in one account."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import pandas as pd

from aita_obs.core import InputError, choose, counted
from aita_obs.market._interval import show_interval
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._symbols import matching_symbols
from aita_obs.market._wording import flag, listed
from aita_obs.market.loading import load
from aita_obs.market.loading._funding import FundingSources, add_funding
from aita_obs.market.reading import Columns, Hints, Sources
from aita_obs.market.universes._sources import Instruments, Source


class Universe(Mapping[str, pd.DataFrame]):
    """Each instrument's bar table, in order of name. `universe` makes one.

    Attributes
    ----------
    metadata : BarMetadata
        The interval that all share, their zone (UTC if they differ), their source, and
        notes on the whole. Each table has notes of its own.
    """

    def __init__(
        self, tables: Mapping[str, pd.DataFrame], notes: Sequence[str] = ()
    ) -> None:
        if not tables:
            raise InputError("A universe needs an instrument. Pass at least one.")
        self._tables = {name: tables[name] for name in sorted(tables)}
        self.metadata = shared_metadata(self._tables, notes)

    def __getitem__(self, name: str) -> pd.DataFrame:
        # pandas copies the values before it lets an edit of this table change them.
        return self._tables[name].copy(deep=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Universe)
            and list(self) == list(other)
            and all(table.equals(other[name]) for name, table in self.items())
        )

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        interval = show_interval(self.metadata.interval_ns)
        return f"<Universe of {self.metadata.source}; bars of {interval}>"


def universe(
    *sources: Sources | Mapping[str, Sources],
    funding: FundingSources | None = None,
    interval: str | timedelta | None = None,
    timezone: str | None = None,
    stamps: str = "open",
    columns: Columns | None = None,
    symbol: str | Sequence[str] | None = None,
    dates: str | None = None,
    **keywords: Any,
) -> Universe:
    """Load many instruments, to trade them in one account.

    Parameters
    ----------
    *sources : paths, tables, or one dict of them by name
        A folder with a file or a subfolder for each instrument, files or a pattern,
        or a file or a table with a symbol column. An instrument is named after its
        file, less the interval and the dates; files that differ only in those dates
        are joined.
    funding : path, table, or a list or a dict of them
        Funding rates, matched to instruments by symbol. By default, those that lie in
        the folder.
    symbol : str or list of str
        The instruments to keep. By default, all.
    interval, timezone, stamps, columns, dates, **keywords
        As for `load`, for every instrument.
    """
    hints = Hints(columns, timezone, None, dates)
    found = Instruments(sources[0] if len(sources) == 1 else sources, hints)
    keywords |= {"interval": interval, "timezone": timezone, "stamps": stamps}
    keywords |= {"columns": columns, "dates": dates}
    tables: dict[str, pd.DataFrame] = {}
    indexes: list[pd.Index] = []
    for name in _chosen(sorted(found.sources), symbol):
        table = loaded(name, found.sources.pop(name), keywords)
        # Instruments that trade at the same times can share one index, a sixth of each.
        indexes.append(next(filter(table.index.equals, indexes), table.index))
        tables[name] = table.set_axis(indexes[-1])
    notes = found.notes
    if funding is None and found.funding:
        funding = found.funding
        notes.append("Read the funding rates that lie beside the bars.")
    if funding is not None:
        notes += add_funding(tables, funding, hints)
    return Universe(tables, notes)


def loaded(name: str, source: Source, keywords: Mapping[str, Any]) -> pd.DataFrame:
    """Load one instrument, and name it in any error."""
    try:
        table = load(*source.parts, **{"symbol": source.symbol, **keywords})
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    if source.label:
        replace(BarMetadata.of_loaded(table), source=source.label).attach(table)
    return table


def shared_metadata(
    tables: Mapping[str, pd.DataFrame], notes: Sequence[str]
) -> BarMetadata:
    """Describe loaded tables together, and refuse them if their intervals differ."""
    names_by_interval: dict[int, list[str]] = defaultdict(list)
    zones, simulated = set(), False
    for name, table in tables.items():
        if (metadata := BarMetadata.of(table)) is None:
            raise InputError(f"{name} is not a loaded table. Pass it to ao.universe.")
        names_by_interval[metadata.interval_ns].append(name)
        zones.add(metadata.timezone)
        simulated |= metadata.simulated
    longest = max(names_by_interval)
    if len(names_by_interval) > 1:
        lengths = "; ".join(
            f"{show_interval(interval)} for {listed(names)}"
            for interval, names in sorted(names_by_interval.items())
        )
        raise InputError(
            f"The instruments have bars of different intervals: {lengths}. Pass files "
            f"of one interval, or merge them with "
            f"{flag('interval', show_interval(longest))}."
        )
    return BarMetadata(
        interval_ns=longest,
        source=f"{counted(len(tables), 'instrument')}: {listed(list(tables))}",
        simulated=simulated,
        notes=tuple(dict.fromkeys(notes)),
        timezone=zones.pop() if len(zones) == 1 else "UTC",
    )


def _chosen(names: list[str], symbol: str | Sequence[str] | None) -> list[str]:
    if symbol is None:
        return names
    wanted = symbol.split(",") if isinstance(symbol, str) else symbol
    found = (
        matching_symbols(str(one), names) or [choose("symbol", one, names)]
        for one in wanted
    )
    return sorted({name for matches in found for name in matches})
