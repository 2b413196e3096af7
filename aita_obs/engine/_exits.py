"""Leaving a position: on an order, when its time is up, at a level, or at an end."""

from aita_obs.engine._account import Fill, apply_fill
from aita_obs.engine._costs import maker_cost
from aita_obs.engine._inner import inner
from aita_obs.engine._levels import opens_beyond
from aita_obs.engine._limits import cancel, is_beyond, limit_price, rest, withdraw
from aita_obs.engine._market import HAS_BAR, OPEN, price_at
from aita_obs.engine._market_orders import at_market
from aita_obs.engine._state import HOLD, NO_REASON, TAKE_PROFIT, Run
from aita_obs.engine.ticks._taking import stamp_open, watches_prints


@inner
def set_due(run: Run, instrument: int, bar: int) -> None:
    """Set the bar at which a position's time is up."""
    market, position = run.market, run.positions[instrument]
    row = min(max(bar - market.first_bar[instrument], 0), market.step_of.shape[0] - 1)
    position["due_bar"], position["due_step"] = bar, market.step_of[row, instrument]


@inner
def exit_if_due(run: Run, step: int, instrument: int, moment: int) -> bool:
    """Close an open position that must leave at this moment, and say if it did."""
    position = run.positions[instrument]
    reason = position["exit_reason"]
    if reason == NO_REASON and position["due_step"] == step:
        waits = run.rules["limit_exits"] and _rests_to_exit(
            run, step, instrument, moment
        )
        reason = NO_REASON if waits else HOLD
    watched = run.watches_levels and moment == OPEN
    watched = watched and not watches_prints(run.market.ticks, run, step)
    if reason == NO_REASON and watched and run.market.flags[step, instrument] & HAS_BAR:
        reason = opens_beyond(run, step, instrument)
    if reason == NO_REASON:
        return False
    position["exit_reason"] = NO_REASON
    close_position(run, step, instrument, moment, reason)
    return True


@inner
def close_position(
    run: Run, step: int, instrument: int, moment: int, reason: int
) -> None:
    """Close a position at a bar's open or close."""
    position = run.positions[instrument]
    units, price = -position["units"], price_at(run.market, step, instrument, moment)
    # A target is a resting order, but the legs of a pair only fill at market.
    maker = reason == TAKE_PROFIT and not run.is_pair
    if maker:
        stamp_open(run.market.ticks, run, step)
        cost = maker_cost(run, units, price)
        fill = Fill(units, price, cost, moment, False, True, reason)
    else:
        fill = at_market(run.market.ticks, run, step, instrument, moment, units, reason)
    cancel(run, instrument)
    apply_fill(run, step, instrument, fill, -position["side"])


@inner
def close_out(run: Run, step: int, instrument: int, moment: int, reason: int) -> None:
    """Close any position and cancel any order, as at the end of a session."""
    cancel(run, instrument)
    if run.positions[instrument]["side"]:
        close_position(run, step, instrument, moment, reason)


@inner
def _rests_to_exit(run: Run, step: int, instrument: int, moment: int) -> bool:
    """Place a limit order for an exit whose time is up, and say whether it rests.

    It does not if it can fill at once, or if an earlier one has just expired.
    """
    position = run.positions[instrument]
    side = -position["side"]
    if position["resting_side"] == side:
        withdraw(run, instrument)
        return False
    limit = limit_price(run, side, run.market.close[step - 1, instrument])
    on_bars = run.market.ticks is None
    if on_bars and is_beyond(
        side, price_at(run.market, step, instrument, moment), limit
    ):
        return False
    cancel(run, instrument)
    rest(run, step, instrument, moment, side, abs(position["units"]), limit)
    set_due(run, instrument, position["rests_until"])
    return True
