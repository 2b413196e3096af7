"""A user's table of known events."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._rows import NO_STAMP
from aita_obs.market.reading import Hints, Table, flattened, parts_of


def load_events(
    source: Any, *, timezone: str | None = None, dates: str | None = None
) -> pd.DataFrame:
    """Read when events happened, from a DataFrame or any file that `load` reads.

    Returns
    -------
    DataFrame
        `instrument`, which is missing if the source has no such column, and `time` in
        UTC. Empty rows are skipped.
    """
    hints = Hints(timezone=timezone, dates=dates)
    times, names = [np.empty(0, np.int64)], []
    parts = (part for one in flattened(source) for part in parts_of(one, []))
    for table in (t for part in parts for t in Table.each(part, hints, "whole")):
        if not len(table.raw.frame):
            continue
        time, instruments = table.stamps[0], _instruments(table)
        dated = time != NO_STAMP
        named = instruments != ""
        if named.any() and (incomplete := named != dated).any():
            raise InputError(
                f"Event {incomplete.argmax() + 1:,} of {table.raw.name} lacks its "
                "instrument or a readable time. Complete it, or remove it."
            )
        times.append(time[dated])
        names += [name or None for name in instruments[dated].tolist()]
    stamps = pd.to_datetime(np.concatenate(times), unit="ns", utc=True)
    return pd.DataFrame({"instrument": pd.array(names, "str"), "time": stamps})


def _instruments(table: Table) -> np.ndarray:
    """Return each row's instrument, or "" where it names none."""
    if "symbol" not in table.fields:
        return np.full(len(table.raw.frame), "")
    names = table.raw.column(table.fields["symbol"]).astype("str")
    return np.asarray(names.fillna("").str.strip(), dtype=str)
