"""The loop that lets orders meet a stream of events. It resumes where it stops."""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine.ticks._fill_rules import (
    after_trade,
    grid_of_book,
    grid_scale,
    limit_on_grid,
    printed_beyond,
    queue_after_update,
    queue_on_joining,
    quote_reaches,
    refined_grid,
)
from aita_obs.engine.ticks._tables import (
    AT_TRADE,
    BEYOND_BOOK,
    CLOSED_NS,
    NEVER,
    RESTED,
    TOOK,
)
from aita_obs.market.ticks import (
    CLEAR,
    GAP,
    TRADE,
    UPDATE,
    Book,
    Events,
    find_level,
    half_of,
    is_whole,
    level,
    reset,
    set_level,
)

PROGRESS = np.dtype(
    [
        # How many orders have been priced, have arrived and rest, and how many fills.
        *((name, np.int64) for name in ("sent", "arrived", "resting", "fills")),
        # The latest message's stamp, and the time before which no order needs a look.
        *((name, np.int64) for name in ("stamp", "wake_ns", "has_book", "grid_step")),
        *((name, np.float64) for name in ("grid_scale", "last_price")),
        # For bids and for asks, the least key of a level that reaches a resting order.
        ("reaching_key", np.float64, 2),
    ]
)


class Venue(NamedTuple):
    """The book, the orders on their way to it and in it, and their fills."""

    book: Book
    orders: np.ndarray
    resting: np.ndarray
    fills: np.ndarray
    progress: np.ndarray


@kernel(_nrt=False)
def replay(events: Events, first: int, until_ns: int, venue: Venue) -> int:
    """Apply whole messages from row `first`, and then the time before `until_ns`.

    Returns -1, or the row to resume from once there is more room for fills.
    """
    book, state = venue.book, venue.progress[0]
    for i in range(first, len(events.time)):
        at = np.uint64(i)
        time, kind, side = events.time[at], events.kind[at], events.side[at]
        price, size = events.price[at], events.size[at]
        if time != state["stamp"]:
            if time >= state["wake_ns"] and not _between_messages(venue, state, time):
                return i
            state["stamp"] = time
        if kind == TRADE:
            if not _trade(venue, state, side, price, size):
                return i
        elif kind in (CLEAR, GAP):
            reset(book, kind == CLEAR)
            if kind == CLEAR and not state["has_book"]:
                # Hidden orders trade between the prices that can be quoted.
                state["has_book"], state["grid_step"] = 1, 0
        elif book.synced[0]:
            half, key = half_of(side), side * price
            place, exists = find_level(book, half, key)
            set_level(book, half, place, exists, key, size)
            # A level that slides out of a feed's view still has its queue.
            if (kind == UPDATE) | (size > 0):
                _cap_queues(venue, state, key, size)
            if key >= state["reaching_key"][half]:
                state["wake_ns"] = 0
    return -1 if _between_messages(venue, state, until_ns) else len(events.time)


@kernel(inline="always")
def _cap_queues(venue: Venue, state: np.void, key: float, size: float) -> None:
    """Tell the orders that rest at a level of its new size."""
    for at in range(state["resting"]):
        order = venue.resting[np.uint64(at)]
        order["queue"] = queue_after_update(
            order["side"], order["price"], order["queue"], key, size
        )


@kernel(_nrt=False)
def _between_messages(venue: Venue, state: np.void, next_ns: int) -> bool:
    """Do what happens between the latest message and `next_ns`, if there is room."""
    book, orders = venue.book, venue.orders
    whole = is_whole(book)
    if not _has_room(venue, state, state["resting"]):
        return False
    for order in venue.resting[: state["resting"]]:
        if whole and quote_reaches(book, order["side"], order["price"]):
            _fill(venue, state, order, state["stamp"], RESTED, order["price"], np.inf)
    _drop_finished(venue, state, next_ns)
    while state["sent"] < len(orders) and orders[state["sent"]]["sent_ns"] <= next_ns:
        _set_price(book, state, orders[state["sent"]], whole)
        state["sent"] += 1
    while (
        state["arrived"] < state["sent"]
        and orders[state["arrived"]]["arrives_ns"] < next_ns
    ):
        order = orders[state["arrived"]]
        time = max(order["arrives_ns"], state["stamp"])
        if time <= order["expires_ns"]:
            if not whole or time - state["stamp"] >= CLOSED_NS:
                break
            if not _has_room(venue, state, book.depth[half_of(-order["side"])] + 1):
                return False
            _meet_book(venue, state, order, time)
        state["arrived"] += 1
    _set_wake(venue, state, whole)
    return True


@kernel(inline="always")
def _set_wake(venue: Venue, state: np.void, whole: bool) -> None:
    """Note the time, and the levels, at which the orders next need a look."""
    orders, reaching = venue.orders, state["reaching_key"]
    reaching[0] = reaching[1] = np.inf
    for order in venue.resting[: state["resting"]]:
        half = half_of(-order["side"])
        reaching[half] = min(reaching[half], -order["side"] * order["price"])
    # A level may reach an order already, and count as soon as the book is whole.
    wake_ns = 0 if venue.book.synced[0] and not whole else NEVER
    if state["sent"] < len(orders):
        wake_ns = min(wake_ns, orders[state["sent"]]["sent_ns"])
    if state["arrived"] < state["sent"]:
        wake_ns = min(wake_ns, orders[state["arrived"]]["arrives_ns"])
    state["wake_ns"] = wake_ns


@kernel(_nrt=False)
def _set_price(book: Book, state: np.void, order: np.void, whole: bool) -> None:
    """Price a limit from the best quote on its side, or else from the last trade."""
    quote = level(book, half_of(order["side"]), 0)[0] if whole else state["last_price"]
    if not order["is_limit"]:
        order["price"] = order["side"] * np.inf
    elif not quote:
        order["units"] = 0.0
    elif not order["offset"]:
        order["price"] = quote
    else:
        state["grid_scale"] = scale = state["grid_scale"] or grid_scale(quote)
        state["grid_step"] = grid_of_book(book, state["grid_step"], scale)
        step = state["grid_step"] or refined_grid(0, quote, scale)
        order["price"] = limit_on_grid(
            order["side"], quote, order["offset"], step, scale
        )


@kernel(_nrt=False)
def _meet_book(venue: Venue, state: np.void, order: np.void, time: int) -> None:
    """Walk the other side up to the order's price, or else join the queue."""
    book, half = venue.book, half_of(-order["side"])
    if not quote_reaches(book, order["side"], order["price"]):
        _rest(
            venue, state, order, queue_on_joining(book, order["side"], order["price"])
        )
        return
    for rank in range(book.depth[half]):
        price, size = level(book, half, rank)
        if not order["units"] or order["side"] * (price - order["price"]) > 0:
            break
        _fill(venue, state, order, time, TOOK, price, size)
    # The market does not make way for us, so its quote still reaches what is left.
    if order["is_limit"]:
        _fill(venue, state, order, time, TOOK, order["price"], np.inf)
    else:
        last_price = level(book, half, book.depth[half] - 1)[0]
        _fill(venue, state, order, time, BEYOND_BOOK, last_price, np.inf)


@kernel(_nrt=False)
def _trade(
    venue: Venue, state: np.void, aggressor: int, price: float, size: float
) -> bool:
    """Let a trade fill the orders that it can, if there is room."""
    orders, time = venue.orders, state["stamp"]
    if not _has_room(venue, state, state["resting"] + state["sent"] - state["arrived"]):
        return False
    # Orders that are still waiting have found no book to use.
    while (
        state["arrived"] < state["sent"]
        and orders[state["arrived"]]["arrives_ns"] < time
    ):
        order = orders[state["arrived"]]
        if order["is_limit"]:
            _rest(venue, state, order, np.inf)
        else:
            _fill(venue, state, order, time, AT_TRADE, price, np.inf)
        state["arrived"] += 1
    for order in venue.resting[: state["resting"]]:
        if state["has_book"]:
            order["queue"], offered = after_trade(
                order["side"], order["price"], order["queue"], aggressor, price, size
            )
        else:
            offered = printed_beyond(order["side"], order["price"], price, size)
        _fill(venue, state, order, time, RESTED, order["price"], offered)
    state["last_price"] = price
    if not state["has_book"]:
        state["grid_scale"] = state["grid_scale"] or grid_scale(price)
        state["grid_step"] = refined_grid(
            state["grid_step"], price, state["grid_scale"]
        )
    return True


@kernel(inline="always")
def _fill(
    venue: Venue,
    state: np.void,
    order: np.void,
    time: int,
    source: int,
    price: float,
    offered: float,
) -> None:
    units = min(order["units"], offered)
    if units > 0 and time <= order["expires_ns"]:
        fill = venue.fills[state["fills"]]
        fill["time"], fill["id"], fill["source"] = time, order["id"], source
        fill["price"], fill["units"] = price, units
        order["units"] = order["units"] - units if units < order["units"] else 0.0
        state["fills"] += 1


@kernel(inline="always")
def _rest(venue: Venue, state: np.void, order: np.void, queue: float) -> None:
    order["queue"] = queue
    venue.resting[state["resting"]] = order
    state["resting"] += 1


@kernel(inline="always")
def _drop_finished(venue: Venue, state: np.void, now_ns: int) -> None:
    kept = 0
    for at in range(state["resting"]):
        if venue.resting[at]["units"] and venue.resting[at]["expires_ns"] >= now_ns:
            venue.resting[kept] = venue.resting[at]
            kept += 1
    state["resting"] = kept


@kernel(inline="always")
def _has_room(venue: Venue, state: np.void, fills: int) -> bool:
    return bool(state["fills"] + fills <= len(venue.fills))
