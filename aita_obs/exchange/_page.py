"""What a download hands to a store."""

from dataclasses import dataclass

import pandas as pd

from aita_obs.exchange._time import SECOND

SAVE_MS = 2 * SECOND
"""How long pages wait in memory before they are saved together."""


@dataclass(frozen=True)
class Page:
    """Every row that the exchange has from `start` up to `end`, in milliseconds.

    A time that no page covers is unknown. A covered time without rows was quiet.
    """

    start: int
    end: int
    rows: pd.DataFrame
