"""Where a raw table keeps each field, and its time."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._columns import (
    PRICES,
    count_known,
    find_fields,
    is_nameless,
    key,
    volumes_in_units,
)
from aita_obs.market._header import CLOCK, usual_layout
from aita_obs.market._hints import Hints, flag
from aita_obs.market._read import Raw
from aita_obs.market._stamps import as_stamps
from aita_obs.market._values import as_numbers, as_text, numbers_if_any


def fields_of(raw: Raw, hints: Hints) -> dict[str, int]:
    """Return the position of each field that the table has."""
    frame, headers = raw.frame, headers_of(raw)
    if is_headerless(raw) and not hints.columns and frame.index.dtype.kind != "M":
        return _unheaded_fields(raw)
    fields = find_fields(headers, raw.name, hints.columns, hints.strict)
    if "close" in fields and not fields.keys() & {"volume", "value"}:
        fields |= _volume_and_value(raw, fields["close"], volumes_in_units(headers))
    return fields


def one_ticker(raw: Raw, symbol: str | None) -> Raw:
    """Flatten the axes of a table, which may have each field once for each ticker."""
    if isinstance(raw.frame.index, pd.MultiIndex):
        raw = replace(raw, frame=raw.frame.reset_index(allow_duplicates=True))
    columns = raw.frame.columns
    if columns.nlevels != 2:
        return raw
    levels = [columns.get_level_values(level) for level in (0, 1)]
    headers, tickers = sorted(levels, key=count_known, reverse=True)
    # `reset_index` puts the time's header in the first level, whichever that is.
    lone = headers == ""
    headers, tickers = headers.where(~lone, tickers), tickers.where(~lone, "")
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
    elif used := _former_index(raw):
        column = frame.iloc[:, used[0]]
    # pandas makes a range of any evenly spaced integers, stamps among them.
    elif not isinstance(frame.index, pd.RangeIndex) or frame.index.start >= 10**7:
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


def refuse_several(symbols: list[str], source: str) -> None:
    if len(symbols) > 1:
        raise InputError(
            f"{source} holds {len(symbols):,} instruments, such as "
            f"{', '.join(map(repr, symbols[:5]))}. "
            f"Choose one with {flag('symbol', symbols[0])}."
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


def _former_index(raw: Raw) -> list[int]:
    """Return the position of the stamps that `reset_index` had no name for, if any."""
    kinds = [dtype.kind for dtype in raw.frame.dtypes]
    found = [
        at
        for at, header in enumerate(headers_of(raw))
        if (kinds[at] == "M" and re.fullmatch(r"index|level_\d", header))
        or (kinds[at] == "O" and header == "index")
    ]
    return found if len(found) == 1 and raw.frame.index.dtype.kind in "iu" else []


def _unheaded_fields(raw: Raw) -> dict[str, int]:
    """Return the usual layout that the first rows fit, highs and lows included."""
    head = raw.frame.head(300).set_axis(range(raw.frame.shape[1]), axis="columns")
    head = head.dropna(how="all").dropna(how="all", axis="columns")
    layout = usual_layout([str(column.iloc[0]) for _, column in head.items()])
    fields = {field: int(head.columns[at]) for field, at in layout.items()}
    if fields.keys() >= {"price", "volume"}:
        # A volume that follows the price is another price, such as the ask.
        price, volume = (as_numbers(head[fields[n]], raw) for n in ("price", "volume"))
        return {} if np.isclose(volume, price, rtol=0.05).mean() > 0.9 else fields
    if "high" not in fields:
        return fields
    prices = pd.DataFrame({fields[n]: as_numbers(head[fields[n]], raw) for n in PRICES})
    highest = prices.eq(prices.max(axis=1), axis=0).mean()
    lowest = prices.eq(prices.min(axis=1), axis=0).mean()
    # Coinbase swaps open and low, by less than the checks on a bar would notice.
    if lowest[fields["open"]] > max(lowest[fields["low"]], 0.9):
        fields |= {"open": fields["low"], "low": fields["open"]}
    if min(highest[fields["high"]], lowest[fields["low"]]) <= 0.9:
        return {}
    days = head[fields["date" if "date" in fields else "time"]].astype(str)
    if "date" in fields:
        days += head[fields["time"]].astype(str).str.zfill(8)
    return (
        {}
        if _ends_swapped(days, prices[fields["open"]], prices[fields["close"]])
        else fields
    )


def _ends_swapped(stamps: pd.Series, opens: pd.Series, closes: pd.Series) -> bool:
    """Return whether each bar closes, rather than opens, where the last one ended.

    yfinance puts the close first, which no check on a single bar would notice.
    """
    # Only stamps that start with the year, or count from 1970, sort as text.
    if len(stamps) < 30 or not stamps.str.match(r"\d{4}").all():
        return False
    step = 1 if stamps.iloc[0] < stamps.iloc[-1] else -1
    jumps = (opens - closes.shift(step)).abs().mean()
    return bool(jumps > 2 * (closes - opens.shift(step)).abs().mean())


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
