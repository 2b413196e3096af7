"""Trades, from ccxt's form to a table."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aita_obs.exchange._client import Client
from aita_obs.exchange._time import as_times


class Trade(NamedTuple):
    """One trade, or all that one order made at one price.

    Attributes
    ----------
    time, received : int
        In milliseconds, by the exchange's clock and by ours.
    fills : int
        How many of the exchange's own trades it stands for.
    number : int or None
        The number of the last of those, where the exchange numbers them.
    arrival : int or None
        When a stream brought it, in nanoseconds by the exchange's clock.
    """

    time: int
    id: str
    price: float
    size: float
    side: str | None
    received: int
    fills: int = 1
    number: int | None = None
    arrival: int | None = None


def parse_trades(
    client: Client,
    page: Iterable[dict[str, Any]],
    received: int,
    arrival: int | None = None,
) -> list[Trade]:
    """Return ccxt's trades with their sizes in the base asset."""
    trades = []
    alike: dict[tuple[Any, ...], int] = {}
    for parsed in page:
        time, price = int(parsed["timestamp"]), float(parsed["price"])
        amount, raw, side = parsed["amount"], parsed["info"], parsed["side"]
        if amount is None:
            # ccxt leaves out the contracts of Kraken's inverse futures.
            amount = raw.get("size") or raw.get("quantity") or raw["qty"]
        size = client.units.in_base(float(amount), price)
        if (name := parsed["id"]) is None:
            # Equal trades are real, so those without an id are numbered among equals.
            facts = time, price, size, side
            alike[facts] = alike.get(facts, 0) + 1
            name = "-".join(map(str, (*facts, alike[facts])))
        name = str(name)
        fills, number = 1, int(name) if name.isdecimal() else None
        if client.family == "binance" and "l" in raw and "f" in raw:
            number = int(raw["l"])
            fills = number - int(raw["f"]) + 1
        elif client.family == "okx":
            fills = int(raw.get("count") or 1)
        trades.append(
            Trade(time, name, price, size, side, received, fills, number, arrival)
        )
    return trades


def in_order(trades: Iterable[Trade]) -> list[Trade]:
    # ccxt compares ids as text, which puts 100 before 99.
    return sorted(trades, key=lambda trade: (trade.time, trade.number or 0))


def trade_table(trades: Sequence[Trade]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "time": as_times([trade.time for trade in trades]),
            "received": as_times([trade.received for trade in trades]),
            "id": pd.array([trade.id for trade in trades], dtype="str"),
            "price": np.array([trade.price for trade in trades], dtype=np.float64),
            "size": np.array([trade.size for trade in trades], dtype=np.float64),
            "side": pd.array([trade.side for trade in trades], dtype="str"),
            "fills": np.array([trade.fills for trade in trades], dtype=np.int32),
        }
    )
