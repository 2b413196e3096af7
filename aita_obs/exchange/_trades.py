"""Trades as tables: those of a past range, and those that happen from now on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.exchange._client import SETTLE_MS, Client
from aita_obs.exchange._page import Page
from aita_obs.exchange._time import SECOND, as_times
from aita_obs.exchange._trade_pages import (
    Run,
    Trade,
    latest_trades,
    pages_by_time,
    runs_of_trades,
)

# Each poll looks back at most this far for trades that were published late.
_LATE_MS = 30 * SECOND


def trade_pages(client: Client, start: int, end: int) -> Iterator[Page]:
    """Yield the trades from `start` up to `end`, in order, each exactly once."""
    for run in runs_of_trades(client, start, min(end, client.now() - SETTLE_MS)):
        yield Page(run.start, run.end, trade_table(run.trades))


class TradeFeed:
    """Follows a market's trades, handing out each one once.

    Attributes
    ----------
    since, seen : int, list of str
        No trade before `since` is wanted, nor those with the ids in `seen`.
    until : int
        The end of the last page.
    """

    def __init__(
        self,
        client: Client,
        since: int,
        seen: Iterable[str] = (),
        until: int | None = None,
    ) -> None:
        client.require("fetchTrades", "trades")
        self.client, self.since, self.seen = client, since, list(seen)
        self.until = since if until is None else until

    @property
    def state(self) -> dict[str, Any]:
        """The keywords for a new feed that carries on where this one is."""
        return {"since": self.since, "seen": self.seen, "until": self.until}

    def poll(self) -> list[Page]:
        """Return the new trades. After an error, the next poll returns them all.

        Pages may overlap in time, but never in rows. The last may hold trades past its
        `end`, which is the time up to which the exchange is taken to have published.
        """
        now = self.client.now()
        runs, seen = self._runs(now), set(self.seen)
        pages, reached = [], self.since
        for start, end, trades in runs:
            new = [trade for trade in trades if trade.id not in seen]
            # Runs that meet make pages that meet, though a page stops short of `now`.
            start, reached = min(start, self.until) if start == reached else start, end
            self.until = max(start, min(end, now - SETTLE_MS))
            pages.append(Page(start, self.until, trade_table(new)))
        # Asking from the newest trade, not from the present, catches late ones.
        trades = [trade for run in runs for trade in run.trades]
        since = max(self.since, now - _LATE_MS, *(trade.time for trade in trades[-1:]))
        ids = [trade.id for trade in trades if trade.time >= since]
        self.seen = sorted({*ids, *self.seen}) if since == self.since else ids
        self.since = since
        return pages

    def _runs(self, now: int) -> list[Run]:
        if pages_by_time(self.client):
            return list(runs_of_trades(self.client, self.since, now + 1))
        trades = latest_trades(self.client)
        # Unless the page reaches back to what is known, trades may have been missed.
        start = max(self.since, trades[0].time) if trades else self.since
        return [Run(start, now + 1, [t for t in trades if t.time >= start])]


def trade_table(trades: Sequence[Trade]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "time": as_times([trade.time for trade in trades]),
            "received": as_times([trade.received for trade in trades]),
            "id": pd.array([trade.id for trade in trades], dtype="str"),
            "price": np.array([trade.price for trade in trades], dtype=np.float64),
            "size": np.array([trade.size for trade in trades], dtype=np.float64),
            "side": pd.array([trade.side for trade in trades], dtype="str"),
        }
    )
