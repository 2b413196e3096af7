"""hftbacktest on our events and orders: a peer for speed, and an oracle for fills.

Its release asks for an older numpy than ours, yet runs on it, so install it with
`pip install --no-deps hftbacktest polars polars-runtime-32`.
"""

import hftbacktest as hft
import numpy as np
from hftbacktest.types import event_dtype
from numba import njit

from aita_obs.market.ticks import CLEAR, GAP, TRADE, Events

GTC, LIMIT, MARKET = hft.GTC, hft.LIMIT, hft.MARKET


def as_feed(events: Events) -> np.ndarray:
    """Convert events that begin with their only snapshot."""
    events = events.take((events.kind != CLEAR) & (events.kind != GAP))
    feed = np.zeros(events.rows, event_dtype)
    kind = np.where(events.kind == TRADE, hft.TRADE_EVENT, hft.DEPTH_EVENT)
    side = np.where(events.side > 0, hft.BUY_EVENT, hft.SELL_EVENT)
    feed["ev"] = kind | side | hft.EXCH_EVENT | hft.LOCAL_EVENT
    feed["exch_ts"] = feed["local_ts"] = events.time
    feed["px"], feed["qty"] = events.price, events.size
    return feed


def exchange(feed: np.ndarray, tick: float, latency_ns: int):
    """Return its fastest book, with the risk-averse queue and partial fills."""
    asset = (
        hft.BacktestAsset()
        .data([feed])
        .linear_asset(1.0)
        .constant_order_latency(latency_ns, 0)
        .risk_adverse_queue_model()
        .partial_fill_exchange()
        .trading_value_fee_model(0, 0)
        .tick_size(tick)
        .lot_size(0.5)
        .roi_lb(0.99 * feed["px"].min())
        .roi_ub(1.01 * feed["px"].max())
    )
    return hft.ROIVectorMarketDepthBacktest([asset])


def fills_of(feed: np.ndarray, orders: np.ndarray, tick: float) -> np.ndarray:
    """Return the units filled and the time of the last fill, for each limit order.

    Orders are evenly spaced, and each expires when the next one arrives. Their units
    must end in a half: version 2.4.4 stops with an error if a trade at an order's
    price is exactly what is left of it.
    """
    backtest = exchange(feed, tick, int(orders["arrives_ns"][0] - orders["sent_ns"][0]))
    filled, at = np.zeros(len(orders)), np.zeros(len(orders), np.int64)
    _trade(backtest, orders, filled, at)
    backtest.close()
    return np.rec.fromarrays([filled, at], names="units,time")


@njit
def _trade(backtest, orders, filled, at):
    backtest.elapse(0)
    for n in range(len(orders) + 2):
        period = orders[1].sent_ns - orders[0].sent_ns
        wait = orders[0].sent_ns + n * period - backtest.current_timestamp
        if backtest.elapse(wait) > 1:
            raise RuntimeError("hftbacktest stopped with an error.")
        known = backtest.orders(0)
        for earlier in range(max(n - 2, 0), min(n, len(orders))):
            order = known.get(earlier)
            if order is not None:
                if order.qty - order.leaves_qty > filled[earlier]:
                    filled[earlier] = order.qty - order.leaves_qty
                    at[earlier] = order.exch_timestamp
                if order.cancellable:
                    backtest.cancel(0, earlier, False)
        backtest.clear_inactive_orders(0)
        if n < len(orders):
            depth, units = backtest.depth(0), orders[n].units
            if orders[n].side > 0:
                backtest.submit_buy_order(
                    0, n, depth.best_bid, units, GTC, LIMIT, False
                )
            else:
                backtest.submit_sell_order(
                    0, n, depth.best_ask, units, GTC, LIMIT, False
                )


def mids_each_second(feed: np.ndarray, tick: float) -> np.ndarray:
    """Replay the feed and read its mid once a second, the least that bars need."""
    backtest = exchange(feed, tick, 0)
    mids = np.zeros((feed["local_ts"][-1] - feed["local_ts"][0]) // 10**9 + 2)
    _sample(backtest, mids)
    backtest.close()
    return mids


@njit
def _sample(backtest, mids):
    n = 0
    while backtest.elapse(10**9) == 0:
        mids[n] = (backtest.depth(0).best_bid + backtest.depth(0).best_ask) / 2
        n += 1
