"""Which of the files and tables that a user gave belong to which instrument."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._symbols import symbol_key, symbol_of_file, undated
from aita_obs.market._wording import listed
from aita_obs.market.loading import symbols
from aita_obs.market.loading._funding import is_funding
from aita_obs.market.reading import (
    File,
    Hints,
    Table,
    flattened,
    parsed,
    parts_of,
    tickers_of,
)
from aita_obs.market.stored import MANIFEST

# freqtrade saves these prices beside those that were traded.
_NOT_TRADED = re.compile(r"-(mark|index|premiumIndex)\.")


@dataclass
class Source:
    """What `load` reads for one instrument.

    `symbol` picks it out of files that hold others too, and `label` names the files
    from which `parts` were cut.
    """

    parts: list[Any] = field(default_factory=list)
    symbol: str | None = None
    label: str | None = None


class Instruments:
    """Sorts sources by instrument, without loading them.

    Attributes
    ----------
    sources : dict of str to Source
    funding : list of paths
        The funding files and folders that lay among them.
    notes : list of str
    """

    def __init__(self, given: object, hints: Hints) -> None:
        self.sources: dict[str, Source] = defaultdict(Source)
        self.funding: list[Path] = []
        self.notes: list[str] = []
        self._hints = hints
        if isinstance(given, Mapping):
            self.sources = {str(name): Source([one]) for name, one in given.items()}
            if len(self.sources) < len(given):
                raise InputError("Two instruments have one name. Give each its own.")
            return
        items = given if isinstance(given, list | tuple) else [given]
        for number, item in enumerate(items, 1):
            if isinstance(item, pd.Series) and isinstance(item.name, str):
                self._add(item.name, item, f"series {number}")
            else:
                for one in flattened(item):
                    self._sort(one, number, alone=len(items) == 1)
        self._refuse_rival_files()

    def _sort(self, source: Path | pd.DataFrame, number: int, alone: bool) -> None:
        if isinstance(source, pd.DataFrame):
            if not self._split(source, least=1):
                self._add(name_of(source) or f"instrument {number}", source, "a table")
            return
        # A folder is the universe if it comes alone, and an instrument among others.
        if source.is_dir() and (not alone or (source / MANIFEST).is_file()):
            self._add(name_of(source), source, str(source))
            return
        for path in self._entries(source):
            if path != source and is_funding(path):
                self.funding.append(path)
            elif path.is_dir():
                self._add(name_of(path), path, str(path))
            elif path == source or not _NOT_TRADED.search(path.name):
                self._add_file(path)

    def _entries(self, source: Path) -> list[Path]:
        """Return the files that a path stands for, and the folders directly in it."""
        if not source.is_dir():
            return list(dict.fromkeys(file.path for file in _files(source, self.notes)))
        folders = [
            child
            for child in sorted(source.iterdir())
            if child.is_dir() and not child.name.startswith((".", "_"))
        ]
        if any((folder / MANIFEST).is_file() for folder in folders):
            return folders
        found = (file.path.relative_to(source) for file in _files(source, self.notes))
        entries = list(dict.fromkeys(source / path.parts[0] for path in found))
        # freqtrade keeps an exchange's perpetuals in a folder of their own.
        return self._entries(entries[0]) if entries == [source / "futures"] else entries

    def _add_file(self, path: Path) -> None:
        name = symbol_of_file(path.name)
        files = _files(path, [])
        if len(files) > 1 and len({symbol_of_file(file.name) for file in files}) > 1:
            raise InputError(
                f"{path.name} holds files of several instruments. Unpack it, and pass "
                "the folder."
            )
        # A file that is named after a date can only be named by its symbol column.
        if len(files) > 1 or not self._split(files[0], least=2 if name else 1):
            self._add(name or path.absolute().parent.name, path, path.name)

    def _split(self, part: File | pd.DataFrame, least: int) -> bool:
        """Share out a table that names at least `least` instruments, if it does."""
        whole = part.path if isinstance(part, File) else part
        label = part.name if isinstance(part, File) else None
        raw = next(parsed(part, "glance"))
        if raw.frame.columns.nlevels == 2:
            names = tickers_of(raw)
        elif "symbol" in (table := Table(raw, self._hints)).fields:
            names = symbols(whole, columns=self._hints.columns)
            if len(names) >= least and table.kind() == "bars":
                # Loading each by its symbol would read the file once for every one.
                for name, rows in self._rows_by_symbol(part):
                    self.sources[name].parts.append(rows)
                    self.sources[name].label = label
                return True
        elif label is None and _is_table_of_closes(table):
            for name, closes in raw.frame.items():
                self._add(str(name), closes.dropna().rename("close"), f"column {name}")
            return True
        else:
            return False
        for name in names if len(names) >= least else ():
            self.sources[name].parts.append(whole)
            self.sources[name].symbol = name
        return len(names) >= least

    def _rows_by_symbol(
        self, part: File | pd.DataFrame
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        for table in Table.each(part, self._hints, "batch"):
            for name, rows in table.raw.frame.groupby(table.row_symbols):
                if name:
                    yield str(name), rows
                elif count := len(rows.dropna(thresh=2)):
                    self.notes.append(
                        f"Left out {counted(count, 'row')} with no symbol in "
                        f"{table.raw.name}, where NA counts as none."
                    )

    def _add(self, name: str, source: Any, shown: str) -> None:
        earlier = self.sources[name].parts
        if earlier and not all(isinstance(p, Path) for p in (*earlier, source)):
            raise _rivals(name, ["an earlier one", shown])
        if not isinstance(source, Path) or source not in earlier:
            earlier.append(source)

    def _refuse_rival_files(self) -> None:
        """Refuse two files for one symbol, unless their names differ in dates alone."""
        spellings: dict[str, list[str]] = defaultdict(list)
        for name, source in self.sources.items():
            if source.symbol is None and source.label is None:
                spellings[symbol_key(name)].append(name)
        for names in spellings.values():
            parts = (part for name in names for part in self.sources[name].parts)
            for one, other in pairwise(p for p in parts if isinstance(p, Path)):
                if one.name == other.name:
                    raise _rivals(names[0], [str(one), str(other)])
                if undated(one.name) != undated(other.name):
                    raise _rivals(names[0], [one.name, other.name])


def name_of(source: object) -> str:
    """Return the instrument that a path or a loaded table is named after, or ""."""
    if isinstance(source, pd.DataFrame):
        metadata = BarMetadata.of(source)
        if metadata is None or metadata.source == BarMetadata.source:
            return ""
        return symbol_of_file(metadata.source)
    if isinstance(source, str | Path):
        return symbol_of_file(Path(source).absolute().name)
    name = source.name if isinstance(source, pd.Series) else None
    return name if isinstance(name, str) else ""


def _files(path: Path, notes: list[str]) -> list[File]:
    return [part for part in parts_of(path, notes) if isinstance(part, File)]


def _is_table_of_closes(table: Table) -> bool:
    """Tell whether a DataFrame has a column of prices for each instrument."""
    frame = table.raw.frame
    return (
        frame.index.dtype.kind == "M"
        and frame.shape[1] > 1
        and not table.fields.keys() & {"close", "price", "bid", "bid_price_1"}
    )


def _rivals(name: str, sources: list[str]) -> InputError:
    return InputError(
        f"Two sources are for {name}: {listed(sources, ' and ')}. Pass one of them, as "
        "with a pattern such as '*-1h*', rename one or, in Python, pass a dict that "
        "names each instrument."
    )
