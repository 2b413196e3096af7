"""The loop that feeds a `PaperTrader`, and the folder in which its run lasts."""

from aita_obs.exchange.live._config import Observer, TraderConfig
from aita_obs.exchange.live._events import lines_of
from aita_obs.exchange.live._replay import trade_stored
from aita_obs.exchange.live._trade import trade_live

__all__ = ["Observer", "TraderConfig", "lines_of", "trade_live", "trade_stored"]
