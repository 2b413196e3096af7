"""Rows that were read to one checked bar table."""

from aita_obs.market.loading._book import FRESH_INTERVALS
from aita_obs.market.loading._describe import describe, symbols
from aita_obs.market.loading._events import load_events
from aita_obs.market.loading._load import load
from aita_obs.market.loading._scores import load_scores
from aita_obs.market.loading._stream import StreamValidator

__all__ = [
    "FRESH_INTERVALS",
    "StreamValidator",
    "describe",
    "load",
    "load_events",
    "load_scores",
    "symbols",
]
