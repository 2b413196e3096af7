"""Exchanges, through ccxt's public endpoints: fetching history and recording."""

from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._fetch import fetch
from aita_obs.exchange._interrupts import stopping_on_terminate
from aita_obs.exchange._outcome import Fetched, Recorded, Several
from aita_obs.exchange._store import Store
from aita_obs.exchange._time import Clock
from aita_obs.exchange.recording import record

__all__ = [
    "Candles",
    "Client",
    "Clock",
    "ExchangeError",
    "Fetched",
    "Recorded",
    "Several",
    "Store",
    "fetch",
    "record",
    "stopping_on_terminate",
]
