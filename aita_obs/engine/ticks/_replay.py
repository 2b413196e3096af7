"""Orders replayed on ticks, all at once or as the ticks arrive."""

import numpy as np

from aita_obs.engine.ticks._replay_kernel import PROGRESS, Venue, replay
from aita_obs.engine.ticks._tables import NEVER, TICK_FILL, TICK_ORDER
from aita_obs.market.ticks import Book, Events, Ticks


class Replay:
    """A venue at which orders fill as if each were the only one, and had no effect."""

    def __init__(self) -> None:
        no_orders, progress = np.zeros(0, TICK_ORDER), np.zeros(1, PROGRESS)
        fills = np.empty(1024, TICK_FILL)
        self._venue = Venue(Book.empty(), no_orders, no_orders, fills, progress)

    def submit(self, orders: np.ndarray) -> None:
        """Add a `TICK_ORDER` array, in order of both sending and arrival."""
        venue, state = self._venue, self._venue.progress[0]
        orders = np.concatenate([venue.orders[state["arrived"] :], orders])
        resting = np.empty(state["resting"] + len(orders), TICK_ORDER)
        resting[: state["resting"]] = venue.resting[: state["resting"]]
        state["sent"] -= state["arrived"]
        state["arrived"] = state["wake_ns"] = 0
        self._venue = venue._replace(orders=orders, resting=resting)

    def cancel_before(self, order_id: int) -> None:
        """Cancel the resting orders with a lower id."""
        resting = self._venue.resting[: self._venue.progress[0]["resting"]]
        resting["units"][resting["id"] < order_id] = 0

    def advance(self, events: Events, until_ns: int) -> None:
        """Apply sorted, whole messages; no other is stamped before `until_ns`."""
        venue = self._venue._replace(book=self._venue.book.with_room(events.rows))
        row, events = 0, events.frozen()
        while (row := replay(events, row, int(until_ns), venue)) >= 0:
            venue = venue._replace(fills=np.resize(venue.fills, 2 * len(venue.fills)))
        self._venue = venue

    def take_fills(self) -> np.ndarray:
        """Return the `TICK_FILL` records since the last call, in order of time."""
        state = self._venue.progress[0]
        fills, state["fills"] = self._venue.fills[: state["fills"]].copy(), 0
        return fills


def replay_orders(ticks: Ticks, orders: np.ndarray) -> np.ndarray:
    """Return the fills of a `TICK_ORDER` array, which is in order of time."""
    venue = Replay()
    venue.submit(orders)
    for events in ticks.chunks():
        venue.advance(events, events.time[-1])
    venue.advance(Events.of([]), NEVER)
    return venue.take_fills()
