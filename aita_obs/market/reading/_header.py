"""Which row names a table's columns, if any does."""

import csv
import re
from collections.abc import Sequence

import pandas as pd

from aita_obs.market.reading._aliases import count_known, field_of

HEAD_ROWS = 60
_ROWS_OF_DATA = 8  # No header comes after this many rows of values.
_VALUE = re.compile(r"[-+$]?[\d.,\s]*\d([eE][-+]?\d+)?$|\d+[-/.: ]\w+[-/.: ]\d|\d+:\d")


def find_separator(lines: Sequence[str]) -> str:
    """Return the separator of the header or else of the data, whatever titles hold."""
    cells = [re.split(r"[\t;|,]", line) for line in lines]
    grid = [row if row[1:] else row[0].split() for row in cells]
    header, start = _header_row(grid)
    line = min(start, len(lines) - 1) if header is None else header
    sniffer = csv.Sniffer()
    sniffer.preferred = ["\t", ";", "|", ",", " "]
    return sniffer.sniff(lines[line], "\t;|, ").delimiter if grid[line][1:] else ","


def find_header(grid: Sequence[Sequence[str]]) -> tuple[pd.Index, int]:
    """Return the columns of a table that starts with `grid`, and its first row.

    Columns without a header are numbered from 1. Titles and units are passed over. A
    row of tickers, as yfinance writes, becomes a second level of the columns.
    """
    header, start = _header_row(grid)
    width = max(map(len, grid[start if header is None else header :]), default=0)
    if header is None:
        # pandas heads the columns of a table that has no names 0, 1, 2 and so on.
        numbered = [*map(str, range(width))] in map(list, grid[start : start + 1])
        return pd.RangeIndex(1, width + 1), start + numbered
    above = [
        [cell.strip() for cell in row] + [""] * (width - len(row))
        for row in grid[:start]
    ]
    names = above[header]
    for row in above[header + 1 :]:
        if field_of(row[0]) in ("time", "date") and not any(row[1:]):
            names = [row[0], *names[1:]]
    for row in above[max(header - 1, 0) :]:
        # After `reset_index` the row has lost its label, and each field is repeated.
        unlabelled = not row[0] and len(set(names[1:])) < len(names[1:])
        labelled = field_of(row[0]) == "symbol"
        tickers = (labelled or unlabelled) and all(row[1:]) and len(row) == width
        if tickers and row is not above[header]:
            return pd.MultiIndex.from_arrays([names, ["", *row[1:]]]), start
    return pd.Index(names), start


def under_header(cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Return the table among a grid of cells, and the position of its first row."""
    head = cells.head(HEAD_ROWS).astype("string").fillna("")
    columns, start = find_header(head.to_numpy().tolist())
    body = cells[start:].reset_index(drop=True).infer_objects()
    return body.set_axis(columns, axis="columns"), start


def _header_row(grid: Sequence[Sequence[str]]) -> tuple[int | None, int]:
    """Return the position of the header, if there is one, and of the first data."""
    values: list[int] = []
    for row in grid:
        # Some languages group digits with a space that is no UTF-8.
        cells = (cell.replace(r"\xa0", "").strip() for cell in row)
        values.append(sum(bool(_VALUE.match(cell)) for cell in cells))
        if len(values) >= _ROWS_OF_DATA and min(values[-_ROWS_OF_DATA:]) > 2:
            break
    grid = grid[: len(values)]
    known = [count_known(row) for row in grid]
    filled = [sum(bool(cell.strip()) for cell in row) for row in grid]
    # A stamp and nothing else is a row too, such as a score that is still missing.
    alone = [bool(row[1:] and row[0] and not any(row[1:])) for row in grid]
    data = next((n for n, k in enumerate(values) if k + alone[n] > 1), len(grid))
    # A spreadsheet pads a title to the width of the table.
    wide = len(grid[min(data, len(grid) - 1)]) if grid else 0
    titles = [lone and wide > 2 for lone in alone]
    above = [
        n
        for n, row in enumerate(grid)
        if known[n] > 1 + values[n]
        or (n < data and filled[n] and len(row) == wide and not titles[n])
        or (n < data and known[n])
    ]
    if not above:
        return None, data
    header = max(above, key=lambda n: (known[n], filled[n] - values[n]))
    below = range(header + 1, len(grid))
    dated = (n for n in below if values[n] and field_of(grid[n][0]) != "symbol")
    return header, next(dated, header + 1)
