"""The simulator's exchange: it applies traders' actions, and reports them as events."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._events import (
    BUY,
    CLEAR,
    SELL,
    SNAPSHOT,
    TRADE,
    UPDATE,
    Events,
)

# An ordinary order is placed or pulled; a trade takes part of the best level; a trade
# takes all of it, which moves the price; a planted order is placed, and is pulled; a
# trader meets an order of their own.
CHURN, TAKE, SWEEP, PLACE, PULL, WASH = range(6)
ACTION = np.dtype(
    [(name, np.int64) for name in ("time", "action", "side", "distance")]
    + [(name, np.float64) for name in ("size", "draw")]
)
LEVEL_SIZE = 100.0
_DEPTH, _TICKS_A_UNIT, _FIRST_BID = 20, 100, 10_000
# The sizes sit in a ring, at each price's number of ticks modulo its length.
_RING = 2 * _DEPTH + 2


class SimulatedBook:
    """A book with a spread of one tick, and twenty levels a side."""

    def __init__(self) -> None:
        self._best_bid = np.array([_FIRST_BID])
        self._sizes, self._planted = np.full(_RING, LEVEL_SIZE), np.zeros(_RING)
        # The price at which the planted order of each distance was placed.
        self._placed_at = np.zeros(_DEPTH, np.int64)
        self._has_begun = False

    def events(self, actions: np.ndarray, start_ns: int) -> Events:
        """Apply sorted actions. The first call's events begin with a snapshot."""
        most = len(actions) + 4 * np.count_nonzero(actions["action"] != CHURN)
        events = Events.empty(int(most))
        count = _apply(
            actions, self._best_bid, self._sizes, self._planted, self._placed_at, events
        )
        rows = [] if self._has_begun else [(start_ns, CLEAR, 0, 0.0, 0.0)]
        for distance in range(0 if self._has_begun else _DEPTH):
            for side, tick in ((BUY, -distance), (SELL, 1 + distance)):
                price = (_FIRST_BID + tick) / _TICKS_A_UNIT
                rows.append((start_ns, SNAPSHOT, side, price, LEVEL_SIZE))
        self._has_begun = True
        return Events.joined([Events.of(rows), events.take(np.arange(count))])


@kernel(_nrt=False)
def _apply(
    actions: np.ndarray,
    best_bid: np.ndarray,
    sizes: np.ndarray,
    planted: np.ndarray,
    placed_at: np.ndarray,
    events: Events,
) -> int:
    """Write the events of each action, and count them.

    An action's side is that of the level it works on, so a trade's is the opposite.
    """
    n = 0
    for each in actions:
        time, action = each["time"], each["action"]
        side, size = each["side"], each["size"]
        distance = min(each["distance"], _DEPTH - 1) if action in (CHURN, PLACE) else 0
        best = best_bid[0] + (side == SELL)
        tick = placed_at[each["distance"]] if action == PULL else best - side * distance
        at = tick % _RING
        if action == CHURN:
            # The larger a level is, the likelier it is to shrink.
            shrinks = each["draw"] < sizes[at] / (sizes[at] + LEVEL_SIZE)
            sizes[at] = max(sizes[at] - size, 1.0) if shrinks else sizes[at] + size
        elif action == TAKE:
            size = min(size, sizes[at] - 1)
            if size == 0:
                continue
            sizes[at] -= size
            n = _write(events, n, time, TRADE, -side, tick, size)
        elif action == PLACE:
            planted[at], placed_at[distance] = planted[at] + size, tick
        elif action == PULL:
            if not planted[at]:
                continue  # The price came to the order first, and it traded.
            planted[at] = 0.0
        elif action == WASH:
            shown = sizes[at] + planted[at] + size
            n = _write(events, n, time - 1, UPDATE, side, tick, shown)
            n = _write(events, n, time, TRADE, -side, tick, size)
        else:
            # The level is taken, the other side moves up to its price, and each side
            # keeps its depth.
            gained, lost = best - side * _DEPTH, best + side * _DEPTH
            n = _write(events, n, time, TRADE, -side, tick, sizes[at] + planted[at])
            n = _write(events, n, time, UPDATE, side, tick, 0.0)
            n = _write(events, n, time, SNAPSHOT, side, gained, LEVEL_SIZE)
            n = _write(events, n, time, SNAPSHOT, -side, lost, 0.0)
            sizes[gained % _RING], sizes[at], planted[at] = LEVEL_SIZE, 5 * size, 0.0
            best_bid[0], side = best_bid[0] - side, -side
        n = _write(events, n, time, UPDATE, side, tick, sizes[at] + planted[at])
    return n


@kernel(_nrt=False)
def _write(
    events: Events, n: int, time: int, kind: int, side: int, tick: int, size: float
) -> int:
    events.time[n], events.kind[n], events.side[n] = time, kind, side
    events.price[n], events.size[n] = tick / _TICKS_A_UNIT, size
    return n + 1
