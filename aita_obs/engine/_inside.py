"""What fills inside a bar: resting orders, stops and targets."""

from aita_obs.engine._account import Fill, apply_fill, time_of
from aita_obs.engine._costs import maker_cost, taker_cost
from aita_obs.engine._exits import set_due
from aita_obs.engine._inner import inner
from aita_obs.engine._levels import exit_in_bar
from aita_obs.engine._limits import cancel, rests_to_enter, trades_through, withdraw
from aita_obs.engine._market import CLOSE, OPEN
from aita_obs.engine._state import HOLD, NO_REASON, STOP_LOSS, TAKE_PROFIT, Run
from aita_obs.engine.ticks._resting import trade_ticks
from aita_obs.engine.ticks._taking import watches_prints


@inner
def trade_inside(run: Run, step: int, instrument: int) -> None:
    """Fill what one instrument's bar reaches: an entry first, and then an exit."""
    position, bar = run.positions[instrument], run.market.bar_at[step, instrument]
    if run.market.ticks is not None:
        trade_ticks(run.market.ticks, run, step, CLOSE)
        if watches_prints(run.market.ticks, run, step):
            return
    elif rests_to_enter(run, instrument):
        if trades_through(run, step, instrument):
            _fill_entry(run, step, instrument)
            set_due(run, instrument, bar + run.rules["hold_bars"])
        elif bar + 1 >= position["rests_until"]:
            cancel(run, instrument)
    if position["side"]:
        _exit_inside(run, step, instrument)


@inner
def _fill_entry(run: Run, step: int, instrument: int) -> None:
    position = run.positions[instrument]
    side, price = position["resting_side"], position["limit_price"]
    units = side * position["resting_units"]
    withdraw(run, instrument)
    cost = maker_cost(run, units, price)
    fill = Fill(units, price, cost, OPEN, True, True, NO_REASON)
    apply_fill(run, step, instrument, fill, side)


@inner
def _exit_inside(run: Run, step: int, instrument: int) -> None:
    market, position = run.market, run.positions[instrument]
    side, units = -position["side"], -position["units"]
    reason, price, inside = NO_REASON, 0.0, False
    if run.watches_levels:
        reason, price, inside = exit_in_bar(run, step, instrument)
    maker = reason == TAKE_PROFIT and not run.is_pair
    exit_rests = position["resting_side"] == side and reason != STOP_LOSS
    exit_rests = exit_rests and market.ticks is None
    # Of a target and a resting exit, the price meets the nearer one first.
    nearer = reason == NO_REASON or side * (position["limit_price"] - price) > 0
    if exit_rests and nearer and trades_through(run, step, instrument):
        reason, price, inside, maker = HOLD, position["limit_price"], True, True
    if reason == NO_REASON:
        return

    if maker:
        cost = maker_cost(run, units, price)
    else:
        cost = taker_cost(
            run, step, instrument, OPEN if inside else CLOSE, units, price
        )
    if reason == STOP_LOSS and inside:
        overshoot = side * (market.close[step, instrument] - price)
        run.account["overshoot_sum"] += overshoot / position["entry_price"]
    cancel(run, instrument)
    if market.ticks is not None:
        position["filled_ns"] = time_of(market, step, CLOSE)
    fill = Fill(units, price, cost, CLOSE, inside, maker, reason)
    apply_fill(run, step, instrument, fill, side)
