"""The loop that feeds a `PaperTrader`, and the folder in which its run lasts."""

from aita_obs.exchange.live._events import lines_of
from aita_obs.exchange.live._replay import trade_stored
from aita_obs.exchange.live._strategy import Observer, Strategy
from aita_obs.exchange.live._trade import trade_live

__all__ = ["Observer", "Strategy", "lines_of", "trade_live", "trade_stored"]
