"""A table's time, however it is written, in nanoseconds since 1970 UTC."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from aita_obs.core import InputError
from aita_obs.market._rows import NO_STAMP
from aita_obs.market._wording import flag
from aita_obs.market._zones import find_zone
from aita_obs.market.reading._hints import Hints
from aita_obs.market.reading._raw import RawTable, as_text, cast
from aita_obs.market.reading._time_column import time_column

_COMPACT_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ZONED = r"\d:\d\d(?:[.,]\d+)?\s*(?:Z|[-+]\d\d(?::?\d\d)?)$"
_SHORT_YEAR = re.compile(r"^(\d\d?[-/.](?:\d\d?|[A-Za-z]{3})[-/.])\d\d\b")
_ZONE_NAME = r"\s*\[?([A-Za-z]+(?:/[A-Za-z][\w+-]*)+)\]?$"
_LATEST_SHORT_YEAR = 2049
# Vendors' own spellings of a stamp, and the usual one for each.
_REWRITES = (
    (r" ?(UTC|GMT)$", "Z"),
    (r"(?:UTC|GMT)([-+]\d\d)", r"\1"),  # Dukascopy
    (r" (\d\d)-([AP]M)$", r" \1:00 \2"),  # CryptoDataDownload
    (
        r"^(\d{4})(\d\d)(\d\d) (\d\d)(\d\d)(\d\d)(\d{3})$",
        r"\1-\2-\3 \4:\5:\6.\7",
    ),  # HistData
)
_REMEDY = "Write stamps as 2024-12-26T09:30:00, or as time since 1970."


def find_stamps(
    raw: RawTable, fields: Mapping[str, int], hints: Hints, notes: list[str]
) -> tuple[np.ndarray, list[int]]:
    """Return int64 stamps, `NO_STAMP` where missing, and the columns they came from."""
    column, used = time_column(raw, fields, hints)
    zone = find_zone(hints.timezone) if hints.timezone else None
    try:
        if column.dtype.kind == "M":
            times = pd.DatetimeIndex(column)
            _refuse_lost_unit(times, raw)
        elif column.dtype.kind in "fiu":
            times = _from_numbers(pd.Series(column), raw)
        else:
            times = _from_text(pd.Series(column), raw, hints)
        # A document's own zone may be no more than a label beside stamps that have one.
        if times.tz is None and not zone and raw.timezone:
            zone = find_zone(raw.timezone)
        if times.tz is None and zone:
            times = _localised(times, zone, raw)
        elif times.tz is None and raw.file and not times[:300].dropna().is_normalized:
            notes.append("Took stamps without a zone as UTC (see --timezone).")
        # Converting copies the stamps even if their unit is right already.
        times = times if times.unit == "ns" else times.as_unit("ns")
        return np.asarray(times.asi8), used
    except pd.errors.OutOfBoundsDatetime as error:
        raise InputError(
            f"{raw.name} has a stamp outside the years 1678 to 2261. {_REMEDY}"
        ) from error


def _refuse_lost_unit(times: pd.DatetimeIndex, raw: RawTable) -> None:
    """Refuse what `pandas.to_datetime` makes of time since 1970 without its unit."""
    if times.unit != "ns" or not len(times) or not 10**8 <= times.asi8[0] < 10**16:
        return
    stamps = times.dropna().asi8
    # Made-up stamps may start in 1970 too, but they start at zero or a whole second.
    if stamps.max() < 10 * stamps.min() and (stamps % 10**9).any():
        raise InputError(
            f"The stamps of {raw.name} start at {times[0]}, so they were probably "
            "converted without their unit. Pass the numbers as they were, or give "
            "pandas.to_datetime a unit such as 'ms'."
        )


def _localised(
    times: pd.DatetimeIndex, zone: tzinfo, raw: RawTable
) -> pd.DatetimeIndex:
    try:
        # The first of two equal stamps is the summer's only if time runs forwards.
        order = -1 if any((known := times.dropna())[:1] > known[-1:]) else 1
        return times[::order].tz_localize(zone, ambiguous="infer")[::order]
    except ValueError as error:
        raise InputError(
            f"A stamp in {raw.name} falls in an hour that the clocks of {zone} skip "
            "or repeat. Check --timezone, or write the stamps with their offsets."
        ) from error


def _from_numbers(column: pd.Series, raw: RawTable) -> pd.DatetimeIndex:
    if not (known := column.notna().to_numpy()).any():
        return pd.DatetimeIndex(np.full(len(column), NO_STAMP))
    # A missing stamp stands in as the least, until the end.
    filled = column.fillna(column.min()) if column.hasnans else column
    values = filled.to_numpy(np.float64 if column.dtype.kind == "f" else np.int64)
    least, most = values.min(), values.max()
    for digits, spelling in _COMPACT_DATES.items():
        if 19 * 10 ** (digits - 2) <= least and most < 21 * 10 ** (digits - 2):
            with suppress(TypeError, ValueError):
                text = column.astype("Int64").astype("string")
                return pd.DatetimeIndex(pd.to_datetime(text, format=spelling))
    # Per value, because archives have changed their unit from one day to the next.
    unit = _unit_ns(least) if _unit_ns(least) == _unit_ns(most) else _unit_ns(values)
    # Anything before 1973 is far likelier a row number or a spreadsheet's day count.
    suspect = least < 1e8 or np.any(most >= 9.2e18 / unit)
    if (
        suspect
        and (wrong := known & ((values < 1e8) | (values >= 9.2e18 / unit))).any()
    ):
        guess = (
            "It may be seconds since midnight or, if it is a spreadsheet's count of "
            "days, head the column Date. "
        )
        raise _not_a_stamp(column, wrong, raw, guess if most < 86_400 else "")
    whole = values.astype(np.int64, copy=False)
    stamps = whole * unit
    if values.dtype.kind == "f":
        # A float holds today's seconds to about a quarter of a microsecond.
        stamps += np.round((values - whole) * unit, -3).astype(np.int64)
    stamps[~known] = NO_STAMP
    return pd.DatetimeIndex(stamps, dtype="datetime64[ns, UTC]", copy=False)


def _unit_ns(values: np.ndarray) -> np.ndarray:
    size = np.searchsorted([10**11, 10**14, 10**17], values, side="right")
    return np.asarray(np.array([10**9, 10**6, 10**3, 1])[size])


def _from_text(column: pd.Series, raw: RawTable, hints: Hints) -> pd.DatetimeIndex:
    if (times := _plain(column.astype("string[pyarrow]"), raw)) is not None:
        return times
    text = as_text(column)
    example = "".join(text.dropna()[:1])
    if (named := re.search(_ZONE_NAME, example)) and ":" in example:
        times = _from_text(text.str.removesuffix(named[0]), raw, hints)
        zone = find_zone(named[1])
        return times.tz_convert(zone) if times.tz else _localised(times, zone, raw)
    for spelling, usual in _REWRITES:
        text = text.str.replace(spelling, usual, regex=True)
    if (times := _plain(text, raw)) is not None:
        return times
    timed = text.notna() * 1 + text.str.contains(":", na=False)
    first = text.iloc[int(timed.argmax())]
    spellings = ["ISO8601", *_spellings(first, hints.dates)]
    readings = [_parsed(text, form) for form in spellings]
    failures = [times.isna() & text.notna().to_numpy() for times in readings]
    whole = [times for times in readings if times.notna().sum() == text.count()]
    if not whole:
        # Among numbers, the odd one out is the word, such as a repeated header.
        words = ~text.str.fullmatch(r"[\d.]+", na=True).to_numpy(bool)
        failures = [words] if 0 < words.mean() < 0.5 else failures
        raise _not_a_stamp(column, min(failures, key=np.sum), raw)
    # With two digits, the year could be first as well, though never in 31-Dec-10.
    short_year = _SHORT_YEAR.match(first)
    open_order = short_year and not hints.dates and not short_year[1][-2].isalpha()
    if not whole[0].equals(whole[-1]) or open_order:
        raise InputError(
            f"In {raw.name}, dates such as {first!r} could have the day or the month "
            f"first. Pass --dates month-first or {flag('dates', 'day-first')}."
        )
    if short_year:  # pandas puts the years up to 68 in this century.
        past = whole[0] - pd.DateOffset(years=100)
        whole[0] = past.where(whole[0].year > _LATEST_SHORT_YEAR, whole[0])
    zoned = text.str.contains(_ZONED, na=False) | ("%z" in spellings[-1].lower())
    if hints.timezone and zoned.any() and (naive := ~zoned & text.notna()).any():
        raise _not_a_stamp(column, naive, raw)
    return whole[0] if zoned.any() else whole[0].tz_localize(None)


def _plain(text: pd.Series, raw: RawTable) -> pd.DatetimeIndex | None:
    """Read a column that is all numbers or all plain ISO 8601."""
    for kind in (pa.int64(), pa.float64()):
        if (values := cast(text, kind)) is not None:
            numbers = values.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
            return _from_numbers(numbers, raw)
    for zone in (None, "UTC"):
        if (values := cast(text, pa.timestamp("ns", zone))) is not None:
            stamps = np.asarray(values).view(np.int64)
            return pd.DatetimeIndex(stamps, tz=zone, copy=False)
    return None


def _parsed(text: pd.Series, form: str) -> pd.DatetimeIndex:
    times = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    # Spreadsheets write midnight as a date alone.
    if (day := re.sub(r"[ T,]*%[HI].*", "", form)) != form:
        days = pd.to_datetime(text[times.isna()], format=day, utc=True, errors="coerce")
        times = times.fillna(days)
    return pd.DatetimeIndex(times)


def _spellings(example: str, order: str | None) -> list[str]:
    """Return the formats that `example` could have, day or month first."""
    example, short = _SHORT_YEAR.subn(r"\g<1>2000", example)
    # pandas recognises a twelve-hour clock only where it agrees with the other one.
    example = re.sub(r"(?i)\d\d?(:[\d:.]+ ?)[AP]M", r"11\1AM", example)
    with warnings.catch_warnings(action="ignore"):
        found = {guess_datetime_format(example, dayfirst=day) for day in (False, True)}
    forms = {form.replace("%Y", "%y") if short else form for form in found if form}
    # May is its own abbreviation.
    forms |= {form.replace("%B", "%b") for form in forms}
    # No one writes the year, then the day, then the month.
    wrong = {"day-first": "%m.%d|", "month-first": "%d.%m|"}.get(order or "", "")
    return sorted(form for form in forms if not re.match(f"{wrong}%Y.?%d", form))


def _not_a_stamp(
    column: pd.Series, wrong: Any, raw: RawTable, guess: str = ""
) -> InputError:
    row = int(wrong.argmax())
    return InputError(
        f"In {raw.name}, the time at {raw.place(row)} is "
        f"{str(column.iloc[row])[:40]!r}, which is not a stamp like the others. "
        f"{guess or 'Correct it or remove that row. '}{_REMEDY}"
    )
