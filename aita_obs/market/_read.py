"""Files to raw tables, a batch at a time. The parsing is pandas', Arrow's or json's."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._columns import count_known, field_of
from aita_obs.market._files import File, Part, reading
from aita_obs.market._header import HEAD_ROWS, find_header, header_line
from aita_obs.market._marks import decimal_marks

BATCH_CELLS = 4_000_000
MAX_DOCUMENT_BYTES = 512 * 2**20
MAX_COLUMNS = 5_000
_GLANCE_ROWS = 1_000
_HEAD_BYTES = 2**18
_AT_ONCE_BYTES = 2**27


@dataclass(frozen=True)
class Raw:
    """Rows as their source spells them, and the way back to that source.

    Without a header, the columns of `frame` are numbers. `first` is the line of its
    first row, from 1, or in a file with no lines its position, from 0. `total` is the
    number of rows of the whole file, where that is known before reading them.
    """

    frame: pd.DataFrame
    file: File | None = None
    first: int = 0
    total: int = 0
    note: str | None = None

    @property
    def name(self) -> str:
        return self.file.name if self.file else "the DataFrame"

    @property
    def group(self) -> str:
        return self.file.group if self.file else self.name

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the table's text proves."""
        cells: list[object] = []
        for _, column in self.frame.items():
            sample = column.iloc[:: len(column) // 1000 + 1].dropna()
            if column.dtype.kind == "O":
                cells += sample.tolist()
            elif column.dtype.kind == "f" and self.lined and (sample % 1).any():
                cells.append("0.5")  # The parser has met decimal points.
        return decimal_marks(cells)

    @property
    def lined(self) -> bool:
        return self.file is not None and self.file.format == "text"

    def place(self, row: int) -> str:
        return f"{'line' if self.lined else 'row'} {self.first + row}"


def read(part: Part) -> Raw:
    """Return the first rows of a file, or a DataFrame whole."""
    return next(batches(part, _GLANCE_ROWS))


def batches(part: Part, rows: int | None = None) -> Iterator[Raw]:
    """Yield at least one table, each of a size that memory holds with ease."""
    if isinstance(part, pd.DataFrame):
        yield Raw(part)
        return
    with reading(f"{part.member} in {part.path}" if part.member else part.path):
        yield from _PARSERS[part.format](part, rows)
    # Arrow would otherwise hold on to its decoding buffers, about twice the table.
    pa.default_memory_pool().release_unused()


def _batch_rows(width: int, file: File) -> int:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{file.name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a row for each time, with fewer columns."
        )
    return max(BATCH_CELLS // max(width, 1), 1)


def _parquet(file: File, rows: int | None) -> Iterator[Raw]:
    # `read_table` and `pandas.read_parquet` would import all of pyarrow.dataset.
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        source = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        schema, total = source.schema_arrow, source.metadata.num_rows
        found = source.iter_batches(rows or _batch_rows(len(schema), file))
        yield from _from_arrow(found, schema, file, total)


def _feather(file: File, rows: int | None) -> Iterator[Raw]:
    with file.open() as stream:
        source = pa.ipc.open_file(stream)
        found = map(source.get_batch, range(source.num_record_batches))
        yield from _from_arrow(found, source.schema, file, 0)


def _from_arrow(found: Any, schema: pa.Schema, file: File, total: int) -> Iterator[Raw]:
    first = 0
    for batch in filter(len, found):
        frame = pa.Table.from_batches([batch], schema).to_pandas(split_blocks=True)
        yield Raw(file.about.attach(frame) if file.about else frame, file, first, total)
        first += len(frame)
    if not first:
        yield Raw(pd.DataFrame(), file)


def _text(file: File, rows: int | None) -> Iterator[Raw]:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    columns, options = _text_options(head)
    size, first = rows or _batch_rows(len(columns), file), options["skiprows"] + 1
    packed = file.member or file.codec
    with file.open() as stream:
        if first > 2:
            # `skiprows` miscounts empty lines, and a title may have a lone quote.
            lines = io.TextIOWrapper(stream, options["encoding"], "replace")
            for _ in range(first - 1):
                lines.readline()
            frames = pd.read_csv(lines, chunksize=size, **options | {"skiprows": 0})
        elif rows or packed or file.path.stat().st_size > _AT_ONCE_BYTES:
            frames = pd.read_csv(stream, chunksize=size, **options)
        else:
            # Given a path and no chunk size, pandas parses on several cores.
            frames = (pd.read_csv(path, **options) for path in [file.path.absolute()])
        while (frame := _next_quietly(frames)) is not None:
            if not isinstance(frame.index, pd.RangeIndex):
                raise ValueError(f"line {first} has more fields than the header")
            yield Raw(frame.set_axis(columns, axis="columns"), file, first)
            first += len(frame)


@lru_cache(maxsize=2)
def _text_options(head: bytes) -> tuple[pd.Index, dict[str, Any]]:
    """Return the columns of a text that starts with `head`, and how to parse it."""
    encoding = json.detect_encoding(head)
    text = head.decode(encoding, "replace")
    if "\0" in text:
        raise ValueError("it is not text")
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=HEAD_ROWS)[:HEAD_ROWS]
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    separator = sniffer.sniff(header_line(lines), "\t;|, ").delimiter
    grid = [
        next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        for line in lines
    ]
    columns, start = find_header(grid)
    fields = [field_of(str(header)) for header in columns.get_level_values(0)]
    # Leading zeros count in a symbol and in a time of day.
    textual = ("symbol", "time") if "date" in fields else ("symbol",)
    # Whether 1.234 is over a thousand can depend on the commas of other columns.
    plain = (separator == "," and '"' not in text) or decimal_marks(
        cell for row in grid[start:] for cell in row
    ) == {"."}
    return columns, {
        "sep": r"\s+" if separator == " " else separator,
        "names": range(len(columns)),
        "dtype": {n: str for n, f in enumerate(fields) if f in textual or not plain},
        "skiprows": start,
        "skip_blank_lines": False,
        "encoding": encoding,
        # Each of these two slows the parser down, where it is not needed.
        "skipinitialspace": f"{separator} " in text,
        "encoding_errors": "strict" if all(fields) and text.isascii() else "replace",
        "compression": None,
    }


def _next_quietly(frames: Iterator[pd.DataFrame]) -> pd.DataFrame | None:
    # A column that mixes text and numbers gets a message of our own, with its line.
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return next(frames, None)


def _sheet(file: File, rows: int | None) -> Iterator[Raw]:
    data = io.BytesIO(_whole(file))
    # The warning is calamine's to pandas.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        sheets = pd.read_excel(data, None, header=None, engine="calamine")
    tables = {name: _under_header(cells) for name, cells in sheets.items()}
    known = {
        n: count_known(t.columns.get_level_values(0)) for n, (t, _) in tables.items()
    }
    name = max(tables, key=lambda n: (known[n], not tables[n][0].empty))
    frame, start = tables[name]
    others = sum(not table.empty for table, _ in tables.values()) > 1
    note = f"Read only the sheet {name!r} of {file.name}." if others else None
    yield Raw(frame, file, start + 1, note=note)


def _json(file: File, rows: int | None) -> Iterator[Raw]:
    data = _whole(file)
    text = data.decode(json.detect_encoding(data), "replace").strip()
    document, end = json.JSONDecoder().raw_decode(text)
    if end < len(text):
        yield from _lines(file, rows)
    else:
        yield Raw(_json_table(document), file)


def _lines(file: File, rows: int | None) -> Iterator[Raw]:
    with file.open() as stream:
        encoding = json.detect_encoding(stream.read(4))
    with file.open() as stream:
        lines = filter(str.strip, io.TextIOWrapper(stream, encoding, "replace"))
        # A value costs ten times as much in a Python object as in an array.
        size, first = rows or max(BATCH_CELLS // 100, 1), 0
        while (batch := list(islice(lines, size))) or not first:
            yield Raw(_json_table(json.loads(f"[{','.join(batch)}]")), file, first)
            first += size


def _json_table(document: Any) -> pd.DataFrame:
    """Take rows or columns, as exchanges and each `orient` of pandas write them."""
    if isinstance(document, list):
        frame = pd.DataFrame(document)
        return _under_header(frame)[0] if frame.columns.dtype.kind == "i" else frame
    if not isinstance(document, dict):
        raise ValueError("it holds no table")
    if document.keys() >= {"columns", "data"}:
        return pd.DataFrame(
            document["data"], document.get("index"), document["columns"]
        )
    nested = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], list | dict)
    ]
    if len(nested) == 1:
        return _json_table(nested[0])
    if not any(isinstance(value, list | dict) for value in document.values()):
        return pd.DataFrame([document] if count_known(document) else {"": document})
    frame = pd.DataFrame(document)
    return frame if count_known(document) or not count_known(frame.index) else frame.T


def _under_header(cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    head = cells.head(HEAD_ROWS).astype("string").fillna("")
    columns, start = find_header(head.to_numpy().tolist())
    body = cells[start:].reset_index(drop=True).infer_objects()
    return body.set_axis(columns, axis="columns"), start


def _whole(file: File) -> bytes:
    with file.open() as stream:
        large = not file.member and file.path.stat().st_size > MAX_DOCUMENT_BYTES
        data = b"" if large else stream.read(MAX_DOCUMENT_BYTES + 1)
    if large or len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{file.name} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MB for JSON "
            "and spreadsheets. Save it as CSV or Parquet or, if it is JSON Lines, end "
            "its name in .jsonl."
        )
    return data


_PARSERS = {
    "text": _text,
    "parquet": _parquet,
    "feather": _feather,
    "json": _json,
    "lines": _lines,
    "sheet": _sheet,
}
