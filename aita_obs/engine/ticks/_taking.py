"""A run's market orders, read from the tables of its ticks.

A function that the engine calls takes the tables as an argument. Where that is None,
numba leaves out all that follows the test of it, so a run on bars compiles none of it.
"""

import numpy as np

from aita_obs.engine._account import Fill
from aita_obs.engine._costs import taker_cost, taker_fee
from aita_obs.engine._inner import inner, rare
from aita_obs.engine._market import CLOSE, OPEN
from aita_obs.engine._state import Run
from aita_obs.engine.ticks._tables import AT_TRADE, BEYOND_BOOK, TickTables


@inner
def watches_prints(ticks: TickTables | None, run: Run, step: int) -> bool:
    """Say whether stops and targets watch the market's trades, and not the bars."""
    if ticks is None:
        return False
    return ticks.first_print_ns < close_ns(run, step)


@inner
def stamp_open(ticks: TickTables | None, run: Run, step: int) -> None:
    """Stamp a fill at a bar's open."""
    if ticks is not None:
        run.positions[0]["filled_ns"] = ticks.arrives_ns[step]


@inner
def close_ns(run: Run, step: int) -> int:
    return int(run.market.time[step] + run.market.interval_ns)


@inner
def order_id(ticks: TickTables, run_step: int, kind: int, side: int) -> int:
    """Number an order. `kind` is 0 at market, and counts the offsets from 1."""
    kinds = 1 + ticks.offsets.size
    return int(2 * (run_step * kinds + kind) + (side < 0))


@rare
def first_after(log: np.ndarray, time_ns: int) -> int:
    """Return the first row of a log that is stamped after `time_ns`."""
    low, high = 0, log.size
    while low < high:
        middle = (low + high) // 2
        if log[middle]["time"] <= time_ns:
            low = middle + 1
        else:
            high = middle
    return low


@rare
def _first_level(ticks: TickTables, run: Run, step: int, side: int) -> int:
    """Return the first row of a step's market order, or -1 if it met no price."""
    fills, arrives = ticks.fills, ticks.arrives_ns[step]
    own = order_id(ticks, run.first_step + step, 0, side)
    latest = max(close_ns(run, step), arrives + run.market.interval_ns)
    for row in range(first_after(fills, arrives - 1), fills.size):
        if fills[row]["id"] == own:
            return row
        if fills[row]["time"] > latest:
            break
    return -1


@inner
def best_price(
    ticks: TickTables | None, run: Run, step: int, side: int, on_bars: float
) -> float:
    """Return the price at which a step's market order begins to fill."""
    if ticks is None:
        return on_bars
    row = _first_level(ticks, run, step, side)
    return float(run.market.close[step, 0] if row < 0 else ticks.fills[row]["price"])


@rare
def take(ticks: TickTables, run: Run, step: int, units: float, reason: int) -> Fill:
    """Fill a market order at the mean price of the levels that it takes.

    That price includes the spread. An order that meets neither a whole book nor a
    trade in its bar fills at the bar's close, and pays the spread as it would on bars.
    """
    fills, position = ticks.fills, run.positions[0]
    first = _first_level(ticks, run, step, 1 if units > 0 else -1)
    if first < 0:
        price = run.market.close[step, 0]
        note_fill_time(position, close_ns(run, step) - 1, False)
        cost = taker_cost(run, step, 0, CLOSE, units, price)
        return Fill(units, price, cost, OPEN, False, False, reason)

    best, left, extra, row = fills[first]["price"], abs(units), 0.0, first
    while True:
        level = fills[row]
        row += 1
        is_last = row == fills.size or fills[row]["id"] != level["id"]
        taken = left if is_last else min(left, level["units"])
        if taken == left:
            beyond = level["source"] == BEYOND_BOOK or left > level["units"]
            run.account["too_deep"] += beyond and level["source"] != AT_TRADE
        extra += taken * (level["price"] - best)
        left -= taken
        if left <= 0:
            break
    price = best + extra / abs(units) if extra else best
    note_fill_time(position, level["time"], level["source"] == AT_TRADE)
    if level["source"] == AT_TRADE:
        cost = taker_cost(run, step, 0, OPEN, units, price)
    else:
        cost = cost_on_book(ticks, run, step, units, price)
    return Fill(units, price, cost, OPEN, False, False, reason)


@rare
def cost_on_book(
    ticks: TickTables, run: Run, step: int, units: float, price: float
) -> float:
    """Return the fee for taking signed `units`, and note what they cost beyond the mid.

    A gross run fills at the same price, so that its stops and targets lie where the
    net run's do, and gets that spread back.
    """
    ask = best_price(ticks, run, step, 1, price)
    bid = best_price(ticks, run, step, -1, price)
    position, spread = run.positions[0], units * (price - (bid + ask) / 2)
    position["spread"] += spread
    position["fill_spread"] = spread
    refund = 0.0 if run.rules["pays_tick_spread"] else spread
    return taker_fee(run, 0, units, price) - refund


@inner
def note_fill_time(position: np.void, time_ns: int, in_message: bool) -> None:
    """Stamp the coming fill. If it opens a trade, the levels are watched from then.

    A fill `in_message` may be followed by more trades with the same stamp.
    """
    position["filled_ns"] = time_ns
    if position["side"] == 0:
        position["entered_ns"], position["watched_ns"] = time_ns, time_ns - in_message
