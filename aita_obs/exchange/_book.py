"""Order-book snapshots."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.exchange._client import Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._time import as_times

# Several exchanges, Binance's futures among them, refuse depths that are not listed.
_DEPTHS = {"kucoin": (20, 100), "htx": (5, 10, 20, 150), "bitfinex": (25, 100)}
_USUAL_DEPTHS = (5, 10, 20, 50, 100, 500, 1000)


def snapshot(client: Client, depth: int) -> pd.DataFrame:
    """Return the book now as one row, `depth` levels a side and NaN where it has fewer.

    `received` is by our clock. `time` is the same moment by the exchange's, which also
    stamps the trades, and is never before `exchange_time`: so a snapshot cannot seem
    known earlier than it was.
    """
    client.require("fetchOrderBook", "order book")
    depths = _DEPTHS.get(client.name, _USUAL_DEPTHS)
    limit = next((listed for listed in depths if listed >= depth), depths[-1])
    ahead_ms = client.now() - client.local_time()
    levels, stamp = client.ask(lambda: _request(client, limit, depth))
    received = client.local_time()
    times = {
        "time": as_times([max(received + ahead_ms, stamp or 0)]),
        "exchange_time": as_times([stamp]),
        "received": as_times([received]),
    }
    values = pd.DataFrame(levels.reshape(1, -1), columns=level_names(depth))
    return pd.concat([pd.DataFrame(times), values], axis="columns")


def level_names(depth: int) -> list[str]:
    return [
        f"{side}_{measure}_{level}"
        for level in range(1, depth + 1)
        for side in ("bid", "ask")
        for measure in ("price", "size")
    ]


def _request(client: Client, limit: int, depth: int) -> tuple[np.ndarray, Any]:
    book = client.api.fetch_order_book(client.symbol, limit)
    if not book["bids"] and not book["asks"]:
        raise ExchangeError(f"{client.name} sent an empty book", transient=True)
    levels = np.full((depth, 2, 2), np.nan)
    for side, name in enumerate(("bids", "asks")):
        for level, (price, amount, *_) in enumerate(book[name][:depth]):
            levels[level, side] = price, client.in_base(amount, price)
    return levels, book["timestamp"]
