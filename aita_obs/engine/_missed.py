"""What the limit entries that did not fill would have returned at market."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._exits import set_due
from aita_obs.engine._inner import inner
from aita_obs.engine._levels import exit_in_bar, first_reach, opens_beyond
from aita_obs.engine._market import CLOSE, ENDS_DATA, ENDS_SESSION, OPEN, MarketArrays
from aita_obs.engine._market_orders import fill_moment, price_at
from aita_obs.engine._rules import changed
from aita_obs.engine._state import NO_REASON, Logs, Run, State, run_of
from aita_obs.engine._trades import open_trade, trade_return


def missed_returns(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    state: State,
    logs: Logs,
) -> np.ndarray:
    """Return, for each run, the sum of its missed entries' gross returns.

    Each is traded alone: it fills at market where it arrived, and leaves when its time
    is up, at a level, on the next order for the other side, or at an end.
    """
    counts = state.accounts["missed_entries"].copy()
    sums = np.zeros(len(rules))
    if logs.missed.size and counts.any():
        scratch = State.initial(rules, market.close.shape[1])
        at_market = changed(rules, limit_entries=False)
        _sum_returns(
            MarketArrays(*market), orders, at_market, scratch, logs, counts, sums
        )
    return sums


@kernel(_nrt=False)
def _sum_returns(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    scratch: State,
    logs: Logs,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    for n in range(rules.size):
        run = run_of(market, rules[n], scratch, logs, n, 0)
        sums[n] = _sum_for_run(run, orders, counts[n])


@inner
def _sum_for_run(run: Run, orders: np.ndarray, count: int) -> float:
    total, later, scheduled = 0.0, 0, 0
    for missed in run.missed[:count]:
        step = missed["step"]
        later = _first_after(orders["step"], later, step)
        scheduled = _first_after(run.market.scheduled, scheduled, step - 1)
        total += _return_alone(run, missed, orders[later:], scheduled)
    return total


@inner
def _first_after(steps: np.ndarray, near: int, step: int) -> int:
    """Find the first of `steps` above `step`. Entries are missed nearly in order."""
    while near and steps[near - 1] > step:
        near -= 1
    while near < steps.size and steps[near] <= step:
        near += 1
    return near


@inner
def _return_alone(
    run: Run, missed: np.void, later: np.ndarray, scheduled: int
) -> float:
    market = run.market
    step, instrument, side = missed["step"], missed["instrument"], missed["side"]
    moment = fill_moment(run, instrument)
    entry_price = price_at(market, step, instrument, moment)
    open_trade(run, step, instrument, moment, side, 1.0, entry_price)
    set_due(run, instrument, market.bar_at[step, instrument] + run.rules["hold_bars"])

    leaves, leaves_at = run.positions[instrument]["due_step"], moment
    for order in later:
        if order["step"] >= leaves:
            break
        if order["instrument"] == instrument and order["weight"] * side <= 0:
            leaves = order["step"]
    for end in market.scheduled[scheduled:]:
        if end >= leaves:
            break
        if market.flags[end, instrument] & (ENDS_SESSION | ENDS_DATA):
            leaves, leaves_at = end, CLOSE

    exit_price = price_at(market, leaves, instrument, leaves_at)
    if run.watches_levels:
        reached = first_reach(run, instrument, step + moment, leaves + leaves_at)
        if reached < leaves + leaves_at:
            exit_price = exit_in_bar(run, reached, instrument)[1]
            if moment == OPEN and opens_beyond(run, reached, instrument) != NO_REASON:
                exit_price = market.open[reached, instrument]
    return trade_return(side, entry_price, exit_price)
