"""Text with separators to raw tables. The parsing is pandas'."""

import csv
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aita_obs.market.reading._aliases import field_of
from aita_obs.market.reading._files import File
from aita_obs.market.reading._header import HEAD_ROWS, find_header, find_separator
from aita_obs.market.reading._limits import (
    MAX_BYTES_AT_ONCE,
    Portion,
    batch_rows,
    is_all_rows,
)
from aita_obs.market.reading._raw import RawTable, decimal_marks


class _TextLayout(NamedTuple):
    """What the first lines of a text show. `options` are for `pandas.read_csv`."""

    columns: pd.Index
    first_row: int
    holds_bars: bool
    only_numbers: bool
    decimals: int
    options: dict[str, Any]


def read_text(file: File, portion: Portion) -> Iterator[RawTable]:
    layout = _text_layout(file)
    columns, start, options = layout.columns, layout.first_row, layout.options
    rows, first = batch_rows(file.name, portion, len(columns)), start + 1
    if portion == "glance" and layout.holds_bars:
        yield RawTable(
            pd.DataFrame(np.empty((0, len(columns))), None, columns), file, total=1
        )
        return
    # Given a path, pandas parses on several cores. But its `skiprows` miscounts the
    # lines of a title, and it is slow to escape letters of another encoding.
    at_once = (
        layout.only_numbers and start < 2 and 0 < file.plain_size <= MAX_BYTES_AT_ONCE
    )
    with file.text(len(columns)) as text:
        if portion == "whole" and at_once and is_all_rows(file.path):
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
            yield RawTable(frame, file, first, decimals=layout.decimals)
            first += len(frame)


@lru_cache(maxsize=2)  # A file is glanced at, and then read.
def _text_layout(file: File) -> _TextLayout:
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
    numeric = sum(bool(field or re.match(r"[-+]?\d", cell)) for field, cell in last)
    only_numbers = head.isascii() and "\\x" not in head and numeric == len(fields)
    fractions = (re.fullmatch(r"\d+[.,](\d+)", cell) for cell in cells[:50])
    lengths = {len(found[1]) for found in fractions if found}
    decimals = lengths.pop() if len(lengths) == 1 else 0
    holds_bars = "close" in fields and any(cells)
    return _TextLayout(columns, start, holds_bars, only_numbers, decimals, options)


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
