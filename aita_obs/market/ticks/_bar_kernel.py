"""The kernel that turns events into bars with order flow. It resumes where it stops."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market.ticks._book import (
    ASKS,
    BIDS,
    SIZE,
    Book,
    find_level,
    half_of,
    has_both_sides,
    is_whole,
    level,
    reset,
    set_level,
)
from aita_obs.market.ticks._events import BUY, CLEAR, GAP, TRADE, UPDATE, Events

BOOK_LEVELS = 10
# The columns of a bar. Where two belong to bids and asks, the bids' comes first.
COLUMNS = (
    *("open", "high", "low", "close", "volume", "value", "buy_volume", "trade_count"),
    *("buy_orders", "sell_orders", "buy_sweeps", "sell_sweeps", "trade_gap"),
    *("bid_added", "ask_added", "bid_cancelled", "ask_cancelled", "fleeting_size"),
    *("order_flow_imbalance", "message_count"),
    *("bid", "ask", "bid_depth", "ask_depth", "imbalance", "micro_price"),
    *(
        f"{side}_{field}_{rank}"
        for rank in range(1, BOOK_LEVELS + 1)
        for side in ("bid", "ask")
        for field in ("price", "size")
    ),
)
_OPEN, _HIGH, _LOW, _CLOSE, _VOLUME, _VALUE, _BUY_VOLUME, _TRADE_COUNT = range(8)
_ORDERS, _SWEEPS, _TRADE_GAP, _ADDED, _CANCELLED, _FLEETING = 8, 10, 12, 13, 15, 17
_FLOW_IMBALANCE, _MESSAGES, _QUOTE, _DEPTH, _IMBALANCE, _MICRO_PRICE, _LEVELS = (
    COLUMNS.index(name)
    for name in (
        *("order_flow_imbalance", "message_count", "bid", "bid_depth"),
        *("imbalance", "micro_price", "bid_price_1"),
    )
)

# What a level remembers, beside its price and size: the size traded there that no
# update has shown yet, the message that began to show it, and the size added in
# the bar that was last to add any, with that bar's number.
_TRADED, _SHOWN_IN, _FRESH, _FRESH_IN = range(2, 6)
LEVEL_FIELDS = 6

STATE = np.dtype(
    [
        ("bar_open", np.int64),
        ("bar_number", np.int64),
        ("in_bar", np.bool_),
        ("priced_by_mid", np.bool_),
        ("stamp", np.int64),
        ("message_number", np.int64),
        ("last_trade", np.int64),
        # The best bid and ask after the previous message, if the book was whole.
        ("quoted", np.bool_),
        ("quote", np.float64, 2),
        ("quote_size", np.float64, 2),
        # The first price of each side's trades in this message, or -1 once swept.
        ("order_price", np.float64, 3),
        ("crossed", np.bool_),
        ("crossings", np.int64),
        ("gaps", np.int64),
        ("unsynced_updates", np.int64),
        ("unpriced_bars", np.int64),
    ],
    align=True,
)


@kernel(_nrt=False)
def build_bars(
    events: Events,
    until: int,
    interval_ns: int,
    origin_ns: int,
    book: Book,
    states: np.ndarray,
    bar: np.ndarray,
    opens: np.ndarray,
    closed: np.ndarray,
) -> int:
    """Apply whole messages, close the bars that end by `until`, and count those.

    `bar` is the one in progress. Closed ones go to `opens` and the rows of `closed`.
    """
    state, count, total = states[0], 0, len(events.time)
    for i in range(total + 1):
        time = events.time[i] if i < total else until
        if i == 0 or i == total or time != state.stamp:
            if i:
                _end_message(book, state, bar)
            if state.in_bar and time >= state.bar_open + interval_ns:
                opens[count] = state.bar_open
                count += _close_bar(book, state, bar, closed[count])
            if i == total:
                break
            if not state.in_bar:
                _open_bar(state, bar, time - (time - origin_ns) % interval_ns)
            state.stamp = time
            state.message_number += 1
        kind, side = events.kind[i], events.side[i]
        if kind == TRADE:
            _trade(book, state, bar, side, events.price[i], events.size[i])
        elif kind in (CLEAR, GAP):
            state.gaps += kind == GAP and book.synced[0]
            state.quoted = False
            reset(book, kind == CLEAR)
        elif book.synced[0]:
            _update(book, state, bar, kind, side, events.price[i], events.size[i])
        else:
            state.unsynced_updates += 1
            bar[_MESSAGES] += 1
    return count


@kernel(_nrt=False)
def _open_bar(state: np.record, bar: np.ndarray, bar_open: int) -> None:
    state.bar_open, state.in_bar, state.priced_by_mid = bar_open, True, False
    state.bar_number += 1
    for column in range(len(bar)):
        bar[column] = 0.0 if _CLOSE < column < _QUOTE else np.nan


@kernel(inline="always")
def _mark(bar: np.ndarray, price: float, first: bool) -> None:
    if first:
        bar[_OPEN] = bar[_HIGH] = bar[_LOW] = price
    bar[_HIGH], bar[_LOW] = max(bar[_HIGH], price), min(bar[_LOW], price)
    bar[_CLOSE] = price


@kernel(_nrt=False)
def _trade(
    book: Book, state: np.record, bar: np.ndarray, side: int, price: float, size: float
) -> None:
    if not state.priced_by_mid:
        _mark(bar, price, bar[_TRADE_COUNT] == 0)
    buy_share = (1 + side) / 2
    bar[_VOLUME] += size
    bar[_VALUE] += size * price
    bar[_BUY_VOLUME] += size * buy_share
    bar[_TRADE_COUNT] += 1
    bar[_MESSAGES] += 1
    bar[_TRADE_GAP] += (state.stamp - (state.last_trade or state.stamp)) / 1e9
    state.last_trade = state.stamp
    # One side's trades at one stamp are one order, and a sweep if their prices differ.
    first = state.order_price[1 + side]
    if first == 0 or (first > 0 and first != price):
        column = _SWEEPS if first else _ORDERS
        bar[column] += buy_share
        bar[column + 1] += 1 - buy_share
        state.order_price[1 + side] = -1.0 if first else price
    for resting in (BUY, -BUY):
        half = half_of(resting)
        at, exists = find_level(book, half, resting * price)
        if exists and side != resting:
            if book.levels[half, _SHOWN_IN, at]:
                book.levels[half, _TRADED, at] = book.levels[half, _SHOWN_IN, at] = 0.0
            book.levels[half, _TRADED, at] += size


@kernel(inline="always")
def _update(
    book: Book,
    state: np.record,
    bar: np.ndarray,
    kind: int,
    side: int,
    price: float,
    size: float,
) -> None:
    """Set a level, and count its change as size added, traded or cancelled."""
    levels, half, key = book.levels, half_of(side), side * price
    place, exists = find_level(book, half, key)
    at, fresh = np.uint64(place), 0.0
    if kind == UPDATE:
        change, traded = size, 0.0
        if exists:
            change -= levels[half, SIZE, at]
            traded = _traded_away(levels, half, at, -change, state.message_number)
            in_bar = levels[half, _FRESH_IN, at] == state.bar_number
            fresh = levels[half, _FRESH, at] * in_bar
        added, cancelled = max(change, 0.0), max(-change - traded, 0.0)
        # A feed of levels does not say whose order went, so the newest is assumed.
        fleeting = min(cancelled, fresh)
        fresh = min(fresh + added - fleeting, size)
        bar[_ADDED + half] += added
        bar[_CANCELLED + half] += cancelled
        bar[_FLEETING] += fleeting
        bar[_MESSAGES] += 1
    set_level(book, half, place, exists, key, size)
    if size > 0:
        levels[half, _FRESH, at], levels[half, _FRESH_IN, at] = fresh, state.bar_number


@kernel(inline="always")
def _traded_away(
    levels: np.ndarray, half: int, at: np.uint64, fall: float, message: int
) -> float:
    """Return how much of a level's fall is due to trades.

    Trades explain only the first message that updates their level after them.
    """
    if levels[half, _TRADED, at] == 0:
        return 0.0
    if levels[half, _SHOWN_IN, at] == 0:
        levels[half, _SHOWN_IN, at] = message
    elif levels[half, _SHOWN_IN, at] != message:
        levels[half, _TRADED, at] = 0.0
    traded: float = min(max(fall, 0.0), levels[half, _TRADED, at])
    levels[half, _TRADED, at] -= traded
    return traded


@kernel(inline="always")
def _end_message(book: Book, state: np.record, bar: np.ndarray) -> None:
    """Look at the book, which is now at rest."""
    state.order_price[0] = state.order_price[1] = state.order_price[2] = 0.0
    whole = is_whole(book)
    crossed = not whole and has_both_sides(book)
    state.crossings += crossed and not state.crossed
    state.crossed = crossed
    if whole:
        (bid, bid_size), (ask, ask_size) = level(book, BIDS, 0), level(book, ASKS, 0)
        _mark(bar, (bid + ask) / 2, not state.priced_by_mid)
        state.priced_by_mid = True
        if state.quoted:
            # Cont, Kukanov and Stoikov (2014), "The price impact of order book events".
            quote, size = state.quote, state.quote_size
            bar[_FLOW_IMBALANCE] += (
                (bid >= quote[BIDS]) * bid_size
                - (bid <= quote[BIDS]) * size[BIDS]
                - (ask <= quote[ASKS]) * ask_size
                + (ask >= quote[ASKS]) * size[ASKS]
            )
        state.quote[BIDS], state.quote_size[BIDS] = bid, bid_size
        state.quote[ASKS], state.quote_size[ASKS] = ask, ask_size
    state.quoted = whole


@kernel(_nrt=False)
def _close_bar(book: Book, state: np.record, bar: np.ndarray, out: np.ndarray) -> bool:
    """Write the bar with its closing book to `out`, unless it has no price."""
    state.in_bar = False
    if np.isnan(bar[_CLOSE]):
        state.unpriced_bars += 1
        return False
    bar[_TRADE_GAP] /= bar[_TRADE_COUNT] - (state.bar_number == 1)
    if is_whole(book):
        for half in (BIDS, ASKS):
            bar[_QUOTE + half], bar[_DEPTH + half] = state.quote[half], 0.0
            for rank in range(min(BOOK_LEVELS, book.depth[half])):
                column = _LEVELS + 4 * rank + 2 * half
                bar[column], bar[column + 1] = level(book, half, rank)
                bar[_DEPTH + half] += bar[column + 1]
        bids, asks = bar[_DEPTH + BIDS], bar[_DEPTH + ASKS]
        bar[_IMBALANCE] = (bids - asks) / (bids + asks)
        quote, size = state.quote, state.quote_size
        weighted = quote[BIDS] * size[ASKS] + quote[ASKS] * size[BIDS]
        bar[_MICRO_PRICE] = weighted / (size[BIDS] + size[ASKS])
    for column in range(len(bar)):
        out[column] = bar[column]
    return True
