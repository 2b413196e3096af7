"""Files to raw tables. The parsing is pandas', Arrow's or json's."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._rows import MAX_BARS, MAX_VALUES
from aita_obs.market.reading._aliases import count_known, field_of, preset_for
from aita_obs.market.reading._files import File, Part, naming_errors
from aita_obs.market.reading._header import (
    HEAD_ROWS,
    find_header,
    find_separator,
    under_header,
)
from aita_obs.market.reading._json import json_table, stated_zone
from aita_obs.market.reading._limits import LimitedText
from aita_obs.market.reading._raw import Raw, decimal_marks

Portion = Literal["glance", "batch", "whole"]
"""A few rows, as many as memory holds with ease, or all if the file is not huge."""

BATCH_CELLS = 4_000_000
MAX_BYTES_AT_ONCE = 512 * 2**20
MAX_COLUMNS = 5_000
_GLANCE_ROWS = 1_000


def parsed(part: Part, portion: Portion) -> Iterator[Raw]:
    """Yield at least one table. A DataFrame, a document or a sheet comes whole."""
    if isinstance(part, pd.DataFrame):
        yield Raw(part)
        return
    with naming_errors(f"{part.member} in {part.path}" if part.member else part.path):
        yield from _PARSERS[part.format](part, portion)
    # Arrow would otherwise hold on to its decoding buffers, about twice the table.
    pa.default_memory_pool().release_unused()


def _batch_rows(file: File, portion: Portion, width: int) -> int:
    if width > MAX_COLUMNS:
        raise InputError(
            f"{file.name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save a row for each time, with fewer columns."
        )
    return _GLANCE_ROWS if portion == "glance" else max(BATCH_CELLS // (width or 1), 1)


def _parquet(file: File, portion: Portion) -> Iterator[Raw]:
    # `read_table` and `pandas.read_parquet` would import all of pyarrow.dataset.
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        source = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        total, width = source.metadata.num_rows, source.metadata.num_columns
        rows = _batch_rows(file, portion, width)
        schema = source.schema_arrow
        small = total <= min(MAX_BARS, MAX_VALUES // (width or 1))
        if portion == "glance" and "close" in map(field_of, schema.names):
            # These are bars, and their first rows would cost a page of each column.
            yield Raw(schema.empty_table().to_pandas(), file, total=total)
            return
        if portion == "whole" and small:
            frames: Iterable[pd.DataFrame] = [_all_of_parquet(source)]
        else:
            frames = (batch.to_pandas() for batch in source.iter_batches(rows))
        yield from _numbered(frames, file, total)


def _all_of_parquet(source: Any) -> pd.DataFrame:
    """Fill one block with the floats, a few at a time, to hold them only once."""
    schema, total = source.schema_arrow, source.metadata.num_rows
    dtypes = schema.empty_table().to_pandas().dtypes
    plain = all(schema.names.count(name) == 1 for name in dtypes.index)
    if not plain or total * len(schema) < BATCH_CELLS:
        return source.read().to_pandas()
    floats = dtypes.index[dtypes == np.float64].tolist()
    block = np.empty((len(floats), total))
    for at in range(0, len(floats), 4):
        for row, column in enumerate(source.read(floats[at : at + 4]).columns, at):
            block[row] = column
    rest = source.read(
        [name for name in schema.names if name not in floats]
    ).to_pandas()
    frame = pd.DataFrame(block.T, rest.index, floats, copy=False)
    frame = pd.concat([frame, rest], axis="columns")[dtypes.index]
    frame.attrs = rest.attrs
    return frame


def _feather(file: File, portion: Portion) -> Iterator[Raw]:
    with file.open() as stream:
        source = pa.ipc.open_file(stream)
        batches = map(source.get_batch, range(source.num_record_batches))
        yield from _numbered((batch.to_pandas() for batch in batches), file, 0)


def _numbered(frames: Iterable[pd.DataFrame], file: File, total: int) -> Iterator[Raw]:
    first = 0
    for frame in filter(len, frames):
        yield Raw(file.about.attach(frame) if file.about else frame, file, first, total)
        first += len(frame)
    if not first:
        yield Raw(pd.DataFrame(), file)


class _TextLayout(NamedTuple):
    """What the first lines of a text show. `options` are for `pandas.read_csv`."""

    columns: pd.Index
    first_row: int
    holds_bars: bool
    only_numbers: bool
    decimals: int
    encoding: str
    options: dict[str, Any]


def _text(file: File, portion: Portion) -> Iterator[Raw]:
    layout = _text_layout(file)
    columns, start, options = layout.columns, layout.first_row, layout.options
    rows, first = _batch_rows(file, portion, len(columns)), start + 1
    if portion == "glance" and layout.holds_bars:
        yield Raw(
            pd.DataFrame(np.empty((0, len(columns))), None, columns), file, total=1
        )
        return
    # Given a path, pandas parses on several cores. But its `skiprows` miscounts the
    # lines of a title, and it is slow to escape letters of another encoding.
    at_once = (
        layout.only_numbers and start < 2 and 0 < file.plain_size <= MAX_BYTES_AT_ONCE
    )
    with file.text(len(columns), layout.encoding) as text:
        if portion == "whole" and at_once and _is_all_rows(file, len(columns)):
            options = {**options, "skiprows": start, "encoding": text.encoding}
            paths, unseen = [file.path.absolute()], 0
            frames = (pd.read_csv(path, **options) for path in paths)
        else:
            unseen = len(list(islice(text, start)))
            frames = pd.read_csv(text, chunksize=rows, **options)
        while (frame := _next_frame(frames, unseen)) is not None:
            if not isinstance(frame.index, pd.RangeIndex):
                raise ValueError(f"line {first} has more fields than the header")
            frame = frame.set_axis(columns, axis="columns")
            yield Raw(frame, file, first, decimals=layout.decimals)
            first += len(frame)


def _is_all_rows(file: File, width: int) -> bool:
    """Check a text against the limits. Empty stretches are safer read in batches."""
    with file.open() as stream:
        text = LimitedText(stream, file.name, width)
        while text.checked_block():
            pass
    return not text.bytes_without_rows


@lru_cache(maxsize=2)  # A file is glanced at, and then read.
def _text_layout(file: File, encoding: str = "") -> _TextLayout:
    with file.text(encoding=encoding) as text:
        head = text.read(2**17)
    if "\0" in head:
        raise ValueError("it is not text")
    lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    separator = find_separator(lines)
    grid = [
        next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        for line in lines
    ]
    columns, start = find_header(grid)
    headers = tuple(map(str, columns.get_level_values(0)))
    if not encoding and "\\x" in "".join(headers) and preset_for(headers).encoding:
        return _text_layout(file, preset_for(headers).encoding)
    fields = list(map(field_of, headers))
    cells = [cell for row in grid[start:] for cell in row]
    body = head.split("\n", start)[-1]
    # Whether 1.234 is over a thousand can depend on the commas of other columns.
    plain = (separator == "," and '"' not in body) or decimal_marks(cells) == {"."}
    # Leading zeros count in a symbol and in a time of day.
    textual = ("symbol", "time") if "date" in fields else ("symbol",)
    texts = {at: str for at, f in enumerate(fields) if f in textual or not plain}
    options = {
        "sep": r"\s+" if separator == " " else separator,
        "names": range(len(columns)),
        "skip_blank_lines": False,
        "compression": None,
        # Each of these two slows the parser down, where it is not needed.
        "dtype": texts or None,
        "skipinitialspace": f"{separator} " in body,
    }
    last = zip(fields, grid[-1] if len(grid) == HEAD_ROWS else [], strict=False)
    numeric = sum(bool(field or re.match(r"[-+]?\d", cell)) for field, cell in last)
    only_numbers = head.isascii() and "\\x" not in head and numeric == len(fields)
    fractions = (re.fullmatch(r"\d+[.,](\d+)", cell) for cell in cells[:50])
    lengths = {len(found[1]) for found in fractions if found}
    decimals = lengths.pop() if len(lengths) == 1 else 0
    return _TextLayout(
        columns,
        start,
        "close" in fields and any(cells),
        only_numbers,
        decimals,
        encoding,
        options,
    )


def _next_frame(
    frames: Iterator[pd.DataFrame], unseen_lines: int
) -> pd.DataFrame | None:
    try:
        # A column that mixes text and numbers gets a message of our own, with its line.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return next(frames, None)
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("C error: ")[2]
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + unseen_lines), cause)
        raise ValueError(cause) from error


def _sheet(file: File, portion: Portion) -> Iterator[Raw]:
    data = io.BytesIO(_document(file))
    # The warning is calamine's to pandas.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        sheets = pd.read_excel(data, None, header=None, engine="calamine")
    tables = {name: _sheet_table(cells, file) for name, cells in sheets.items()}
    filled = [name for name in tables if not tables[name].frame.empty]
    name = max(filled or tables, key=lambda name: count_known(tables[name].headers))
    notes = (f"Read only the sheet {name!r} of {file.name}.",) if filled[1:] else ()
    yield Raw(tables[name].frame, file, tables[name].first, notes=notes)


def _sheet_table(cells: pd.DataFrame, file: File) -> Raw:
    frame, start = under_header(cells)
    return Raw(frame, file, start + 1)


def _json(file: File, portion: Portion) -> Iterator[Raw]:
    try:
        document = json.loads(_document(file))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        yield from _json_lines(file, portion)
    else:
        yield Raw(json_table(document), file, timezone=stated_zone(document))


def _json_lines(file: File, portion: Portion) -> Iterator[Raw]:
    # A value costs ten times as much in a Python object as in an array.
    size, first = _GLANCE_ROWS * 100 if portion == "glance" else BATCH_CELLS, 0
    with file.text() as text:
        while lines := text.readlines(size):
            # Bybit's archives end in .data, and so do some tables of plain text.
            if file.suffix == ".data" and not first and lines[0][0] != "{":
                yield from _text(file, portion)
                return
            if not first and re.match(r"\[\s*(\{|$)", lines[0]):  # One array after all.
                yield Raw(json_table(json.loads(_document(file))), file)
                return
            if rows := json.loads(f"[{','.join(filter(str.strip, lines))}]"):
                yield Raw(json_table(rows), file, first)
                first += len(rows)
    if not first:
        yield Raw(pd.DataFrame(), file)


def _document(file: File) -> bytes:
    if file.plain_size <= MAX_BYTES_AT_ONCE:
        with file.open() as stream:
            if len(data := stream.read(MAX_BYTES_AT_ONCE + 1)) <= MAX_BYTES_AT_ONCE:
                return data
    raise InputError(
        f"{file.name} is over the limit of {MAX_BYTES_AT_ONCE >> 20} MB for JSON and "
        "spreadsheets. Save it as CSV or Parquet or, if it is JSON Lines, end its name "
        "in .jsonl."
    )


_PARSERS = {
    "text": _text,
    "parquet": _parquet,
    "feather": _feather,
    "json": _json,
    "lines": _json_lines,
    "sheet": _sheet,
}
