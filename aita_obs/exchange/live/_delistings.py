"""Noticing that a market of a live universe has stopped trading for good."""

from collections.abc import Mapping
from contextlib import suppress

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._time import DAY, MINUTE

# The list of markets is a large download.
_LIST_CHECK_MS = 10 * MINUTE
_SILENT_BARS = 10


class Delistings:
    """A market has stopped once it is quiet and its exchange no longer lists it.

    A quiet market may only be thin, so one that is still listed is given a day.
    """

    def __init__(self, clients: Mapping[str, Client], interval_ms: int) -> None:
        self._clients = clients
        self._longest_silence_ms = max(DAY, _SILENT_BARS * interval_ms)
        # Only a derivative's client asks for every kind of market.
        self._lister = min(clients.values(), key=lambda client: client.market["spot"])
        self._active: set[str] = set()
        self._checked: int | None = None

    def has_stopped(self, name: str, silence_ms: int) -> bool:
        """Tell whether a market that has had no trade for so long will have no more."""
        return silence_ms >= self._longest_silence_ms or not self.is_listed(name)

    def is_listed(self, name: str) -> bool:
        if name not in self._clients:
            return False
        now = self._lister.local_time()
        if self._checked is None or abs(now - self._checked) >= _LIST_CHECK_MS:
            self._checked = now
            with suppress(ExchangeError):
                listed = self._lister.ask(self._lister.api.fetch_markets)
                self._active = {m["symbol"] for m in listed if m["active"] is not False}
        # A list without any of them shows only a fault of the whole exchange.
        symbols = {client.symbol for client in self._clients.values()}
        return self._clients[name].symbol in self._active or not symbols & self._active
