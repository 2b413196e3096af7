"""A perpetual's settled funding rates."""

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._client import Client
from aita_obs.exchange._store import Table
from aita_obs.exchange._time import DAY, as_times
from aita_obs.market.stored import spans_missing

_PAGE = {"binance": 1000, "bybit": 200}
_SMALLEST_PAGE = 100


def require_funding(client: Client) -> None:
    if not client.market["swap"]:
        example = f"{client.market['base']}/{client.market['quote']}"
        raise InputError(
            f"{client.symbol} is not a perpetual, so it pays no funding. Name one, "
            f"such as {example}:{client.market['quote']}, or leave out --funding."
        )
    client.require("fetchFundingRateHistory", "past funding rates")


def download_funding(client: Client, table: Table, start: int, end: int) -> None:
    """Add the rates that bars from `start` up to `end` need and the table lacks."""
    # The day before shows how often funding settles, however short the range is.
    for first, last in spans_missing(table.covered, start - DAY, end):
        if rates := funding_rates(client, first, last):
            times = sorted(rates)
            values = np.array([rates[time] for time in times], dtype=np.float64)
            rows = pd.DataFrame({"time": as_times(times), "funding_rate": values})
            # A rate may be published late, so the time after the last is asked again.
            table.append(rows, [(first, times[-1] + 1)])


def funding_rates(client: Client, start: int, end: int) -> dict[int, float]:
    """Return each rate settled from `start` up to `end`, by its time."""
    rates: dict[int, float] = {}
    ranges = [(start, end)]
    # Binance fills a page from the old end of a range, OKX and Bybit from the new end.
    # So what lies on either side of a page is asked for too.
    while ranges:
        first, last = ranges.pop()
        if first < last and (page := _page(client, first, last)):
            rates |= page
            ranges += [(first, min(page)), (max(page) + 1, last)]
    return rates


def _page(client: Client, start: int, end: int) -> dict[int, float]:
    def request() -> dict[int, float]:
        limit = _PAGE.get(client.family, _SMALLEST_PAGE)
        # OKX leaves out a rate that is stamped `until`, and the others include it.
        until = end if client.family == "okx" else end - 1
        page = client.api.fetch_funding_rate_history(
            client.symbol, start, limit, {"until": until}
        )
        return {
            int(row["timestamp"]): float(row["fundingRate"])
            for row in page
            if start <= row["timestamp"] < end and row["fundingRate"] is not None
        }

    return client.ask(request)
