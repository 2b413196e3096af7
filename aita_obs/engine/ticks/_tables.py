"""Orders and fills on ticks as records, and the tables that the engine reads."""

from typing import NamedTuple

import numpy as np

NEVER = 2**62
# A market with no event for this long is closed, and its last book is not used.
CLOSED_NS = 15 * 60 * 10**9
# Where a fill's units came from: a resting order, the book, the price of its last
# level once all were taken, or the next trade while there was no book to use.
RESTED, TOOK, BEYOND_BOOK, AT_TRADE = range(4)

TICK_ORDER = np.dtype(
    [
        *((name, np.int64) for name in ("id", "side", "is_limit")),
        # A limit is priced from the events before `sent_ns`. An order meets the book
        # after the events up to `arrives_ns`, and can fill up to `expires_ns`.
        *((name, np.int64) for name in ("sent_ns", "arrives_ns", "expires_ns")),
        # The unsigned units still to fill, and a limit's distance from the best quote
        # as a fraction of it.
        *((name, np.float64) for name in ("units", "offset")),
        # Set by the replay: a limit's price, and the size ahead of it.
        *((name, np.float64) for name in ("price", "queue")),
    ]
)
TICK_FILL = np.dtype(
    [(name, np.int64) for name in ("time", "id", "source")]
    + [(name, np.float64) for name in ("price", "units")]
)
PRINT = np.dtype([("time", np.int64), ("price", np.float64)])


class TickTables(NamedTuple):
    """What the ticks would have done to any order that a run could send.

    Our orders do not move the market, so one replay serves every run on the same bars.
    At each step it sends a buy and a sell at market, and two more for each of
    `offsets`. A run takes as much of its own order's fills as it wants.

    Attributes
    ----------
    arrives_ns : int array of shape (n_steps,)
        When each step's orders reach the book.
    offsets : array
        The limits' distances from the best quote.
    fills : array of `TICK_FILL`
        In order of time. `order_id` says whose each is.
    prints : array of `PRINT`
        The market's trades, which stops and targets watch.
    first_print_ns : int
        The time of the feed's first trade. Until then, levels are watched on bars.
    """

    arrives_ns: np.ndarray
    offsets: np.ndarray
    fills: np.ndarray
    prints: np.ndarray
    first_print_ns: int
