"""A user's table of known events."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market._rows import NO_STAMP
from aita_obs.market.reading import Hints, tables_of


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
    for table in tables_of(source, hints, "whole", []):
        time, instruments = table.stamps[0], table.row_symbols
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
