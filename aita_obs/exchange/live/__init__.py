"""The loop that feeds a `PaperTrader`, and the folder in which its run lasts."""

from aita_obs.exchange.live._events import lines_of
from aita_obs.exchange.live._run import Observer, Strategy
from aita_obs.exchange.live._trade import trade_live, trade_stored

__all__ = ["Observer", "Strategy", "lines_of", "trade_live", "trade_stored"]
