"""Recording books and trades: by websocket where there is one, else by polling."""

from aita_obs.exchange.recording._record import checked_depth, record
from aita_obs.exchange.recording._recorder import Recorder
from aita_obs.exchange.recording._stream import EventLoop
from aita_obs.exchange.recording._trades import CATCH_UP_MS

__all__ = [
    "CATCH_UP_MS",
    "EventLoop",
    "Recorder",
    "checked_depth",
    "record",
]
