"""The fill rules on ticks. None of them moves the market, or any cash."""

import math

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks import Book, find_level, half_of, level

# Prices are placed on their grid to this many significant digits.
_DIGITS = 12
# The grid is judged from this many of the best levels.
_GRID_LEVELS = 20
# Sizes such as 0.1 + 0.2 must use up a queue of 0.3 and leave nothing over.
_ROUNDING = 1e-9


@kernel(inline="always")
def queue_on_joining(book: Book, side: int, price: float) -> float:
    """Return the size ahead of a new order: all that is shown at its price.

    Beyond the last level that the feed shows, the queue is unknown, so it is endless.
    """
    half = half_of(side)
    at, exists = find_level(book, half, side * price)
    if exists:
        return level(book, half, book.depth[half] - 1 - at)[1]
    return 0.0 if at else np.inf


@kernel(inline="always")
def queue_after_update(
    side: int, limit: float, queue: float, key: float, shown: float
) -> float:
    """Return the queue once the level with `key` shows a new size.

    Cancellations are taken to be behind us, unless less is left than was ahead.
    """
    return shown if (side * limit == key) & (shown < queue) else queue


@kernel(inline="always")
def after_trade(
    side: int, limit: float, queue: float, aggressor: int, price: float, size: float
) -> tuple[float, float]:
    """Return the queue after a trade, and how many units the trade offers our order.

    A trade at our price uses up the queue first. One beyond it has passed our order.
    """
    if side * (limit - price) > 0:
        return 0.0, np.inf
    if price != limit or aggressor == side:
        return queue, 0.0
    left_over = size - queue
    return max(-left_over, 0.0), left_over if left_over > _ROUNDING * size else 0.0


@kernel(inline="always")
def printed_beyond(side: int, limit: float, price: float, size: float) -> float:
    """Return how many units a trade offers our order, where no book shows the queue."""
    return size if side * (limit - price) > 0 else 0.0


@kernel(inline="always")
def quote_reaches(book: Book, side: int, limit: float) -> bool:
    """Return whether the other side of a whole book is at or through our price."""
    return side * (limit - level(book, half_of(-side), 0)[0]) >= 0


@kernel(inline="always")
def grid_scale(price: float) -> float:
    """Return the power of ten that makes whole numbers of prices like this one."""
    return float(10.0 ** (_DIGITS - 1 - math.floor(math.log10(price))))


@kernel(inline="always")
def refined_grid(step: int, price: float, scale: float) -> int:
    """Return the largest step that fits the prices so far, and this one."""
    whole = round(price * scale)
    return step if step and whole % step == 0 else math.gcd(step, whole)


@kernel(_nrt=False)
def grid_of_book(book: Book, step: int, scale: float) -> int:
    for half in range(2):
        for rank in range(min(book.depth[half], _GRID_LEVELS)):
            step = refined_grid(step, level(book, half, rank)[0], scale)
    return step


@kernel(inline="always")
def limit_on_grid(
    side: int, quote: float, offset: float, step: int, scale: float
) -> float:
    """Move a quote by at least `offset` in the order's favour, in whole steps."""
    steps = math.ceil(quote * offset * scale / step - _ROUNDING)
    return (round(quote * scale) - side * steps * step) / scale if steps else quote
