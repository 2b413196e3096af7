"""Files and DataFrames to the bar table."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd

from aita_obs.core import InputError, choose
from aita_obs.market._about import About
from aita_obs.market._book import checked_book, good_snapshots, mid_bars, with_book
from aita_obs.market._clean import good_bars, resampled, without_padding
from aita_obs.market._columns import BAR_COLUMNS
from aita_obs.market._interval import (
    GAPS_NOTE,
    MINUTE_NS,
    describe_gaps,
    own_interval,
    parse_interval,
    show_interval,
)
from aita_obs.market._read import Source, read
from aita_obs.market._rows import Rows, in_order, one_per_stamp
from aita_obs.market._trades import good_trades, trade_bars, with_trades
from aita_obs.market._understand import (
    Hints,
    Kind,
    Understood,
    has_quotes,
    kind_of,
    understand,
)

Sources: TypeAlias = Source | Sequence[Source]


def load(
    *paths: Sources,
    book: Sources | None = None,
    trades: Sources | None = None,
    interval: str | timedelta | None = None,
    timezone: str | None = None,
    stamps: str = "open",
    columns: Mapping[str, str] | None = None,
    symbol: str | None = None,
) -> pd.DataFrame:
    """Read bars, book snapshots and trades into one checked bar table.

    Parameters
    ----------
    *paths : path or DataFrame
        CSV or Parquet. Their columns tell whether each holds bars, a book or trades.
    book, trades : path, DataFrame or a list of them
        Snapshots and trades, to join to the bars or to make bars from.
    interval : str or timedelta
        Length of a bar, such as "5min"; shorter bars are merged. By default the
        commonest step among the first 300 bars, or one minute for trades and books.
    timezone : str
        Zone of stamps that name none, such as "Europe/Berlin". By default UTC.
    stamps : {"open", "close"}
        Which end of a bar its stamp marks.
    columns : mapping
        The header of each field that is not recognised, as in `{"close": "PX_LAST"}`.
    symbol : str
        The instrument to keep, where a table holds several.

    Returns
    -------
    DataFrame
        float64 columns on a sorted, unique UTC index of bar opens. Each row holds only
        what was known at its close. `About.of(table).notes` lists what was dropped or
        assumed. Loading the result again changes nothing.
    """
    wanted = None if interval is None else parse_interval(interval)
    at_close = choose("stamps", stamps, ("open", "close")) == "close"
    if not isinstance(columns, Mapping | None):
        raise InputError("columns must map fields to headers, as in {'close': 'Last'}.")
    hints = Hints(columns=columns or {}, timezone=timezone, symbol=symbol)
    notes: list[str] = []
    tables = _gather(paths, book, trades, hints, notes)
    snapshots = ticks = None
    if tables["book"]:
        snapshots = in_order([good_snapshots(t, notes) for t in tables["book"]], notes)
    if tables["trades"]:
        ticks = in_order([good_trades(t, notes) for t in tables["trades"]], notes)

    interval_ns = wanted or MINUTE_NS
    if tables["bars"]:
        bars, interval_ns = _given_bars(tables["bars"], wanted, at_close, notes)
        if ticks is not None:
            bars = with_trades(bars, ticks, snapshots, interval_ns, notes)
    elif at_close:
        raise InputError(
            "stamps='close' is for bars, and there are none. Leave it out."
        )
    elif ticks is not None:
        bars = trade_bars(ticks, snapshots, interval_ns, notes)
    elif snapshots is not None:
        bars = mid_bars(snapshots, interval_ns, notes)
    else:
        raise InputError(
            "There is nothing to load. Pass a file of bars, book= or trades=."
        )
    if ticks is not None:
        bars = without_padding(bars, notes)
    if snapshots is not None:
        bars = with_book(bars, snapshots, interval_ns, notes)

    every = [table for kind in tables.values() for table in kind]
    notes += describe_gaps(bars.time, interval_ns)
    return _about(every, interval_ns, notes).attach(_as_table(bars, every[0]))


def _gather(
    paths: Sequence[Sources],
    book: Sources | None,
    trades: Sources | None,
    hints: Hints,
    notes: list[str],
) -> dict[Kind, list[Understood]]:
    tables: dict[Kind, list[Understood]] = {"bars": [], "book": [], "trades": []}
    given: dict[Kind | None, object] = {None: paths, "book": book, "trades": trades}
    for kind, sources in given.items():
        for source in _flattened(sources):
            table = understand(read(source), hints, notes)
            tables[kind or kind_of(table)].append(table)
    if not tables["book"]:
        # Some tick files carry the quotes beside each trade.
        tables["book"] = [table for table in tables["trades"] if has_quotes(table.rows)]
    return tables


def _flattened(sources: object) -> list[Source]:
    if isinstance(sources, list | tuple):
        return [source for nested in sources for source in _flattened(nested)]
    return [] if sources is None else [sources]


def _given_bars(
    tables: Sequence[Understood], wanted: int | None, at_close: bool, notes: list[str]
) -> tuple[Rows, int]:
    """Return checked bars, and their interval."""
    bars = one_per_stamp(in_order([good_bars(t, notes) for t in tables], notes), notes)
    earlier = About.of(tables[0].raw.frame)
    own = own_interval(bars.time, earlier, wanted)
    if (np.diff(bars.time) <= own // 2).any():
        notes.append(
            f"Took bars to last {show_interval(own)}, though some lie closer together; "
            "pass interval if that is wrong."
        )
    if at_close:
        bars = Rows(bars.time - own, bars.columns)
        notes.append("Moved each stamp from its bar's close to its open.")
    bars = without_padding(bars, notes)
    bars = checked_book(bars, notes, count_blank=earlier is None)
    if wanted is None or wanted == own:
        return bars, own
    return resampled(bars, own, wanted, notes), wanted


def _about(tables: Sequence[Understood], interval_ns: int, notes: list[str]) -> About:
    names, inherited = [], []
    simulated = any(table.simulated for table in tables)
    for table in tables:
        earlier = About.of(table.raw.frame) or About(interval_ns=interval_ns)
        names.append(table.raw.name if table.raw.path else earlier.source)
        inherited += [note for note in earlier.notes if not note.startswith(GAPS_NOTE)]
        simulated |= earlier.simulated
    names = list(dict.fromkeys(names))
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3:,} more files"]
    return About(
        interval_ns=interval_ns,
        source=", ".join(names),
        simulated=simulated,
        notes=tuple(dict.fromkeys(inherited + notes)),
    )


def _as_table(bars: Rows, first: Understood) -> pd.DataFrame:
    names = [name for name in BAR_COLUMNS if name in bars.columns]
    names += [name for name in bars.columns if name not in BAR_COLUMNS]
    frame, given = first.raw.frame, first.rows.columns
    if (
        first.raw.path is None
        and names == frame.columns.tolist()
        and all(dtype == np.float64 for dtype in frame.dtypes)
        and all(bars.columns[name] is given.get(name) for name in names)
    ):
        # No value changed, and pandas copies shared ones before it writes to them.
        return frame.set_axis(bars.index())
    # One fresh block: the caller's arrays stay theirs, and each column is contiguous.
    block = np.array(bars.present(names), dtype=np.float64)
    return pd.DataFrame(block.T, index=bars.index(), columns=names, copy=False)
