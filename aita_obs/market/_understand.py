"""A raw table to rows under our own names, and what kind of rows they are."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal
from unicodedata import normalize

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._columns import (
    ADJUSTED_CLOSES,
    UNUSED,
    is_book_column,
    is_nameless,
    key,
)
from aita_obs.market._hints import Hints, flag
from aita_obs.market._interval import commonest_step
from aita_obs.market._layout import (
    fields_of,
    find_time,
    headers_of,
    is_headerless,
    list_headers,
    one_ticker,
    refuse_several,
    refuse_stray_values,
)
from aita_obs.market._read import Raw
from aita_obs.market._rows import Rows
from aita_obs.market._stamps import NO_STAMP
from aita_obs.market._values import as_buyer_share, as_numbers, numbers_if_any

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
    taken = set(map(key, fields))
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
        # A displaced `Close` would compete with `close` when the table is loaded again.
        elif not field and (key(header) in taken or header in columns):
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
    rows = Rows(time, columns | _adjusted_alike(raw, fields, columns, notes))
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
    fields = fields_of(raw, hints)
    names = set(fields)
    # Tick files of quotes may leave a column for the last price empty.
    if (
        "price" in names
        and has_quotes(names)
        and raw.frame.iloc[:, fields["price"]].isna().all()
    ):
        return "book"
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


def has_quotes(names: Collection[str]) -> bool:
    return all(side in names or f"{side}_price_1" in names for side in ("bid", "ask"))


def empty_rows(rows: Rows) -> np.ndarray:
    empty = rows.time == NO_STAMP
    if empty.any():
        for values in rows.columns.values():
            empty &= np.isnan(values)
    return np.asarray(empty)


def _adjusted_alike(
    raw: Raw,
    fields: Mapping[str, int],
    columns: Mapping[str, np.ndarray],
    notes: list[str],
) -> dict[str, np.ndarray]:
    """Return the other prices on the footing of an adjusted close, if it was chosen."""
    headers = headers_of(raw)
    keys = [key(header) for header in headers]
    adjusted = [at for at, name in enumerate(keys) if name in ADJUSTED_CLOSES]
    if not adjusted or "close" not in fields or "close" not in keys:
        return {}
    if fields["close"] not in adjusted:
        header = headers[adjusted[0]]
        notes.append(
            f"Prices are not those of {header}, so they leave out what it adjusts "
            f"for; to use it, pass {flag('columns', {'close': header})}."
        )
        return {}
    names = [n for n in ("open", "high", "low") if n in fields and keys[fields[n]] == n]
    if names:
        notes.append(f"Adjusted {', '.join(names)} by the same factor as the close.")
    with np.errstate(divide="ignore", invalid="ignore"):
        plain = as_numbers(raw.frame.iloc[:, keys.index("close")], raw)
        return {name: columns[name] / plain * columns["close"] for name in names}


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


def _regular(raw: Raw, hints: Hints) -> bool:
    table = understand(raw, hints, [])
    time = np.sort(table.rows.time[~table.ignored])
    step, share = commonest_step(time) if len(time) > 1 else (0, 0.0)
    # Ticks stamped to the second look regular too, but some of them share a stamp.
    return share > 0.5 and (step > 10**9 or bool(np.diff(time[:300]).all()))


def _instruments(
    raw: Raw, fields: Mapping[str, int], symbol: str | None
) -> tuple[list[str], np.ndarray | bool]:
    """Return the symbols of a table, and its rows that are not those of `symbol`."""
    if "symbol" not in fields:
        return [], False
    codes, found = pd.factorize(raw.frame.iloc[:, fields["symbol"]])
    labels = [normalize("NFKC", str(label)).strip() for label in found]
    symbols = list(filter(None, dict.fromkeys(labels)))
    if symbol is None:
        refuse_several(symbols, raw.name)
        return symbols, False
    symbol = normalize("NFKC", symbol)
    alike = [s for s in symbols if s == symbol] or [
        s for s in symbols if key(s) == key(symbol)
    ]
    refuse_several(alike, raw.name)
    return symbols, ~np.array([*(label in alike for label in labels), False])[codes]
