"""Rows that were read to one checked bar table."""

from aita_obs.market.loading._book import FRESH_INTERVALS
from aita_obs.market.loading._describe import describe, symbols
from aita_obs.market.loading._intake import Intake
from aita_obs.market.loading._load import load
from aita_obs.market.loading._scores import load_scores

__all__ = ["FRESH_INTERVALS", "Intake", "describe", "load", "load_scores", "symbols"]
