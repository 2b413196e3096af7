"""Files to raw tables. The parsing is pandas', Arrow's or json's."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._rows import MAX_BARS, MAX_VALUES
from aita_obs.market.reading._aliases import count_known, field_of, key
from aita_obs.market.reading._files import File, Part, naming_errors
from aita_obs.market.reading._header import HEAD_ROWS, find_header, find_separator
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


def _text(file: File, portion: Portion) -> Iterator[Raw]:
    columns, start, wordless, options = _text_layout(file)
    rows, first = _batch_rows(file, portion, len(columns)), start + 1
    # Given a path, pandas parses on several cores. But its `skiprows` miscounts the
    # lines of a title, and it is slow to replace letters of another encoding.
    at_once = wordless and start < 2 and 0 < file.plain_size <= MAX_BYTES_AT_ONCE
    with file.text() as text:
        if portion == "whole" and at_once:
            options = {**options, "skiprows": start, "encoding": text.encoding}
            paths, unseen = [file.path.absolute()], 0
            frames = (pd.read_csv(path, **options) for path in paths)
        else:
            unseen = len(list(islice(text, start)))
            frames = pd.read_csv(text, chunksize=rows, **options)
        while (frame := _next_frame(frames, unseen)) is not None:
            if not isinstance(frame.index, pd.RangeIndex):
                raise ValueError(f"line {first} has more fields than the header")
            yield Raw(frame.set_axis(columns, axis="columns"), file, first)
            first += len(frame)


@lru_cache(maxsize=2)  # A file is glanced at, and then read.
def _text_layout(file: File) -> tuple[pd.Index, int, bool, dict[str, Any]]:
    """Return a text's columns, first row, whether it is free of words, and options."""
    with file.text() as text:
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
    fields = [field_of(str(header)) for header in columns.get_level_values(0)]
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
    numbers = sum(bool(field or re.match(r"[-+]?\d", cell)) for field, cell in last)
    return columns, start, head.isascii() and numbers == len(fields), options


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
    tables = {name: _under_header(cells, file) for name, cells in sheets.items()}
    filled = [name for name in tables if not tables[name].frame.empty]
    name = max(filled or tables, key=lambda name: count_known(tables[name].headers))
    notes = (f"Read only the sheet {name!r} of {file.name}.",) if filled[1:] else ()
    yield Raw(tables[name].frame, file, tables[name].first, notes=notes)


def _json(file: File, portion: Portion) -> Iterator[Raw]:
    try:
        document = json.loads(_document(file))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        yield from _json_lines(file, portion)
    else:
        zones = [value for name, value in _members(document) if key(name) == "timezone"]
        zone = zones[0] if zones and isinstance(zones[0], str) else None
        yield Raw(_json_table(document, file), file, timezone=zone)


def _json_lines(file: File, portion: Portion) -> Iterator[Raw]:
    # A value costs ten times as much in a Python object as in an array.
    rows, first = _batch_rows(file, portion, 100), 0
    with file.text() as text:
        lines = filter(str.strip, text)
        while (batch := list(islice(lines, rows))) or not first:
            document = json.loads(f"[{','.join(batch)}]")
            yield Raw(_json_table(document, file), file, first)
            first += rows


def _json_table(document: Any, file: File) -> pd.DataFrame:
    """Take rows or columns, as exchanges and each `orient` of pandas write them."""
    if isinstance(document, list):
        frame = pd.DataFrame(document)
        unnamed = frame.columns.dtype.kind == "i"
        return _under_header(frame, file).frame if unnamed else frame
    if not isinstance(document, dict):
        raise ValueError("it holds no table")
    if document.keys() >= {"columns", "data"}:
        index, columns = document.get("index"), document["columns"]
        return pd.DataFrame(document["data"], index, columns)
    # A service wraps its rows in a status, and pandas puts a schema beside them.
    wrapped = [v for name, v in _members(document) if _is_rows(v) and name != "fields"]
    if len(wrapped) > 1:
        wrapped = [v for v in document.values() if isinstance(v, list) and _is_rows(v)]
    if len(wrapped) == 1:
        return _json_table(wrapped[0], file)
    if not any(isinstance(value, list | dict) for value in document.values()):
        return pd.DataFrame([document] if count_known(document) else {"": document})
    frame = pd.DataFrame(document)
    return frame if count_known(document) or not count_known(frame.index) else frame.T


def _members(document: Any, depth: int = 2) -> Iterator[tuple[str, Any]]:
    """Yield the members of an object, and those of the objects in it."""
    # An object with many members is a table, not a wrapper.
    if depth and isinstance(document, dict) and len(document) < 50:
        for name, value in document.items():
            yield name, value
            yield from _members(value, depth - 1)


def _is_rows(value: Any) -> bool:
    rows = value.values() if isinstance(value, dict) else value
    first = next(iter(rows), None) if isinstance(value, list | dict) else None
    if isinstance(value, dict):
        return isinstance(first, dict) and count_known(first) > 1
    return isinstance(first, list | dict)


def _under_header(cells: pd.DataFrame, file: File) -> Raw:
    head = cells.head(HEAD_ROWS).astype("string").fillna("")
    columns, start = find_header(head.to_numpy().tolist())
    body = cells[start:].reset_index(drop=True).infer_objects()
    return Raw(body.set_axis(columns, axis="columns"), file, start + 1)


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
