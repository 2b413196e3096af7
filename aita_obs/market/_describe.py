"""What `load` makes of some files, as plain values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.market._about import About
from aita_obs.market._columns import is_nameless
from aita_obs.market._feeds import Feeds
from aita_obs.market._files import Sources, flattened, parts_of
from aita_obs.market._hints import Columns, Hints, chosen_columns
from aita_obs.market._interval import GAPS_NOTE, find_gaps, show_interval
from aita_obs.market._layout import fields_of, headers_of
from aita_obs.market._load import load
from aita_obs.market._read import Raw, batches
from aita_obs.market._values import as_text

_LONGEST_GAPS = 3


def describe(*paths: Sources, **keywords: Any) -> dict[str, Any]:
    """Load as `load` does, and return how each column was read and what came of it."""
    market = load(*paths, **keywords)
    about = About.of(market)
    assert about is not None
    hints = Hints(
        columns=chosen_columns(keywords.get("columns")),
        symbol=keywords.get("symbol"),
        dates=keywords.get("dates"),
    )
    ticks = keywords.get("book"), keywords.get("trades")
    feeds = Feeds({None: paths, "book": ticks[0], "trades": ticks[1]}, hints, [])
    time = pd.DatetimeIndex(market.index).asi8
    before, missing = find_gaps(time, about.interval_ns)
    return {
        "source": about.source,
        "simulated": about.simulated,
        "tables": [
            {
                "name": raw.name if raw.file else about.source,
                "holds": kind,
                "columns": list(_meanings(raw, feeds.hints, market)),
            }
            for (kind, _), raw in feeds.layouts.items()
        ],
        "bars": len(market),
        "interval": show_interval(about.interval_ns),
        "first": market.index[0],
        "last": market.index[-1],
        "missing_values": {name: int(n) for name, n in market.isna().sum().items()},
        "gaps": len(before),
        "missing_bars": int(missing.sum()),
        "longest_gaps": [
            {"after": market.index[before[gap]], "bars": int(missing[gap])}
            for gap in np.argsort(-missing, kind="stable")[:_LONGEST_GAPS]
        ],
        "notes": [note for note in about.notes if not note.startswith(GAPS_NOTE)],
    }


def symbols(source: Sources, *, columns: Columns | None = None) -> list[str]:
    """Return every instrument that a symbol column names, in order of appearance."""
    hints = Hints(columns=chosen_columns(columns), strict=False)
    parts = [part for one in flattened(source) for part in parts_of(one, [])]
    found: list[str] = []
    for raw in (raw for part in parts for raw in batches(part)):
        if (at := fields_of(raw, hints).get("symbol")) is not None:
            found += as_text(raw.frame.iloc[:, at].drop_duplicates()).dropna().tolist()
    return list(dict.fromkeys(found))


def _meanings(
    raw: Raw, hints: Hints, market: pd.DataFrame
) -> Iterator[dict[str, str | None]]:
    """Pair each header with its field, with itself if it is kept, or with None."""
    headers = headers_of(raw)
    fields = {at: field for field, at in fields_of(raw, hints).items()}
    stamped = {"time", "date"} & set(fields.values())
    if not stamped and not isinstance(raw.frame.index, pd.RangeIndex):
        yield {"header": "(index)", "read_as": "time"}
    elif not stamped and is_nameless(headers[0]):
        fields[0] = "time"
    if "tick_volume" in fields.values() and "tick_volume" not in market:
        fields = {at: f for at, f in fields.items() if f != "volume"}
        fields = {at: f.removeprefix("tick_") for at, f in fields.items()}
    for at, header in enumerate(headers):
        own = header if header in market and header not in fields.values() else None
        yield {"header": header, "read_as": fields.get(at, own)}
