"""Takers' orders, recovered from the trades that they made.

An exchange prints one trade for each resting order that a taker's order meets, and
gives them all one stamp. So the trades of one side at one stamp count as one order.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from aita_obs.market._bars import TRADE_FLOW
from aita_obs.market._rows import Rows, joined, runs


def in_whole_orders(batches: Iterable[Rows], notes: list[str]) -> Iterator[Rows]:
    """Yield the trades again, cut so that no run of one stamp spans two batches."""
    held: Rows | None = None
    for batch in filter(len, batches):
        if held is not None:
            is_other = batch.time != held.time[-1]
            cut = int(is_other.argmax()) if is_other.any() else len(batch)
            if cut:
                held = joined([held, batch.take(slice(cut))], notes)
                batch = batch.take(slice(cut, None))
            if not len(batch):
                continue
            yield held
        held = batch
    if held is not None:
        yield held


def any_overlap(spans: Iterable[tuple[int, int]]) -> bool:
    """Return whether two batches, given by their first and last stamps, share time."""
    return any(later[0] <= earlier[1] for earlier, later in pairwise(sorted(spans)))


def order_counts(trades: Rows) -> dict[str, np.ndarray]:
    """Count each order, and each that traded at several prices, at its first trade.

    As with `buy_volume`, an order with no side is half a buy and half a sell.
    """
    side, price = trades.columns["side"], trades.columns["price"]
    counts = {name: np.zeros(len(trades)) for name in TRADE_FLOW}
    for of_side, buy_share in ((side == 1, 1), (side == 0, 0), (np.isnan(side), 0.5)):
        at = np.flatnonzero(of_side)
        if not len(at):
            continue
        at = at[np.argsort(trades.time[at], kind="stable")]
        first, _ = runs(trades.time[at])
        prices = price[at]
        swept = np.maximum.reduceat(prices, first) > np.minimum.reduceat(prices, first)
        for name, share in (("buy", buy_share), ("sell", 1 - buy_share)):
            counts[f"{name}_orders"][at[first]] = share
            counts[f"{name}_sweeps"][at[first[swept]]] = share
    return counts
