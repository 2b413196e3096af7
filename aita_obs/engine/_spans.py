"""The short spans of steps through which all runs of a batch advance together.

One run after another would each fetch the whole market from memory. Within a span, its
prices stay in the processor's cache from one run to the next.
"""

from typing import NamedTuple

import numpy as np

from aita_obs.engine._inner import inner
from aita_obs.engine._market import MarketArrays

_ORDERS_A_SPAN = 128


class Span(NamedTuple):
    """Steps from `first` up to `last`, and where they begin in three sorted arrays."""

    first: int
    last: int
    first_order: int
    first_scheduled: int
    first_mark: int


@inner
def span_from(
    market: MarketArrays,
    orders: np.ndarray,
    marked_steps: np.ndarray,
    first: int,
    last: int,
) -> Span:
    """Return the span that begins at step `first`, and ends no later than `last`."""
    steps = orders["step"]
    first_order = _count_below(steps, first)
    if first_order + _ORDERS_A_SPAN < steps.size:
        last = min(last, steps[first_order + _ORDERS_A_SPAN] + 1)
    scheduled = _count_below(market.scheduled, first)
    return Span(first, last, first_order, scheduled, _count_below(marked_steps, first))


@inner
def _count_below(steps: np.ndarray, step: int) -> int:
    # numba's own searchsorted allocates, which a piece of the loop may not.
    low, high = 0, steps.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if steps[middle] < step else (low, middle)
    return low
