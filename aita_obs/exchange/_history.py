"""What candles and trades have in common: a past that is downloaded in pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import pandas as pd

from aita_obs.exchange._client import Client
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


class Retention(NamedTuple):
    """The oldest time that an exchange serves, that limit in words, and a remedy."""

    oldest: int
    served: str
    remedy: str


class History(Protocol):
    """A market's past candles or trades.

    Attributes
    ----------
    kind : {"candles", "trades"}
    timeframe : str
        The name of their folder, such as "1m" or "trades".
    """

    client: Client
    kind: str
    timeframe: str

    @property
    def interval_ms(self) -> int | None:
        """The length of a candle, or None for trades."""

    def aligned(self, time: int) -> int:
        """Return the first time from `time` on that a row can have."""

    def finished_until(self) -> int:
        """Return the time before which every row is final."""

    def retention(self) -> Retention | None:
        """Return how far back rows are served, where that is known."""

    def pages(self, start: int, end: int) -> Iterator[Page]:
        """Yield the final rows from `start` up to `end`, in order, each once."""
