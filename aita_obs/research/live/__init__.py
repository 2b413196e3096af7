"""Paper trading: the backtest, a bar at a time."""

from aita_obs.research.live._events import Event
from aita_obs.research.live._trader import PaperTrader

__all__ = ["Event", "PaperTrader"]
