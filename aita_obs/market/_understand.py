"""A raw table to rows under our own names, and what kind of rows they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._columns import ALIASES, find_fields, is_nameless, key
from aita_obs.market._interval import commonest_step
from aita_obs.market._read import Raw
from aita_obs.market._rows import Rows
from aita_obs.market._stamps import NO_STAMP, as_stamps
from aita_obs.market._values import as_buyer_share, as_numbers, as_text, numbers_if_any

Kind = Literal["bars", "book", "trades"]


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What a table cannot say about itself."""

    columns: Mapping[str, str]
    timezone: str | None = None
    symbol: str | None = None


@dataclass(frozen=True, kw_only=True)
class Understood:
    """All rows of a raw table, unchecked and in its order.

    `ignored` marks empty rows and those of other instruments.
    """

    raw: Raw
    rows: Rows
    ignored: np.ndarray
    simulated: bool


def understand(raw: Raw, hints: Hints, notes: list[str]) -> Understood:
    """Name and convert the columns of a market's table."""
    headers = headers_of(raw)
    if not len(raw.frame):
        raise InputError(f"There are no rows in {raw.name}. Pass data that has some.")
    fields = find_fields(headers, raw.name, hints.columns)
    time, stamp_columns = find_time(raw, fields, hints.timezone)
    names = {at: field for field, at in fields.items() if field not in ("time", "date")}
    # One conversion for a loaded table costs a fraction of one for each column.
    plain = all(dtype == np.float64 for dtype in raw.frame.dtypes)
    block = raw.frame.to_numpy().T if plain else None
    columns, left_out = {}, []
    for position, header in enumerate(headers):
        field = names.get(position)
        if position in stamp_columns:
            continue
        if is_nameless(header):
            _refuse_stray_values(raw, position)
            continue
        if field in ("side", "buyer_is_maker"):
            column = raw.frame.iloc[:, position]
            columns["side"] = as_buyer_share(column, raw, maker=field != "side")
        elif field in ("symbol", "simulated"):
            continue
        elif not field and (header in fields or header in columns):
            left_out.append(header)
        elif block is not None:
            columns[field or header] = block[position]
        elif field:
            columns[field] = as_numbers(raw.frame.iloc[:, position], raw)
        elif (own := numbers_if_any(raw.frame.iloc[:, position], raw)) is not None:
            columns[header] = own
        else:
            left_out.append(header)
    if left_out:
        notes.append(
            f"Left out non-numeric or repeated columns: {', '.join(left_out)}."
        )
    renamed = [
        f"{headers[position]} as {field}"
        for field, position in fields.items()
        if field in columns
        and field in ALIASES
        and key(headers[position]) != key(field)
    ]
    if renamed:
        notes.append(f"Read {', '.join(renamed)}.")
    rows = Rows(time, columns)
    simulated = "simulated" in fields and bool(
        (as_numbers(raw.frame.iloc[:, fields["simulated"]], raw) == 1).any()
    )
    ignored = empty_rows(rows) | _other_instruments(raw, fields, hints.symbol)
    return Understood(raw=raw, rows=rows, ignored=ignored, simulated=simulated)


def headers_of(raw: Raw) -> list[str]:
    return [str(header) for header in raw.frame.columns.get_level_values(0)]


def find_time(
    raw: Raw, fields: Mapping[str, int], timezone: str | None
) -> tuple[np.ndarray, set[int]]:
    """Return the rows' stamps, and the positions of the columns they came from."""
    frame = raw.frame
    if frame.index.dtype.kind == "M" and not _has_clock(raw, fields):
        return as_stamps(frame.index, raw, timezone), set()
    used = [fields[name] for name in ("date", "time") if name in fields]
    if _has_clock(raw, fields):
        dates = frame.iloc[:, fields["date"]] if "date" in fields else None
        if dates is None and frame.index.dtype.kind != "M":
            raise InputError(
                f"The times in {raw.name} have no date. Add a column named date."
            )
        days = as_text(frame.index.to_series() if dates is None else dates)
        column = days + " " + as_text(frame.iloc[:, fields["time"]]).array
    elif used:
        column = frame.iloc[:, used[-1]]
    elif frame.shape[1] and is_nameless(str(frame.columns[0])):
        column = frame.iloc[:, 0]
    elif frame.index.nlevels == 1 and not isinstance(frame.index, pd.RangeIndex):
        column = frame.index
    else:
        raise InputError(
            f"Found no time in {raw.name}, among {list_headers(raw)}. Head a column "
            "time, timestamp or date, or give a DataFrame a DatetimeIndex."
        )
    return as_stamps(column, raw, timezone), set(used)


def empty_rows(rows: Rows) -> np.ndarray:
    empty = rows.time == NO_STAMP
    if empty.any():
        for values in rows.columns.values():
            empty &= np.isnan(values)
    return np.asarray(empty)


def kind_of(table: Understood) -> Kind:
    """Tell bars, snapshots and trades apart by their columns."""
    names = table.rows.columns.keys()
    if "close" in names:
        return "bars"
    if "price" in names:
        if names & {"open", "high", "low"}:
            return "bars"
        return "trades" if names & {"size", "side"} or not _regular(table) else "bars"
    if has_quotes(table.rows):
        return "book"
    raise InputError(
        f"Found no prices in {table.raw.name}, among {list_headers(table.raw)}. Bars "
        "need a column headed close, trades one headed price, and a book bid and ask."
    )


def has_quotes(rows: Rows) -> bool:
    return all(rows.present((side, f"{side}_price_1")) for side in ("bid", "ask"))


def list_headers(raw: Raw) -> str:
    headers = headers_of(raw)
    listed = ", ".join(repr(header[:40]) for header in headers[:12])
    return f"its columns {listed or '(none)'}{' and more' if headers[12:] else ''}"


def _refuse_stray_values(raw: Raw, position: int) -> None:
    """Refuse values past the last header: the fields of their line have shifted."""
    if position and all(map(is_nameless, headers_of(raw)[position:])):
        stray = as_text(raw.frame.iloc[:, position]).notna()
        if stray.any():
            raise InputError(
                f"In {raw.name}, {raw.place(int(stray.argmax()))} has more fields than "
                "the header. Correct it, or give each column a header."
            )


def _regular(table: Understood) -> bool:
    time = np.sort(table.rows.time[~table.ignored])
    step, share = commonest_step(time) if len(time) > 1 else (0, 0.0)
    # Ticks stamped to the second look regular too, but some of them share a stamp.
    return share > 0.5 and (step > 10**9 or bool(np.diff(time[:300]).all()))


def _has_clock(raw: Raw, fields: Mapping[str, int]) -> bool:
    """Return whether the time column holds times of day without dates."""
    if "time" not in fields:
        return False
    head = raw.frame.iloc[:100, fields["time"]]
    return head.dtype.kind == "O" and bool(as_text(head).str.match(r"\d\d?:\d\d").any())


def _other_instruments(
    raw: Raw, fields: Mapping[str, int], symbol: str | None
) -> np.ndarray:
    none = np.zeros(len(raw.frame), dtype=bool)
    if "symbol" not in fields:
        return none
    codes, found = pd.factorize(as_text(raw.frame.iloc[:, fields["symbol"]]))
    if symbol is not None:
        symbol = symbol if symbol in found else choose("symbol", symbol, found)
        return np.asarray(codes != found.get_loc(symbol))
    if len(found) > 1:
        raise InputError(
            f"{raw.name} holds {len(found):,} instruments, such as "
            f"{', '.join(found[:5])}. Choose one with symbol={found[0]!r}."
        )
    return none
