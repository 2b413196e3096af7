"""What every adapter needs of a file: its columns in batches, and their values."""

import re
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError, choose
from aita_obs.market._rows import NO_STAMP
from aita_obs.market.reading import File, Hints, Part, key, refuse_several
from aita_obs.market.ticks._events import BUY, CHUNK_EVENTS, SELL

WORDS = pa.dictionary(pa.int32(), pa.string())
_HEAD_BYTES = 1 << 16
_BLOCK_BYTES, _LONGEST_LINE = 1 << 22, 1 << 26
_ITEMS_AHEAD = 3
_HEADER = re.compile(r"[,;\t|][ \"]*\w[^,;\t|]*" * 3)
_MOST_TITLE_LINES = 20
_COLUMNAR = ("frame", "parquet", "feather")
_SIDES = {
    **dict.fromkeys(("b", "bid", "bids", "buy"), BUY),
    **dict.fromkeys(("a", "ask", "asks", "s", "sell"), SELL),
}
Batch = dict[str, pa.Array]
_Item = TypeVar("_Item")


@dataclass
class Reading:
    """What the files of one call share: the user's hints, and what was found."""

    hints: Hints
    notes: list[str] = field(default_factory=list)
    symbols: dict[str, None] = field(default_factory=dict)
    timezone: str | None = None
    simulated: bool = False

    def wants(self, symbol: str, source: str) -> bool:
        """Return whether an instrument is the chosen one, or else the only one."""
        if symbol not in self.symbols and key(symbol) not in map(key, self.symbols):
            self.symbols[symbol] = None
        chosen = self.hints.symbol
        if chosen is None:
            refuse_several(list(self.symbols), source)
        return chosen is None or symbol == chosen or key(symbol) == key(chosen)

    def chosen_rows(self, batch: Batch, column: str, source: str) -> Batch:
        """Keep the rows of the instrument that is wanted."""
        if column not in batch:
            return batch
        labels, codes = words(batch[column])
        wanted = np.array([not s or self.wants(s, source) for s in labels])
        if wanted.all():
            return batch
        return {name: values.filter(wanted[codes]) for name, values in batch.items()}

    def check_symbol_found(self) -> None:
        if self.hints.symbol is not None and self.symbols:
            choose("symbol", self.hints.symbol, list(self.symbols)[:50])


class Source:
    """A file or a DataFrame, whose headers are matched whatever their case."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.name = part.name if isinstance(part, File) else "a DataFrame"
        self.format = part.format if isinstance(part, File) else "frame"

    @property
    def file(self) -> File:
        assert isinstance(self.part, File)
        return self.part

    @cached_property
    def head(self) -> bytes:
        """The first bytes of a file that is not in a columnar format."""
        if self.format in (*_COLUMNAR, "sheet"):
            return b""
        with self.file.open() as stream:
            return stream.read(_HEAD_BYTES).removeprefix(BOM_UTF8)

    @cached_property
    def headers(self) -> dict[str, str]:
        """Map each header in lower case to its own spelling."""
        if isinstance(self.part, pd.DataFrame):
            names = [*self.part.index.names, *self.part.columns]
        elif self.format in ("parquet", "feather"):
            names = self.schema.names
        else:
            names = self._header_cells
        return {name.strip().lower(): name for name in names if isinstance(name, str)}

    @cached_property
    def schema(self) -> pa.Schema:
        import pyarrow.parquet as pq

        with self.file.open() as stream:
            if self.format == "parquet":
                return pq.read_schema(stream)
            return pa.ipc.open_file(stream).schema

    @cached_property
    def separator(self) -> str:
        return max(",;\t|", key=self._header.count)

    @cached_property
    def _lines_to_header(self) -> list[bytes]:
        """Any title, and then the first line with as many names as a feed has."""
        lines = self.head.split(b"\n", _MOST_TITLE_LINES)[:_MOST_TITLE_LINES]
        for at, line in enumerate(lines):
            if _HEADER.search(line.decode(errors="replace")):
                return lines[: at + 1]
        return [b""]

    @property
    def _header(self) -> str:
        return self._lines_to_header[-1].decode(errors="replace").strip()

    @property
    def _header_cells(self) -> list[str]:
        return [name.strip('"') for name in self._header.split(self.separator)]

    def has(self, *headers: str) -> bool:
        return self.headers.keys() >= set(headers)

    def batches(
        self, types: Mapping[str, pa.DataType | None], names: Sequence[str] = ()
    ) -> Iterator[Batch]:
        """Yield those of the columns in `types` that exist. None leaves a type open.

        `names` are the columns of a text file that has no header.
        """
        if self.format not in _COLUMNAR:
            for block in self.blocks(has_header=not names):
                yield from self.parse(block, types, names)
            return
        own = {name: self.headers[name] for name in types if name in self.headers}
        for batch in self._record_batches(list(own.values())):
            if batch.num_rows:
                yield {name: batch[header] for name, header in own.items()}

    def blocks(self, has_header: bool, padding: bytes = b"") -> Iterator[bytes]:
        """Yield whole lines, some megabytes at a time, each followed by `padding`."""
        with self.file.open() as stream:
            if has_header:
                length = len(b"\n".join(self._lines_to_header)) + 1
                if stream.read(length).startswith(BOM_UTF8):
                    stream.read(len(BOM_UTF8))
            rest = b""
            # Unpacking is the slowest step, so its thread does nothing else.
            for block in read_ahead(iter(partial(stream.read, _BLOCK_BYTES), b"")):
                if end := block.rfind(b"\n") + 1:
                    yield b"".join((rest, memoryview(block)[:end], padding))
                    rest = b""
                if len(rest := rest + block[end:]) >= _LONGEST_LINE:
                    raise InputError(
                        f"{self.name} has a line of over {_LONGEST_LINE:,} bytes. Save "
                        "it with one row or message to a line."
                    )
            if rest:
                yield rest + b"\n" + padding

    def parse(
        self,
        block: bytes,
        types: Mapping[str, pa.DataType | None],
        names: Sequence[str] = (),
    ) -> Iterator[Batch]:
        """Yield the rows of some lines of CSV, as `batches` does."""
        import pyarrow.csv as csv

        names = names or [name.strip().lower() for name in self._header_cells]
        wanted = [name for name in types if name in names]
        if block.isspace():
            return
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(column_names=list(names)),
            csv.ParseOptions(delimiter=self.separator),
            csv.ConvertOptions(
                column_types={name: types[name] for name in wanted if types[name]},
                include_columns=wanted,
                strings_can_be_null=True,
            ),
        )
        if all(column.null_count for column in table.columns):
            # A spreadsheet saves an empty row as a line of separators.
            table = table.filter(np.any([c.is_valid() for c in table.columns], axis=0))
        if len(table):
            yield {name: table[name].combine_chunks() for name in wanted}

    def _record_batches(self, headers: list[str]) -> Iterator[pa.RecordBatch]:
        import pyarrow.parquet as pq

        if isinstance(self.part, pd.DataFrame):
            frame = self.part.reset_index(drop=set(headers) <= set(self.part.columns))
            yield from pa.Table.from_pandas(frame[headers]).to_batches(CHUNK_EVENTS)
            return
        with self.file.open() as stream:
            if self.format == "parquet":
                file = pq.ParquetFile(stream, pre_buffer=False)
                yield from file.iter_batches(CHUNK_EVENTS, columns=headers)
            else:
                reader = pa.ipc.open_file(stream)
                yield from map(reader.get_batch, range(reader.num_record_batches))


def read_ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """Yield the items, while a thread works on the next few."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item


def floats(column: pa.Array) -> np.ndarray:
    """Return numbers as float64, with NaN for those that are missing."""
    return np.asarray(column.cast(pa.float64(), safe=False))


def words(column: pa.Array) -> tuple[list[str], np.ndarray]:
    """Return a column's distinct values as text, and which of them each row has."""
    coded = column.dictionary_encode()
    labels = [str(label).strip() for label in coded.dictionary.to_pylist()]
    return [*labels, ""], np.asarray(coded.indices.fill_null(len(labels)))


def looked_up(
    column: pa.Array, values: Mapping[str, int], unknown: int = 0
) -> np.ndarray:
    """Replace each word, whatever its case, by its value, or else by `unknown`."""
    labels, codes = words(column)
    table = np.array([values.get(label.lower(), unknown) for label in labels], np.int8)
    return np.asarray(table.take(codes))


def sides(column: pa.Array) -> np.ndarray:
    return looked_up(column, _SIDES)


def stamps(column: pa.Array) -> np.ndarray:
    """Return UTC nanoseconds from dates, or from a count of any usual unit."""
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        dates = pd.to_datetime(column.to_pandas(), utc=True, format="ISO8601")
        return np.asarray(pd.DatetimeIndex(dates).as_unit("ns").asi8)
    counts = np.asarray(column.cast(pa.int64()).fill_null(0))
    return np.where(counts > 0, counts * unit_ns(counts.max(initial=0)), NO_STAMP)


def unit_ns(count: float) -> int:
    """Return the unit in which `count` since 1970 is a date before the year 2286."""
    unit = 10**9
    while unit > 1 and int(count) * unit >= 10**19:
        unit //= 1000
    return unit
