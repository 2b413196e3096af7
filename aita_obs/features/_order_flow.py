"""Features of the orders placed and pulled within a bar, for bars made from ticks.

Each is free of the price level and the size unit. Short bars often have no flow at
all, so sizes are measured as log(1 + size / usual), for which zero is nothing strange.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from aita_obs.features._rolling import trailing_mean
from aita_obs.market import Bars

USUAL_BARS = 120
# Where nothing trades, cancellations are set against this share of their usual size.
_LEAST_TRADED = 0.01


def _over(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Divide, with zero where all is zero, and NaN where `usual` is not yet known."""
    return np.asarray(np.divide(values, usual, out=usual * 0, where=usual > 0))


def _size(column: str, bars: Bars) -> np.ndarray:
    values = bars.columns[column]
    return np.asarray(np.log1p(_over(values, trailing_mean(values, USUAL_BARS))))


def _imbalance(bars: Bars) -> np.ndarray:
    flow = bars.columns["order_flow_imbalance"]
    return np.asarray(np.arcsinh(_over(flow, trailing_mean(np.abs(flow), USUAL_BARS))))


def _cancel_to_trade(bars: Bars) -> np.ndarray:
    cancelled = bars.columns["bid_cancelled"] + bars.columns["ask_cancelled"]
    volume = bars.columns["volume"]
    # A bar with one small trade, or none, would otherwise have an enormous ratio.
    traded = np.maximum(volume, trailing_mean(volume, USUAL_BARS))
    least = _LEAST_TRADED * trailing_mean(cancelled, USUAL_BARS)
    return np.asarray(np.log1p(_over(cancelled, np.maximum(traded, least))))


def _micro_price(bars: Bars) -> np.ndarray:
    """Return how far the micro-price lies above the mid, in spreads."""
    bid, ask = bars.columns["bid"], bars.columns["ask"]
    return _over(bars.columns["micro_price"] - (bid + ask) / 2, ask - bid)


_SIZES = ("bid_added", "ask_added", "bid_cancelled", "ask_cancelled", "fleeting_size")
# For each feature, the columns that it needs and how it is computed.
ORDER_FLOW: dict[str, tuple[tuple[str, ...], Callable[[Bars], np.ndarray]]] = {
    "order_flow_imbalance": (("order_flow_imbalance",), _imbalance),
    **{name: ((name,), partial(_size, name)) for name in _SIZES},
    "cancel_to_trade": (("bid_cancelled", "ask_cancelled", "volume"), _cancel_to_trade),
    "micro_price": (("micro_price", "bid", "ask"), _micro_price),
    "message_rate": (("message_count",), partial(_size, "message_count")),
}
ORDER_FLOW_FEATURES = tuple(ORDER_FLOW)
