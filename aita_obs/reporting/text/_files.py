"""The files of a report. CSV and JSON keep users' text as text."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from aita_obs.reporting.document import printable

# The text of a long table would take several times the table's memory.
_ROWS_AT_ONCE = 32_768


def write_csv(frames: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write the columns of a frame, or of several one after another, as UTF-8.

    The index is left out, and missing values are empty cells. Text that a spreadsheet
    would run as a formula gets a leading apostrophe.
    """
    with path.open("wb") as file:
        for frame in [frames] if isinstance(frames, pd.DataFrame) else frames:
            names = [_not_a_formula(name) for name in frame.columns]
            whole = [_in_seconds(values) for _, values in frame.items()]
            # Arrow quotes every string or none, and times and numbers need no quotes.
            bare = all(dtype.kind in "biufM" for dtype in frame.dtypes)
            for first in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
                columns = [
                    _column(x.iloc[first : first + _ROWS_AT_ONCE]) for x in whole
                ]
                options = pyarrow.csv.WriteOptions(
                    include_header=not file.tell(),
                    quoting_style="none" if bare else "needed",
                )
                pyarrow.csv.write_csv(pa.table(columns, names=names), file, options)


def _in_seconds(values: pd.Series) -> pd.Series:
    """Drop the fractions of a column of times, if they are all zero."""
    if values.dtype.kind != "M":
        return values
    seconds = values.dt.as_unit("s")
    return seconds if (seconds == values).all() else values


def _column(values: pd.Series) -> Any:
    if pd.api.types.is_datetime64_any_dtype(values):
        return _times(values)
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values.replace([np.inf, -np.inf], np.nan), from_pandas=True)
    codes, distinct = pd.factorize(values)
    texts = pa.array([_not_a_formula(value) for value in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _times(values: pd.Series) -> Any:
    # Arrow formats times with a zone over ten times slower than times without.
    times = values.dt.tz_convert(None) if values.dt.tz else values
    texts = pa.array(times).cast(pa.string())
    return pc.binary_join_element_wise(texts, "Z", "") if values.dt.tz else texts


def _not_a_formula(value: object) -> str:
    text = printable(value)
    runs = isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def to_json(value: Any) -> str:
    """Return `value` as strict JSON, in which NaN and infinities are null."""
    return json.dumps(_jsonable(value), indent=2, allow_nan=False)


def json_pieces(value: Any) -> Iterator[str]:
    """Yield `to_json(value)`; a table in pieces, as its text may not fit in memory."""
    if not isinstance(value, pd.DataFrame) or value.empty:
        yield to_json(value)
        return
    for first in range(0, len(value), _ROWS_AT_ONCE):
        words: list[Any] = []
        for name, values in value.iloc[first : first + _ROWS_AT_ONCE].items():
            words += [",\n    " if words else "  {\n    ", f"{json.dumps(str(name))}: "]
            words.append(_json_column(values))
        rows = pc.binary_join_element_wise(*words, "\n  }", "")
        yield (",\n" if first else "[\n") + ",\n".join(rows.to_pylist())
    yield "\n]"


def _json_column(values: pd.Series) -> Any:
    if values.dtype.kind == "f":
        texts = _column(values).cast(pa.string())
        # Arrow writes 1500.0 as 1500, which a reader would take for an integer.
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
        texts = pc.binary_join_element_wise(texts, pc.if_else(whole, ".0", ""), "")
    else:
        codes, distinct = pd.factorize(values)
        texts = pa.array(
            [json.dumps(_jsonable(each)) for each in distinct], pa.string()
        )
        texts = texts.take(pa.array(codes, mask=codes < 0))
    return texts.fill_null("null")


def _jsonable(value: Any) -> Any:
    """Return `value` in JSON's types. `json` has no hook for NaN, or for keys."""
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    elif isinstance(value, np.timedelta64):
        value = pd.Timedelta(value)
    elif isinstance(value, np.generic | np.ndarray) and not value.ndim:
        value = value.item()

    if value is None or value is pd.NaT or value is pd.NA:
        return None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(_jsonable(key)): _jsonable(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return _jsonable(value.to_dict("records"))
    if isinstance(value, Iterable):
        return [_jsonable(item) for item in value]
    return str(value)
