"""Where a table keeps its time: in its index, in a column, or in two."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._wording import flag
from aita_obs.market.reading._aliases import is_nameless, key
from aita_obs.market.reading._hints import Hints
from aita_obs.market.reading._raw import RawTable, as_text

CLOCK = r"\d\d?:\d\d"
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_FOOTER_ROWS = 10


def time_column(
    raw: RawTable, fields: Mapping[str, int], hints: Hints
) -> tuple[pd.Series | pd.Index, list[int]]:
    """Return the stamps as they are written, and the columns that they come from."""
    index = raw.frame.index
    used = [fields[name] for name in ("date", "time") if name in fields]
    dated = index.dtype.kind == "M"
    if "time" in fields and (clock := _clock(raw, fields)) is not None:
        if "date" not in fields and not dated:
            raise InputError(
                f"The times in {raw.name} have no date. Name its column with "
                f"{flag('columns', {'date': 'HEADER'})}."
            )
        days = _as_dates(raw.column(used[0]) if "date" in fields else index.to_series())
        days = as_text(days.astype("Int64") if days.dtype.kind == "f" else days)
        return days + " " + clock.array, used
    if dated and not {"time", "date"} & set(map(key, hints.columns)):
        return index, []
    # pandas makes a range of any evenly spaced integers, stamps among them.
    counted = isinstance(index, pd.RangeIndex) and index.start < 10**7
    if used := used or (
        _unnamed_time(raw, counted) if index.dtype.kind in "iu" else []
    ):
        column = raw.column(used[-1])
    elif counted:
        remedy = f"Name its column with {flag('columns', {'time': 'HEADER'})}."
        raise raw.lacks("no time", remedy)
    else:
        column = index.to_series()
    # Under any other header, a count of days may be seconds since midnight.
    is_date = "date" in key(str(column.name)) or used == [fields.get("date")]
    return _as_dates(column) if is_date or _counts_days(column) else column, used


def without_footer(raw: RawTable, fields: Mapping[str, int]) -> RawTable:
    """Drop the last rows if they start with a word and have no stamp, as a total."""
    tail, position = (
        raw.frame.tail(_FOOTER_ROWS),
        fields.get("date", fields.get("time")),
    )
    if position is None and tail.index.dtype.kind == "O":
        tail, position = tail.reset_index(allow_duplicates=True), 0
    elif position is None and raw.headers and is_nameless(raw.headers[0]):
        position = 0
    if position is None or tail.empty or str(tail.iat[-1, position])[:1].isdigit():
        return raw
    end, label = len(raw.frame), None
    for row in reversed(tail.to_numpy(object).tolist()):
        cells = ["" if pd.isna(cell) is True else str(cell).strip() for cell in row]
        filled = list(filter(None, cells))
        worded = any(re.match(r"[^\d.+-]", cell) for cell in filled[:2])
        # A sentence is no stamp, even if it holds a date.
        stamped = re.search(r"\d\d", cells[position]) and cells[position].count(" ") < 6
        if filled and (stamped or not worded):
            if label is None:
                break
            note = f"Left out the end of {raw.name}, from {label[:40]!r} on."
            return replace(raw, frame=raw.frame.iloc[:end], notes=(*raw.notes, note))
        end, label = end - 1, filled[0] if filled else label
    return raw


def _unnamed_time(raw: RawTable, counted: bool) -> list[int]:
    """Find stamps that `reset_index` or `to_csv` had no name for, or that are `t`."""
    for position, (header, dtype) in enumerate(
        zip(raw.headers, raw.frame.dtypes, strict=True)
    ):
        reset = header == "index" or (dtype.kind == "M" and header.startswith("level_"))
        if (reset and dtype.kind in "MO") or (counted and header == "t"):
            return [position]
    return [0] if counted and raw.headers and is_nameless(raw.headers[0]) else []


def _counts_days(column: pd.Series) -> bool:
    """Return whether a column's long fractions are all whole seconds of a day."""
    if column.dtype.kind != "f":
        return False
    days = np.unique(column.iloc[:100].dropna())
    off_ms = np.abs(days * 86_400 - np.round(days * 86_400)) * 1000
    return bool(np.sum(days.round(3) != days) > 4 and off_ms.max() < 50)


def _as_dates(column: pd.Series) -> pd.Series:
    """Turn a spreadsheet's counts of days into dates, and leave anything else alone."""
    first = "".join(map(str, column.iloc[:100].dropna().iloc[:1]))
    if not re.fullmatch(r" *[1-7]\d{4}([.,]\d*)? *", first):  # The years 1927 to 2119.
        return column
    days = pd.to_numeric(as_text(column).str.replace(",", "."), errors="coerce")
    seconds = days.astype(float).where(days < 80_000) * 86_400
    # Five decimals of a day hold a time only to the second.
    digits = 0 if seconds.round().nunique() == seconds.nunique() else 3
    milliseconds = (seconds.round(digits) * 1000).round()
    return _SPREADSHEET_EPOCH + pd.to_timedelta(milliseconds, "ms")


def _clock(raw: RawTable, fields: Mapping[str, int]) -> pd.Series | None:
    """Return the time column as text, if it holds times of day without dates."""
    column = raw.column(fields["time"])
    if column.dtype.kind != "O" and "date" not in fields:
        return None
    head = [str(cell).strip() for cell in column.iloc[:100].tolist()]
    if any(re.match(CLOCK, cell) for cell in head):
        return as_text(column)
    if "date" not in fields:
        return None
    fractions = any(re.match(r"0[.,]\d", cell) for cell in head)
    if fractions and not (raw.numbers(fields["time"]) >= 1).any():  # Of a day.
        seconds = (raw.numbers(fields["time"]) * 86_400).round()
        return pd.Series(pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S"))
    if column.dtype.kind == "O" and any(
        re.fullmatch(r"\d{1,6}", cell) for cell in head
    ):
        digits = as_text(column)
        width = 6 if (digits.str.len() > 4).any() else 4
        digits = digits.str.zfill(width).str.pad(6, "right", "0")
        return digits.str.replace(r"^(\d\d)(\d\d)", r"\1:\2:", regex=True)
    return None
