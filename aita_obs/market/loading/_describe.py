"""What `load` makes of some files, as plain values."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.market._interval import GAPS_NOTE, find_gaps, show_interval
from aita_obs.market._metadata import BarMetadata
from aita_obs.market.loading._corrections import Corrections
from aita_obs.market.loading._load import bar_table, feeds_of, has_ticks
from aita_obs.market.reading import Columns, Hints, Sources, Table, tables_of

_LONGEST_GAPS = 3


def describe(
    *paths: Sources,
    book: Sources | None = None,
    trades: Sources | None = None,
    interval: str | timedelta | None = None,
    stamps: str = "open",
    **keywords: Any,
) -> dict[str, Any]:
    """Load as `load` does, and return how each column was read and what came of it."""
    names = keywords.keys() & {"adjust", "splits", "real_moves", "bad_bars"}
    corrections = Corrections(**{name: keywords.pop(name) for name in names})
    of_ticks = has_ticks([paths, book, trades])
    feeds = feeds_of(paths, book, trades, interval, Hints(**keywords))
    market = bar_table(feeds, interval, stamps, corrections)
    metadata = BarMetadata.of_loaded(market)
    time = pd.DatetimeIndex(market.index).asi8
    before, missing = find_gaps(time, metadata.interval_ns)
    return {
        "source": metadata.source,
        "simulated": metadata.simulated,
        "tables": [
            {
                "name": table.raw.name if table.raw.file else metadata.source,
                "holds": "ticks, read as these bars" if of_ticks else kind,
                "columns": list(_meanings(table, market)),
            }
            for (kind, _), table in feeds.provenance.layouts.items()
        ],
        "bars": len(market),
        "interval": show_interval(metadata.interval_ns),
        "first": market.index[0],
        "last": market.index[-1],
        "missing_values": {name: int(n) for name, n in market.isna().sum().items()},
        "gaps": len(before),
        "missing_bars": int(missing.sum()),
        "longest_gaps": [
            {"after": market.index[before[gap]], "bars": int(missing[gap])}
            for gap in np.argsort(-missing, kind="stable")[:_LONGEST_GAPS]
        ],
        "notes": [note for note in metadata.notes if not note.startswith(GAPS_NOTE)],
    }


def symbols(source: Sources, *, columns: Columns | None = None) -> list[str]:
    """Return every instrument that a symbol column names, in order of appearance."""
    tables = tables_of(source, Hints(columns), "batch", [])
    return list(dict.fromkeys(name for table in tables for name in table.symbols))


def _meanings(table: Table, market: pd.DataFrame) -> Iterator[dict[str, str | None]]:
    """Pair each header with its field, with itself if it is kept, or with None."""
    stamped = table.stamps[1]
    if not stamped:
        yield {"header": "(index)", "read_as": "time"}
    fields = dict.fromkeys(stamped, "time") | {
        at: field
        for field, at in table.fields.items()
        if at in stamped or field not in ("time", "date")
    }
    if "tick_volume" in fields.values() and "tick_volume" not in market:
        fields = {at: f for at, f in fields.items() if f != "volume"}
        fields = {at: f.removeprefix("tick_") for at, f in fields.items()}
    for at, header in enumerate(table.raw.headers):
        own = header if header in market and header not in fields.values() else None
        yield {"header": header, "read_as": fields.get(at, own)}
