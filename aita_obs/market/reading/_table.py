"""A raw table as rows under our own names, and what kind of rows they are."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Literal
from unicodedata import normalize

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._bars import has_quotes, is_book_column
from aita_obs.market._interval import commonest_step
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag
from aita_obs.market.reading._aliases import (
    ADJUSTED_CLOSES,
    UNUSED,
    count_known,
    field_of,
    find_fields,
    is_nameless,
    key,
    volumes_in_units,
)
from aita_obs.market.reading._files import Part
from aita_obs.market.reading._formats import Portion, parsed
from aita_obs.market.reading._headerless import prices_in_order, usual_fields
from aita_obs.market.reading._hints import Hints
from aita_obs.market.reading._raw import Raw, as_text
from aita_obs.market.reading._stamps import find_stamps

Kind = Literal["bars", "book", "trades"]


class Table:
    """One batch of a file, or a DataFrame. Values are converted on first use.

    Attributes
    ----------
    fields : dict
        The position of each field that the table has.
    notes : list of str
        What has been assumed so far.
    """

    def __init__(self, raw: Raw, hints: Hints) -> None:
        self.raw = raw = _one_ticker(raw, hints.symbol)
        self.hints, self.notes = hints, list(raw.notes)
        dated = raw.frame.index.dtype.kind == "M"
        self._guessed = raw.headerless and not hints.columns and not dated
        if self._guessed:
            self.fields = usual_fields(raw)
            return
        self.fields = fields = find_fields(raw.headers, raw.name, hints.columns)
        if "close" in fields and not fields.keys() & {"volume", "value"}:
            volumes = volumes_in_units(raw.headers)
            fields |= raw.volume_and_value(fields["close"], volumes)

    @classmethod
    def each(cls, part: Part, hints: Hints, portion: Portion) -> Iterator["Table"]:
        """Yield at least one table."""
        # A glance may stop at the header of a close, which this one may not be.
        if portion == "glance" and "close" in map(field_of, hints.columns.values()):
            portion = "batch"
        return (cls(raw, hints) for raw in parsed(part, portion))

    def kind(self) -> Kind:
        """Tell bars, snapshots and trades apart by their columns."""
        names = set(self.fields)
        # Tick files of quotes may leave a column for the last price empty.
        unpriced = (
            "price" not in names or self.raw.column(self.fields["price"]).isna().all()
        )
        if "close" not in names and has_quotes(names) and unpriced:
            return "book"
        if "close" in names or ("price" in names and names & {"open", "high", "low"}):
            return "bars"
        if "price" in names:
            ticks = names & {"size", "side", "buyer_is_maker"} or not self._regular()
            return "trades" if ticks else "bars"
        example = {"time": "1", "close": "2"} if self._guessed else {"close": "HEADER"}
        raise self.raw.lacks(
            "no prices",
            "Bars need a column headed close, trades one headed price, and a book bid "
            f"and ask. Name yours with {flag('columns', example)}.",
        )

    @cached_property
    def stamps(self) -> tuple[np.ndarray, list[int]]:
        """The rows' stamps, and the positions of the columns they came from."""
        _refuse_stray_values(self.raw)
        return find_stamps(self.raw, self.fields, self.hints, self.notes)

    @cached_property
    def rows(self) -> Rows:
        """All rows, unchecked and in the table's order."""
        raw, (time, stamp_columns) = self.raw, self.stamps
        if self._guessed and "high" in self.fields:
            self.fields |= prices_in_order(raw, self.fields, time)
        # Beside a DatetimeIndex, an `epoch` may be the user's own column.
        names = {at: f for f, at in self.fields.items() if f not in ("time", "date")}
        taken = set(map(key, self.fields))
        columns, left_out = {}, []
        for at, header in enumerate(raw.headers):
            field = names.get(at)
            if at in stamp_columns or field in ("symbol", "simulated"):
                continue
            if field in ("side", "buyer_is_maker"):
                columns["side"] = raw.buyer_shares(at, maker=field != "side")
            elif field:
                columns[field] = raw.numbers(at)
            elif raw.headerless or is_nameless(header) or key(header) in UNUSED:
                continue
            # A displaced `Close` would compete with `close` on being loaded again.
            elif (
                key(header) in taken
                or header in columns
                or (own := raw.numbers_if_any(at)) is None
            ):
                left_out.append(header)
            else:
                columns[header] = own
        self._note_names([field for field in self.fields if field in columns], left_out)
        return Rows(time, columns | self._adjusted_alike(columns))

    @property
    def simulated(self) -> bool:
        at = self.fields.get("simulated")
        return at is not None and bool((self.raw.numbers(at) == 1).any())

    @cached_property
    def symbols(self) -> list[str]:
        """All the instruments that the table names."""
        return list(filter(None, dict.fromkeys(self._instruments[1])))

    @cached_property
    def ignored(self) -> np.ndarray:
        """A mask of the empty rows, and those of instruments that were not chosen."""
        if self.hints.symbol is None or "symbol" not in self.fields:
            refuse_several(self.symbols, self.raw.name)
            return self.rows.empty()
        symbol, (codes, labels) = (
            normalize("NFKC", self.hints.symbol),
            self._instruments,
        )
        alike = [s for s in self.symbols if key(s) == key(symbol)]
        alike = [symbol] if symbol in alike else alike
        refuse_several(alike, self.raw.name)
        chosen = np.array([*(label in alike for label in labels), False])[codes]
        return np.asarray(self.rows.empty() | ~chosen)

    @cached_property
    def _instruments(self) -> tuple[np.ndarray, list[str]]:
        if "symbol" not in self.fields:
            return np.empty(0, np.int64), []
        codes, found = pd.factorize(self.raw.column(self.fields["symbol"]))
        return codes, [normalize("NFKC", str(label)).strip() for label in found]

    def _regular(self) -> bool:
        time = np.sort(self.rows.time[~self.ignored])
        step, share = commonest_step(time) if len(time) > 1 else (0, 0.0)
        # Ticks stamped to the second look regular too, but some of them share a stamp.
        return share > 0.5 and (step > 10**9 or bool(np.diff(time[:300]).all()))

    def _note_names(self, fields: list[str], left_out: list[str]) -> None:
        headers = {field: self.raw.headers[self.fields[field]] for field in fields}
        renamed = [
            f"{header} as {field}"
            for field, header in headers.items()
            if key(header) != key(field)
            and not (is_book_column(field) and field[:3] in key(header))
        ]
        if self.raw.headerless:
            renamed = [f"columns {', '.join(headers.values())} as {', '.join(fields)}"]
        if renamed:
            self.notes.append(f"Read {', '.join(renamed)}.")
        if left_out:
            self.notes.append(
                f"Left out non-numeric or repeated columns: {', '.join(left_out)}."
            )

    def _adjusted_alike(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the other prices on the footing of an adjusted close in use."""
        fields, keys = self.fields, list(map(key, self.raw.headers))
        adjusted = [at for at, name in enumerate(keys) if name in ADJUSTED_CLOSES]
        if not adjusted or "close" not in fields or "close" not in keys:
            return {}
        if fields["close"] not in adjusted:
            header = self.raw.headers[adjusted[0]]
            self.notes.append(
                f"Prices are not those of {header}, so they leave out what it adjusts "
                f"for; to use it, pass {flag('columns', {'close': header})}."
            )
            return {}
        names = [n for n in ("open", "high", "low") if n in fields]
        if names := [name for name in names if keys[fields[name]] == name]:
            self.notes.append(
                f"Adjusted {', '.join(names)} by the same factor as the close."
            )
        plain = self.raw.numbers(keys.index("close"))
        with np.errstate(divide="ignore", invalid="ignore"):
            return {name: columns[name] / plain * columns["close"] for name in names}


def refuse_several(symbols: list[str], source: str) -> None:
    if len(symbols) > 1:
        raise InputError(
            f"{source} holds {len(symbols):,} instruments, such as "
            f"{', '.join(map(repr, symbols[:5]))}. "
            f"Choose one with {flag('symbol', symbols[0])}."
        )


def _one_ticker(raw: Raw, symbol: str | None) -> Raw:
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


def _refuse_stray_values(raw: Raw) -> None:
    """Refuse values past the last header: the fields of their line have shifted."""
    for position in range(len(raw.headers) - 1, 0, -1):
        if not is_nameless(raw.headers[position]):
            return
        if (stray := as_text(raw.column(position)).notna()).any():
            raise InputError(
                f"In {raw.name}, {raw.place(stray.argmax())} has more fields than the "
                "header. Correct it, or give each column a header."
            )
