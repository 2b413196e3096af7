"""A raw table to rows under our own names, and what kind of rows they are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._columns import (
    UNUSED,
    count_known,
    find_fields,
    is_book_column,
    is_nameless,
    key,
    volumes_in_units,
)
from aita_obs.market._header import CLOCK, usual_layout
from aita_obs.market._hints import Hints as Hints
from aita_obs.market._hints import flag
from aita_obs.market._interval import commonest_step
from aita_obs.market._read import Raw
from aita_obs.market._rows import Rows
from aita_obs.market._stamps import NO_STAMP, as_stamps
from aita_obs.market._values import as_buyer_share, as_numbers, as_text, numbers_if_any

Kind = Literal["bars", "book", "trades"]


@dataclass(frozen=True, kw_only=True)
class Understood:
    """All rows of a raw table, unchecked and in its order.

    `ignored` marks empty rows and those of other instruments than the chosen one.
    `symbols` are all that the table names.
    """

    raw: Raw
    rows: Rows
    ignored: np.ndarray
    simulated: bool
    symbols: list[str]


def understand(raw: Raw, hints: Hints, notes: list[str]) -> Understood:
    """Name and convert the columns of a market's table."""
    raw = one_ticker(raw, hints.symbol)
    frame, headers, fields = raw.frame, headers_of(raw), fields_of(raw, hints)
    refuse_stray_values(raw)
    time, stamp_columns = find_time(raw, fields, hints, notes)
    names = {at: field for field, at in fields.items()}
    # One conversion for a loaded table costs a fraction of one for each column.
    plain = all(dtype == np.float64 for dtype in frame.dtypes)
    block = frame.to_numpy().T if plain else None
    columns, left_out, numbered = {}, [], is_headerless(raw)
    for position, header in enumerate(headers):
        field = names.get(position)
        if position in stamp_columns or field in ("symbol", "simulated"):
            continue
        # Beside a DatetimeIndex, an `epoch` may be the user's own column.
        field = None if field in ("time", "date") else field
        if not field and (numbered or is_nameless(header) or key(header) in UNUSED):
            continue
        if field in ("side", "buyer_is_maker"):
            column = frame.iloc[:, position]
            columns["side"] = as_buyer_share(column, raw, maker=field != "side")
        elif not field and (header in fields or header in columns):
            left_out.append(header)
        elif block is not None:
            columns[field or header] = block[position]
        elif field:
            columns[field] = as_numbers(frame.iloc[:, position], raw)
        elif (own := numbers_if_any(frame.iloc[:, position], raw)) is not None:
            columns[header] = own
        else:
            left_out.append(header)
    notes += _remarks(
        raw, {f: at for f, at in fields.items() if f in columns}, left_out
    )
    rows = Rows(time, columns)
    simulated = "simulated" in fields and bool(
        (as_numbers(frame.iloc[:, fields["simulated"]], raw) == 1).any()
    )
    symbols, others = _instruments(raw, fields, hints.symbol)
    return Understood(
        raw=raw,
        rows=rows,
        ignored=empty_rows(rows) | others,
        simulated=simulated,
        symbols=symbols,
    )


def kind_of(raw: Raw, hints: Hints) -> Kind:
    """Tell bars, snapshots and trades apart by their columns."""
    names = fields_of(raw, hints).keys()
    if "close" in names or ("price" in names and names & {"open", "high", "low"}):
        return "bars"
    if "price" in names:
        ticks = names & {"size", "side", "buyer_is_maker"} or not _regular(raw, hints)
        return "trades" if ticks else "bars"
    if has_quotes(names):
        return "book"
    example = {"time": "1", "close": "2"} if is_headerless(raw) else {"close": "HEADER"}
    raise InputError(
        f"Found no prices in {raw.name}, among {list_headers(raw)}. Bars need a column "
        "headed close, trades one headed price, and a book bid and ask. Name yours "
        f"with {flag('columns', example)}."
    )


def fields_of(raw: Raw, hints: Hints) -> dict[str, int]:
    """Return the position of each field that the table has."""
    frame, headers = raw.frame, headers_of(raw)
    if is_headerless(raw) and not hints.columns and frame.index.dtype.kind != "M":
        head = frame.head(20).dropna(how="all").dropna(how="all", axis="columns")
        layout = usual_layout([str(column.iloc[0]) for _, column in head.items()])
        return {
            f: list(frame.columns).index(head.columns[n]) for f, n in layout.items()
        }
    fields = find_fields(headers, raw.name, hints.columns, hints.strict)
    if "close" in fields and not fields.keys() & {"volume", "value"}:
        fields |= _volume_and_value(raw, fields["close"], volumes_in_units(headers))
    return fields


def one_ticker(raw: Raw, symbol: str | None) -> Raw:
    """Choose from a table that has each field once for each ticker."""
    columns = raw.frame.columns
    if columns.nlevels != 2:
        return raw
    levels = [columns.get_level_values(level) for level in (0, 1)]
    headers, tickers = sorted(levels, key=count_known, reverse=True)
    found = [str(ticker) for ticker in tickers.unique() if ticker != ""]
    if symbol is None or not found:
        refuse_several(found, raw.name)
        return replace(raw, frame=raw.frame.set_axis(headers, axis="columns"))
    symbol = symbol if symbol in found else choose("symbol", symbol, found)
    kept = tickers.astype(str).isin([symbol, ""])
    frame = raw.frame.loc[:, kept].set_axis(headers[kept], axis="columns")
    return replace(raw, frame=frame.assign(symbol=symbol))


def find_time(
    raw: Raw, fields: Mapping[str, int], hints: Hints, notes: list[str]
) -> tuple[np.ndarray, set[int]]:
    """Return the rows' stamps, and the positions of the columns they came from."""
    frame, clock = raw.frame, _clock(raw, fields)
    used = [fields[name] for name in ("date", "time") if name in fields]
    dated = frame.index.dtype.kind == "M"
    if clock is not None:
        if "date" not in fields and not dated:
            raise InputError(
                f"The times in {raw.name} have no date. Name its column with "
                f"{flag('columns', {'date': 'HEADER'})}."
            )
        days = frame.iloc[:, used[0]] if "date" in fields else frame.index.to_series()
        days = as_text(days.astype("Int64") if days.dtype.kind == "f" else days)
        column = days + " " + clock.array
    elif dated and not {"time", "date"} & set(map(key, hints.columns)):
        column, used = frame.index, []
    elif used:
        column = frame.iloc[:, used[-1]]
    elif frame.index.nlevels == 1 and not isinstance(frame.index, pd.RangeIndex):
        column = frame.index
    elif frame.shape[1] and is_nameless(str(frame.columns[0])):
        column, used = frame.iloc[:, 0], [0]
    else:
        raise InputError(
            f"Found no time in {raw.name}, among {list_headers(raw)}. Name its column "
            f"with {flag('columns', {'time': 'HEADER'})}."
        )
    return as_stamps(column, raw, hints, notes), set(used)


def headers_of(raw: Raw) -> list[str]:
    return [str(header) for header in raw.frame.columns.get_level_values(0).tolist()]


def is_headerless(raw: Raw) -> bool:
    return bool(raw.frame.columns.dtype.kind == "i")


def list_headers(raw: Raw) -> str:
    headers = headers_of(raw)
    if headers and is_headerless(raw):
        return f"its columns {headers[0]} to {headers[-1]}, which have no header"
    listed = ", ".join(repr(header[:40]) for header in headers[:12])
    return f"its columns {listed or '(none)'}{' and more' if headers[12:] else ''}"


def has_quotes(names: Collection[str]) -> bool:
    return all(side in names or f"{side}_price_1" in names for side in ("bid", "ask"))


def empty_rows(rows: Rows) -> np.ndarray:
    empty = rows.time == NO_STAMP
    if empty.any():
        for values in rows.columns.values():
            empty &= np.isnan(values)
    return np.asarray(empty)


def refuse_several(symbols: list[str], source: str) -> None:
    if len(symbols) > 1:
        raise InputError(
            f"{source} holds {len(symbols):,} instruments, such as "
            f"{', '.join(symbols[:5])}. Choose one with {flag('symbol', symbols[0])}."
        )


def refuse_stray_values(raw: Raw) -> None:
    """Refuse values past the last header: the fields of their line have shifted."""
    headers = headers_of(raw)
    for position in range(len(headers) - 1, 0, -1):
        if not is_nameless(headers[position]):
            return
        if (stray := as_text(raw.frame.iloc[:, position]).notna()).any():
            raise InputError(
                f"In {raw.name}, {raw.place(int(stray.argmax()))} has more fields than "
                "the header. Correct it, or give each column a header."
            )


def _remarks(raw: Raw, fields: Mapping[str, int], left_out: list[str]) -> list[str]:
    headers = headers_of(raw)
    renamed = [
        f"{headers[position]} as {field}"
        for field, position in fields.items()
        if key(headers[position]) != key(field)
        and not (is_book_column(field) and field[:3] in key(headers[position]))
    ]
    if is_headerless(raw):
        numbers = ", ".join(headers[at] for at in fields.values())
        renamed = [f"columns {numbers} as {', '.join(fields)}"]
    remarks = [
        raw.note,
        renamed and f"Read {', '.join(renamed)}.",
        left_out
        and f"Left out non-numeric or repeated columns: {', '.join(left_out)}.",
    ]
    return [remark for remark in remarks if isinstance(remark, str)]


def _volume_and_value(raw: Raw, close: int, volumes: list[int]) -> dict[str, int]:
    """Tell `Volume BTC` from `Volume USD` by their ratio: some vendors swap them."""
    if len(volumes) != 2:
        return {}
    head = replace(raw, frame=raw.frame.head(300))
    found = [numbers_if_any(head.frame.iloc[:, at], raw) for at in (close, *volumes)]
    if found[0] is None or found[1] is None or found[2] is None:
        return {}
    with np.errstate(all="ignore"):
        price, ratio = np.log(found[0]), np.log(found[2] / found[1])
    errors = [pd.Series(np.abs(price - sign * ratio)).median() for sign in (1, -1)]
    order = volumes[::-1] if errors[1] < errors[0] else volumes
    return {"volume": order[0], "value": order[1]} if min(errors) < 0.1 else {}


def _regular(raw: Raw, hints: Hints) -> bool:
    table = understand(raw, hints, [])
    time = np.sort(table.rows.time[~table.ignored])
    step, share = commonest_step(time) if len(time) > 1 else (0, 0.0)
    # Ticks stamped to the second look regular too, but some of them share a stamp.
    return share > 0.5 and (step > 10**9 or bool(np.diff(time[:300]).all()))


def _clock(raw: Raw, fields: Mapping[str, int]) -> pd.Series | None:
    """Return the time column as text, if it holds times of day without dates."""
    if (
        "time" not in fields
        or (column := raw.frame.iloc[:, fields["time"]]).dtype.kind != "O"
    ):
        return None
    head = as_text(column.iloc[:100])
    if head.str.match(CLOCK).any():
        return as_text(column)
    if "date" in fields and head.str.fullmatch(r"\d{1,6}").any():
        digits = as_text(column)
        width = 6 if (digits.str.len() > 4).any() else 4
        digits = digits.str.zfill(width).str.pad(6, "right", "0")
        return digits.str.replace(r"^(\d\d)(\d\d)", r"\1:\2:", regex=True)
    return None


def _instruments(
    raw: Raw, fields: Mapping[str, int], symbol: str | None
) -> tuple[list[str], np.ndarray | bool]:
    """Return the symbols of a table, and its rows that are not those of `symbol`."""
    if "symbol" not in fields:
        return [], False
    codes, found = pd.factorize(raw.frame.iloc[:, fields["symbol"]])
    labels = [str(label).strip() for label in found]
    symbols = list(filter(None, dict.fromkeys(labels)))
    if symbol is None:
        refuse_several(symbols, raw.name)
        return symbols, False
    alike = [s for s in symbols if s == symbol] or [
        s for s in symbols if key(s) == key(symbol)
    ]
    refuse_several(alike, raw.name)
    return symbols, ~np.array([*(label in alike for label in labels), False])[codes]
