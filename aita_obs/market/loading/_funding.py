"""Funding rates from the files that users have, matched to instruments by symbol."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._funding import (
    FUNDING_RATE,
    LARGEST_RATE,
    funding_of_bars,
    repeats_a_quoted_rate,
)
from aita_obs.market._interval import DAY_NS
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import NO_STAMP, Rows, in_order
from aita_obs.market._symbols import (
    are_other_coins,
    matching_symbols,
    symbol_key,
    symbol_of_file,
)
from aita_obs.market._wording import listed, show_stamp
from aita_obs.market.reading import (
    File,
    Hints,
    Part,
    RawTable,
    Sources,
    Table,
    flattened,
    key,
    one_ticker,
    parsed,
    parts_of,
)
from aita_obs.market.stored import read_parts, read_stored

FundingSources: TypeAlias = (
    Sources | Mapping[str, Sources] | Sequence[Mapping[str, Any]]
)

# Each in order of preference. freqtrade saves rates as candles, in their `open`.
_RATE_HEADERS = (
    "realizedrate",
    "fundingrate",
    "lastfundingrate",
    "rate",
    "funding",
    "open",
)
_TIME_HEADERS = ("fundingtime", "calctime", "fundingratetimestamp", "settletime")
_SYMBOL_HEADERS = ("symbol", "instid", "instrument", "coin", "contracts", "ticker")


def add_funding(
    tables: dict[str, pd.DataFrame], sources: FundingSources, hints: Hints
) -> list[str]:
    """Give each table its instrument's rates, and return notes on what is left over."""
    rates = _rates_by_symbol(sources, hints)
    matches = {name: _match(name, list(rates), len(tables) == 1) for name in tables}
    if all(symbol is None for symbol in matches.values()):
        symbols = listed([symbol or "no named symbol" for symbol in rates])
        raise InputError(
            f"The funding data is for {symbols}, which matches no instrument among "
            f"{listed(list(tables))}. Name each funding file after its instrument, "
            "give it a symbol column or, in Python, pass a dict from instruments to "
            "files."
        )
    for name, symbol in matches.items():
        if symbol is not None:
            tables[name] = _with_rates(tables[name], rates[symbol], symbol)
    notes = []
    if unused := [symbol for symbol in rates if symbol not in matches.values()]:
        notes.append(f"The funding of {listed(unused)} matches no instrument.")
    if lacking := [name for name in tables if FUNDING_RATE not in tables[name]]:
        notes.append(f"Found no funding for {listed(lacking)}, so none is charged.")
    return notes


def with_funding(
    table: pd.DataFrame, sources: FundingSources | None, hints: Hints
) -> pd.DataFrame:
    """Add one instrument's funding to its bars, or check the column that they have."""
    if sources is not None:
        name = hints.symbol or symbol_of_file(BarMetadata.of_loaded(table).source)
        add_funding(tables := {name: table}, sources, hints)
        return tables[name]
    if FUNDING_RATE in table.columns.tolist() and repeats_a_quoted_rate(
        pd.DatetimeIndex(table.index).asi8, table[FUNDING_RATE].to_numpy()
    ):
        raise InputError(
            "The column funding_rate repeats one rate bar after bar, and would be "
            "paid on every one. Rename it to keep it as a feature, and pass "
            "the settlements with --funding FILE (in Python, funding=)."
        )
    return table


def is_funding(path: Path) -> bool:
    """Tell by its name whether a file or a folder holds funding rates."""
    return "funding" in path.name.casefold()


def _rates_by_symbol(sources: FundingSources, hints: Hints) -> dict[str, list[Rows]]:
    """Group the rates by instrument, under the first spelling of each one's name."""
    rates: dict[str, list[Rows]] = defaultdict(list)
    spellings: dict[str, str] = {}
    named = sources.items() if isinstance(sources, Mapping) else [("", sources)]
    for name, source in named:
        for symbol, rows in _read(source, hints):
            symbol = str(name) or symbol
            rates[spellings.setdefault(symbol_key(symbol), symbol)].append(rows)
    if not rates:
        raise InputError("The funding data has no rates. Pass some that has rows.")
    return rates


def _match(instrument: str, symbols: list[str], alone: bool) -> str | None:
    """Return the symbol under which an instrument's rates are held, if any.

    An instrument that is `alone` takes the only rates, unless of another coin.
    """
    if alone and len(symbols) == 1:
        return None if are_other_coins(instrument, symbols[0]) else symbols[0]
    found = matching_symbols(instrument, symbols)
    if len(found) > 1:
        raise InputError(
            f"The funding of {instrument} could be that of {listed(found)}. "
            "Pass only the right one, or a dict from instruments to files."
        )
    return found[0] if found else None


def _with_rates(table: pd.DataFrame, parts: list[Rows], symbol: str) -> pd.DataFrame:
    """Return a bar table with the settlements in `parts` as its `funding_rate`."""
    metadata = BarMetadata.of_loaded(table)
    opens = pd.DatetimeIndex(table.index).asi8
    label = f"The funding of {symbol}" if symbol else "The funding"
    settled, rates = _settlements(in_order(parts, []), label)
    column = funding_of_bars(settled, rates, opens, metadata.interval_ns)
    span = f"{show_stamp(settled[0])} to {show_stamp(settled[-1])} UTC"
    notes = _holes(settled, opens, label)
    if unknown := np.count_nonzero(np.isnan(column)):
        notes.append(
            f"{label} runs from {span}, so it is unknown on {unknown:,} of "
            f"{len(column):,} bars."
        )
    metadata = replace(metadata, notes=(*metadata.notes, *notes))
    return metadata.attach(table.assign(**{FUNDING_RATE: column}))


def _read(source: Any, hints: Hints) -> Iterator[tuple[str, Rows]]:
    if isinstance(source, pd.Series):
        source = source.to_frame(FUNDING_RATE)
    elif isinstance(source, list) and source and isinstance(source[0], Mapping):
        source = pd.DataFrame(source)  # As ccxt returns it.
    for one in flattened(source):
        if isinstance(one, Path) and (stored := read_stored(one)):
            yield from _rates(read_parts(stored.funding), one.name, hints)
            continue
        if isinstance(one, pd.DataFrame):
            yield from _rates(one, "", hints)
            continue
        files = [part for part in parts_of(one, []) if isinstance(part, File)]
        # freqtrade keeps candles and funding in one folder.
        for file in [file for file in files if is_funding(Path(file.name))] or files:
            yield from _rates(file, _symbol_of(file), hints)


def _symbol_of(file: File) -> str:
    """Return the symbol in a file's name or, if there is none, in its folder's."""
    symbol = symbol_of_file(file.name)
    if key(symbol) in ("", "funding", "fundingrate", "fundingrates"):
        return symbol_of_file(file.path.absolute().parent.name)
    return symbol


def _rates(part: Part, symbol: str, hints: Hints) -> Iterator[tuple[str, Rows]]:
    """Yield the rows of each symbol in a table; `symbol` stands in for a column."""
    for raw in parsed(part, "whole"):
        if not len(raw.frame):
            continue
        raw = one_ticker(raw, None)
        keys = [key(header) for header in raw.headers]
        time, rate, symbols = (
            next((keys.index(name) for name in names if name in keys), None)
            for names in (_TIME_HEADERS, _RATE_HEADERS, _SYMBOL_HEADERS)
        )
        time = 0 if raw.headerless and raw.frame.index.dtype.kind != "M" else time
        found = ("time", time), ("symbol", symbols)
        columns = {name: raw.headers[at] for name, at in found if at is not None}
        table = Table(raw, Hints(columns, hints.timezone, None, hints.dates))
        raw, (stamps, used) = table.raw, table.stamps
        others = [at for at in range(len(keys)) if at not in (*used, symbols)]
        if rate is None and not (len(others) == 1 or (raw.headerless and others)):
            raise raw.lacks("no funding rate", "Head its column funding_rate.")
        # With no header, Binance's archive has the hours between settlements first.
        if raw.headerless and len(others) == 2 and (raw.numbers(others[0]) >= 1).all():
            del others[0]
        values = _as_rates(raw, others[0] if rate is None else rate)
        rows = Rows(stamps, {FUNDING_RATE: values})
        known = (stamps != NO_STAMP) & ~np.isnan(values)
        for name, own in [(symbol, known)] if symbols is None else table.by_symbol():
            if (own & known).any():
                yield name, rows.take(own & known)


def _as_rates(raw: RawTable, position: int) -> np.ndarray:
    column = raw.column(position)
    if (
        column.dtype.kind == "O"
        and (text := column.astype(str)).str.endswith("%").any()
    ):
        rates = (
            RawTable(text.str.removesuffix("%").to_frame(), raw.file).numbers(0) / 100
        )
    else:
        rates = raw.numbers(position)
    if (large := np.abs(rates) > LARGEST_RATE).any():
        raise InputError(
            f"In {raw.name}, {raw.place(large.argmax())} has {rates[large][0]:g} under "
            f"{raw.headers[position]!r}, which is no funding rate. Pass a table of the "
            "rates as fractions, such as 0.0001 for 0.01%."
        )
    return np.asarray(rates)


def _settlements(rows: Rows, label: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each settlement's time and rate once, from sorted rows."""
    # Real stamps are some milliseconds late.
    time, rates = (rows.time + 5 * 10**8) // 10**9 * 10**9, rows.columns[FUNDING_RATE]
    again = np.append(False, time[1:] == time[:-1])
    if (differs := again & ~np.isclose(rates, np.roll(rates, 1), 0, 1e-8)).any():
        raise InputError(
            f"{label} has two rates for {show_stamp(time[differs][0])}. Pass the rates "
            "of one contract on one exchange."
        )
    if repeats_a_quoted_rate(time, rates):
        raise InputError(
            f"{label} repeats one rate row after row, as a ticker does. Pass a row for "
            "each settlement, such as `aita-obs fetch` stores."
        )
    return time[~again], rates[~again]


def _holes(settled: np.ndarray, opens: np.ndarray, label: str) -> list[str]:
    """Return a sentence on a long time among the bars with no settlement, if any."""
    steps = np.diff(settled)
    if not len(steps):
        return []
    among_bars = (settled[1:] > opens[0]) & (settled[:-1] < opens[-1])
    longest = int(np.argmax(steps * among_bars))
    if not among_bars.any() or steps[longest] <= max(DAY_NS, 4 * np.median(steps)):
        return []
    return [
        f"{label} has no settlement between {show_stamp(settled[longest])} and "
        f"{show_stamp(settled[longest + 1])}, so none is charged then."
    ]
