"""Files to raw tables. The parsing is pandas', Arrow's or json's."""

import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from aita_obs.core import InputError
from aita_obs.market._rows import MAX_BARS, MAX_VALUES
from aita_obs.market.reading._aliases import count_known, field_of
from aita_obs.market.reading._files import File, Part, naming_errors
from aita_obs.market.reading._header import under_header
from aita_obs.market.reading._json import json_table, stated_zone
from aita_obs.market.reading._limits import (
    BATCH_CELLS,
    MAX_BYTES_AT_ONCE,
    Portion,
    batch_rows,
)
from aita_obs.market.reading._raw import RawTable
from aita_obs.market.reading._text import read_text


def parsed(part: Part, portion: Portion) -> Iterator[RawTable]:
    """Yield at least one table. A DataFrame, a document or a sheet comes whole."""
    if isinstance(part, pd.DataFrame):
        yield RawTable(part)
        return
    with naming_errors(f"{part.member} in {part.path}" if part.member else part.path):
        yield from _PARSERS[part.format](part, portion)
    # Arrow would otherwise hold on to its decoding buffers, about twice the table.
    pa.default_memory_pool().release_unused()


def _parquet(file: File, portion: Portion) -> Iterator[RawTable]:
    # `read_table` and `pandas.read_parquet` would import all of pyarrow.dataset.
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        source = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        total, width = source.metadata.num_rows, source.metadata.num_columns
        rows = batch_rows(file.name, portion, width)
        schema = source.schema_arrow
        small = total <= min(MAX_BARS, MAX_VALUES // (width or 1))
        if portion == "glance" and "close" in map(field_of, schema.names):
            # These are bars, and their first rows would cost a page of each column.
            yield RawTable(schema.empty_table().to_pandas(), file, total=total)
            return
        if portion == "whole" and small:
            frames: Iterable[pd.DataFrame] = [_all_of_parquet(source)]
        else:
            frames = (batch.to_pandas() for batch in source.iter_batches(rows))
        yield from _numbered(frames, file, total)


def _all_of_parquet(source: Any) -> pd.DataFrame:
    """Fill one block with the floats, a few at a time, to hold them only once.

    Arrow's `split_blocks` saves as much, but gives columns that cannot be edited.
    """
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


def _feather(file: File, portion: Portion) -> Iterator[RawTable]:
    with file.open() as stream:
        source = pa.ipc.open_file(stream)
        batches = map(source.get_batch, range(source.num_record_batches))
        yield from _numbered((batch.to_pandas() for batch in batches), file, 0)


def _numbered(
    frames: Iterable[pd.DataFrame], file: File, total: int
) -> Iterator[RawTable]:
    first = 0
    for frame in filter(len, frames):
        yield RawTable(
            file.metadata.attach(frame) if file.metadata else frame, file, first, total
        )
        first += len(frame)
    if not first:
        yield RawTable(pd.DataFrame(), file)


def _sheet(file: File, portion: Portion) -> Iterator[RawTable]:
    data = io.BytesIO(_document(file))
    # The warning is calamine's to pandas.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        sheets = pd.read_excel(data, None, header=None, engine="calamine")
    tables = {name: under_header(cells) for name, cells in sheets.items()}
    filled = [name for name, (frame, _) in tables.items() if not frame.empty]
    name = max(
        filled or tables,
        key=lambda name: count_known(tables[name][0].columns.get_level_values(0)),
    )
    notes = (f"Read only the sheet {name!r} of {file.name}.",) if filled[1:] else ()
    frame, start = tables[name]
    yield RawTable(frame, file, start + 1, notes=notes)


def _json(file: File, portion: Portion) -> Iterator[RawTable]:
    try:
        document = json.loads(_document(file))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        yield from _json_lines(file, portion)
    else:
        yield RawTable(json_table(document), file, timezone=stated_zone(document))


def _json_lines(file: File, portion: Portion) -> Iterator[RawTable]:
    # A value costs ten times as much in a Python object as in an array.
    size = batch_rows(file.name, portion, 1) * (100 if portion == "glance" else 1)
    first = 0
    with file.text() as text:
        while lines := text.readlines(size):
            # Bybit's archives end in .data, and so do some tables of plain text.
            if file.suffix == ".data" and not first and lines[0][0] != "{":
                yield from read_text(file, portion)
                return
            if not first and re.match(r"\[\s*(\{|$)", lines[0]):  # One array after all.
                yield RawTable(json_table(json.loads(_document(file))), file)
                return
            if rows := json.loads(f"[{','.join(filter(str.strip, lines))}]"):
                yield RawTable(json_table(rows), file, first)
                first += len(rows)
    if not first:
        yield RawTable(pd.DataFrame(), file)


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
    "text": read_text,
    "parquet": _parquet,
    "feather": _feather,
    "json": _json,
    "lines": _json_lines,
    "sheet": _sheet,
}
