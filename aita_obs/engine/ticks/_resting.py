"""A run's resting orders, stops and targets, read from the tables of its ticks."""

from aita_obs.engine._account import Fill, apply_fill
from aita_obs.engine._costs import maker_cost, taker_fee
from aita_obs.engine._exits import set_due
from aita_obs.engine._inner import inner, rare
from aita_obs.engine._limits import cancel, rests_to_enter, withdraw
from aita_obs.engine._market import CLOSE, OPEN
from aita_obs.engine._state import HOLD, NO_REASON, STOP_LOSS, TAKE_PROFIT, Run
from aita_obs.engine.ticks._tables import RESTED, TickTables
from aita_obs.engine.ticks._taking import (
    close_ns,
    cost_on_book,
    first_after,
    note_fill_time,
    order_id,
    watches_prints,
)


@inner
def trade_ticks(ticks: TickTables | None, run: Run, step: int, moment: int) -> None:
    """Fill what the ticks reach, up to a step's `CLOSE`, or until its orders arrive.

    A cancellation takes as long as an order, so an order can still fill on its way.
    """
    if ticks is not None:
        _trade_ticks(ticks, run, step, moment)


@rare
def _trade_ticks(ticks: TickTables, run: Run, step: int, moment: int) -> None:
    position = run.positions[0]
    until = close_ns(run, step) - 1 if moment == CLOSE else ticks.arrives_ns[step]
    row = 0
    if position["resting_side"]:
        # An order that has just been sent has no fill before it arrives.
        since = position["offered_ns"] or ticks.arrives_ns[step] - 1
        row, position["offered_ns"] = first_after(ticks.fills, since), max(since, until)
    while True:
        row = _next_offer(ticks, run, row, until)
        if position["side"] and run.watches_levels and watches_prints(ticks, run, step):
            _watch_levels(ticks, run, step, moment, until, row)
        if row < 0 or not position["resting_side"]:
            break
        _fill_resting(ticks, run, step, moment, row)
        row += 1
    expired = run.market.bar_at[step, 0] >= position["rests_until"]
    if moment == OPEN and expired and rests_to_enter(run, 0):
        cancel(run, 0)


@inner
def _next_offer(ticks: TickTables, run: Run, first: int, until_ns: int) -> int:
    """Return the next row that offers the resting order some units, or -1."""
    position = run.positions[0]
    if not position["resting_side"]:
        return -1
    kind = 1
    while ticks.offsets[kind - 1] != run.rules["limit_offset"]:
        kind += 1
    own = order_id(ticks, position["placed_step"], kind, position["resting_side"])
    for row in range(first, ticks.fills.size):
        if ticks.fills[row]["time"] > until_ns:
            break
        if ticks.fills[row]["id"] == own:
            return row
    return -1


@inner
def _fill_resting(
    ticks: TickTables, run: Run, step: int, moment: int, row: int
) -> None:
    """Fill as much of the resting order as is offered. It pays its fixed fee once."""
    position, offer = run.positions[0], ticks.fills[row]
    side, price = position["resting_side"], offer["price"]
    enters, is_first = rests_to_enter(run, 0), not position["partly_filled"]
    if not enters:
        position["resting_units"] = abs(position["units"])
    elif is_first:
        # The stake was reserved at the bar's limit, before the quote was known.
        position["resting_units"] *= position["limit_price"] / price
    units = min(position["resting_units"], offer["units"])
    position["resting_units"] -= units
    position["limit_price"], position["partly_filled"] = price, 1
    if position["resting_units"] == 0:
        withdraw(run, 0)

    maker = offer["source"] == RESTED
    if maker:
        cost = maker_cost(run, units, price)
    else:
        cost = cost_on_book(ticks, run, step, side * units, price)
    cost -= 0.0 if is_first else run.rules["fee_per_order"]
    note_fill_time(position, offer["time"], maker)
    at, reason = (OPEN, NO_REASON) if enters else (moment if maker else OPEN, HOLD)
    apply_fill(
        run, step, 0, Fill(side * units, price, cost, at, True, maker, reason), side
    )
    if enters and is_first:
        set_due(run, 0, run.market.bar_at[step, 0] + run.rules["hold_bars"])


@inner
def _watch_levels(
    ticks: TickTables, run: Run, step: int, moment: int, until_ns: int, offer: int
) -> None:
    """Leave at the first trade that reaches a level, before the row `offer` fills.

    Of the trades with that row's stamp, an entry comes first, and then a stop. Of a
    target and a resting exit, the price meets the nearer one first.
    """
    position = run.positions[0]
    side, target_until = position["side"], until_ns
    target = position["entry_level"] * (1 + side * run.rules["take_profit"])
    if offer >= 0:
        until_ns = ticks.fills[offer]["time"] - rests_to_enter(run, 0)
        target_until = until_ns - (side * (target - ticks.fills[offer]["price"]) >= 0)
    for row in range(
        first_after(ticks.prints, position["watched_ns"]), ticks.prints.size
    ):
        time, price = ticks.prints[row]["time"], ticks.prints[row]["price"]
        if time > until_ns:
            break
        fell, rose = price <= position["floor"], price >= position["ceiling"]
        if fell if side > 0 else rose:
            _leave(run, step, moment, time, price, STOP_LOSS)
            return
        if (fell or rose) and position["entered_ns"] < time <= target_until:
            _leave(run, step, moment, time, target, TAKE_PROFIT)
            return
    position["watched_ns"] = max(position["watched_ns"], min(until_ns, target_until))


@inner
def _leave(
    run: Run, step: int, moment: int, time_ns: int, price: float, reason: int
) -> None:
    position, maker = run.positions[0], reason == TAKE_PROFIT
    side, units = -position["side"], -position["units"]
    if reason == STOP_LOSS and run.rules["stop_at_level"]:
        level = position["entry_level"] * (1 + side * run.rules["stop_loss"])
        run.account["overshoot_sum"] += side * (price - level) / position["entry_price"]
        price = level
    cost = maker_cost(run, units, price) if maker else taker_fee(run, 0, units, price)
    cancel(run, 0)
    note_fill_time(position, time_ns, False)
    apply_fill(
        run, step, 0, Fill(units, price, cost, moment, True, maker, reason), side
    )
