"""A raw table as rows under our own names, and what kind of rows they are."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._bars import has_quotes, is_book_column
from aita_obs.market._interval import commonest_step
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag
from aita_obs.market.reading._aliases import (
    ACTIONS,
    UNUSED,
    field_of,
    find_fields,
    is_nameless,
    key,
    preset_for,
    volumes_in_units,
)
from aita_obs.market.reading._files import Part, flattened, parts_of
from aita_obs.market.reading._formats import parsed
from aita_obs.market.reading._headerless import headerless_fields, prices_in_order
from aita_obs.market.reading._hints import Hints
from aita_obs.market.reading._instruments import (
    chosen_rows,
    instruments,
    one_ticker,
    refuse_several,
)
from aita_obs.market.reading._limits import Portion
from aita_obs.market.reading._raw import RawTable, as_text
from aita_obs.market.reading._stamps import find_stamps
from aita_obs.market.reading._time_column import without_footer
from aita_obs.market.reading._updates import are_book_updates
from aita_obs.market.reading._vendors import (
    in_coins,
    in_price_units,
    with_fills,
    with_quotes_carried,
)

Kind = Literal["bars", "book", "trades", "updates"]


class Table:
    """One batch of a file, or a DataFrame. Values are converted on first use.

    Attributes
    ----------
    fields : dict
        The position of each field that the table has.
    preset : Preset
        The vendor's layout that it fits, if any.
    notes : list of str
        What has been assumed so far.
    """

    def __init__(
        self, raw: RawTable, hints: Hints, before: "Table | None" = None
    ) -> None:
        raw = one_ticker(raw, hints.symbol)
        dated = raw.frame.index.dtype.kind == "M"
        self._by_shape = raw.headerless and not hints.columns and not dated
        if self._by_shape:
            self.preset, self.fields = headerless_fields(raw)
        else:
            self.preset = preset_for(tuple(raw.headers))
            self.fields = find_fields(raw.headers, raw.name, hints.columns)
        self.raw = raw = raw if dated else without_footer(raw, self.fields)
        self.hints, self.notes = hints, list(raw.notes)
        if self.preset.note and not hints.timezone:
            self.notes.append(self.preset.note)
        if "close" in self.fields and not self.fields.keys() & {"volume", "value"}:
            volumes = volumes_in_units(raw.headers)
            self.fields |= raw.volume_and_value(self.fields["close"], volumes)
        self._last_quotes: dict[str, float] = before._last_quotes if before else {}

    @classmethod
    def each(cls, part: Part, hints: Hints, portion: Portion) -> Iterator["Table"]:
        """Yield at least one table."""
        # A glance may stop at the header of a close, which this one may not be.
        if portion == "glance" and "close" in map(field_of, hints.columns.values()):
            portion = "batch"
        table = None
        for raw in parsed(part, portion):
            yield (table := cls(raw, hints, table))

    def kind(self) -> Kind:
        """Tell bars, snapshots, trades and updates of a book apart by their columns."""
        names = set(self.fields)
        if "close" in names or ("price" in names and names & {"open", "high", "low"}):
            return "bars"
        if self.holds_updates():
            return "updates"
        # Tick files of quotes may leave a column for the last price empty, or zero.
        if has_quotes(names) and not (
            "price" in names and (self.raw.numbers(self.fields["price"]) > 0).any()
        ):
            return "book"
        if "price" in names:
            sized = names & {"size", "side", "buyer_is_maker"}
            ticks = sized or self.preset.blank_is_unchanged or not self._regular()
            return "trades" if ticks else "bars"
        blank = "NUMBER" if self.raw.headerless else "HEADER"
        raise self.raw.lacks(
            "no prices",
            "Bars need a column headed close, trades one headed price, and a book bid "
            "and ask. Name yours, by header or by number from 1, as in "
            f"{flag('columns', dict.fromkeys(('time', 'close'), blank))}.",
        )

    def holds_updates(self) -> bool:
        return are_book_updates(self.raw, self.fields)

    @cached_property
    def stamps(self) -> tuple[np.ndarray, list[int]]:
        """The rows' stamps, and the positions of the columns they came from."""
        _refuse_stray_values(self.raw)
        return find_stamps(self.raw, self.fields, self.hints, self.notes)

    @cached_property
    def rows(self) -> Rows:
        """All rows, unchecked and in the table's order."""
        raw, (time, stamp_columns) = self.raw, self.stamps
        if self._by_shape and "high" in self.fields:
            self.fields |= prices_in_order(raw, self.preset, self.fields, time)
        # Beside a DatetimeIndex, an `epoch` may be the user's own column.
        unnamed = ("time", "date", *ACTIONS)
        names = {at: field for field, at in self.fields.items() if field not in unnamed}
        taken = set(map(key, self.fields.keys() - ACTIONS))
        columns, left_out = {}, []
        for at, header in enumerate(raw.headers):
            field = names.get(at)
            if at in stamp_columns or field in ("symbol", "simulated"):
                continue
            if field in ("side", "buyer_is_maker"):
                columns["side"] = raw.buyer_shares(at, maker=field != "side")
            elif field:
                columns[field] = raw.numbers(at)
            elif at == self.fields.get("split_ratio") and (
                (ratios := raw.ratios(at)) is not None
            ):
                columns[header] = ratios
            elif at not in self.fields.values() and (
                raw.headerless or is_nameless(header) or key(header) in UNUSED
            ):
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
        self._note_names(
            [field for field in names.values() if field in columns], left_out
        )
        if self.preset.blank_is_unchanged:
            columns = with_quotes_carried(columns, self._last_quotes)
        columns = in_price_units(columns, self.preset, self.notes)
        columns = in_coins(columns, self.preset, self.notes)
        return Rows(time, with_fills(columns, self.notes))

    @property
    def actions(self) -> dict[str, str]:
        """The name in `rows` of each column on splits and dividends."""
        headers, fields = self.raw.headers, self.fields
        found = {field: headers[fields[field]] for field in ACTIONS if field in fields}
        if "close" in fields and field_of(headers[fields["close"]]) == "adjusted_close":
            found["adjusted_close"] = "close"
        return found

    @property
    def simulated(self) -> bool:
        at = self.fields.get("simulated")
        return at is not None and bool((self.raw.numbers(at) == 1).any())

    @cached_property
    def symbols(self) -> list[str]:
        """All the instruments that the table names."""
        return list(filter(None, dict.fromkeys(self._instruments[1])))

    @property
    def row_symbols(self) -> np.ndarray:
        """Each row's instrument, or "" where it names none."""
        codes, labels = self._instruments
        return np.asarray(np.array([*labels, ""], dtype=object)[codes])

    def by_symbol(self) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each instrument that the table names, and a mask of its rows."""
        codes, labels = self._instruments
        for name in self.symbols:
            yield name, np.array([*(label == name for label in labels), False])[codes]

    @cached_property
    def ignored(self) -> np.ndarray:
        """A mask of the empty rows, and those of instruments that were not chosen."""
        if self.hints.symbol is None or "symbol" not in self.fields:
            refuse_several(self.symbols, self.raw.name)
            return self.rows.empty()
        chosen = chosen_rows(*self._instruments, self.hints.symbol, self.raw.name)
        return np.asarray(self.rows.empty() | ~chosen)

    @cached_property
    def _instruments(self) -> tuple[np.ndarray, list[str]]:
        if "symbol" not in self.fields:
            return np.broadcast_to(-1, len(self.raw.frame)), []
        return instruments(self.raw.column(self.fields["symbol"]))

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


def tables_of(
    source: object, hints: Hints, portion: Portion, notes: list[str]
) -> Iterator[Table]:
    """Yield the tables with rows among some files, folders or DataFrames."""
    for part in (part for one in flattened(source) for part in parts_of(one, notes)):
        yield from (t for t in Table.each(part, hints, portion) if len(t.raw.frame))


def _refuse_stray_values(raw: RawTable) -> None:
    """Refuse values past the last header: the fields of their line have shifted."""
    for position in range(len(raw.headers) - 1, 0, -1):
        if not is_nameless(raw.headers[position]):
            return
        if (stray := as_text(raw.column(position)).notna()).any():
            raise InputError(
                f"In {raw.name}, {raw.place(stray.argmax())} has more fields than the "
                "header. Correct it, or give each column a header."
            )
