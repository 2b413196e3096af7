"""What orders would have returned if each had been traded alone, at market."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._exits import set_due
from aita_obs.engine._inner import inner
from aita_obs.engine._levels import exit_in_bar, first_reach, opens_beyond
from aita_obs.engine._market import (
    CLOSE,
    ENDS_DATA,
    ENDS_SESSION,
    OPEN,
    MarketArrays,
    price_at,
)
from aita_obs.engine._market_orders import fill_moment
from aita_obs.engine._orders import ORDER
from aita_obs.engine._rules import changed
from aita_obs.engine._state import ALL_FEATURES, NO_REASON, Logs, Run, State, run_of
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
    if not (logs.missed.size and counts.any()):
        return np.zeros(len(rules))
    return _trade_alone(market, orders, rules, logs, counts)[0]


def returns_alone(
    market: MarketArrays, orders: np.ndarray, rules: np.ndarray
) -> np.ndarray:
    """Return each order's gross return, as if there were no other order.

    The market must reach the bar at which each one's time is up.
    """
    logs = Logs.empty(1, np.empty(0, np.int64), len(orders), missed=True)
    entries = logs.missed[0]
    entries["step"], entries["instrument"] = orders["step"], orders["instrument"]
    entries["side"] = np.sign(orders["weight"])
    no_reversals = np.empty(0, ORDER)
    return _trade_alone(market, no_reversals, rules, logs, np.array([len(orders)]))[1]


def _trade_alone(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    logs: Logs,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Trade `logs.missed`. Return each run's sum of returns, and the last run's own."""
    scratch = State.initial(rules, market.close.shape[1])
    at_market = changed(rules, limit_entries=False)
    sums, returns = np.zeros(len(rules)), np.empty(counts.max())
    _sum_returns(
        MarketArrays(*market), orders, at_market, scratch, logs, counts, sums, returns
    )
    return sums, returns[: counts[-1]]


@kernel(_nrt=False)
def _sum_returns(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    scratch: State,
    logs: Logs,
    counts: np.ndarray,
    sums: np.ndarray,
    returns: np.ndarray,
) -> None:
    for n in range(rules.size):
        account, positions = scratch.accounts[n], scratch.positions[n]
        run = run_of(
            market, orders, rules[n], account, positions, logs, n, 0, ALL_FEATURES
        )
        sums[n] = _sum_for_run(run, returns[: counts[n]])


@inner
def _sum_for_run(run: Run, returns: np.ndarray) -> float:
    total, later, scheduled = 0.0, 0, 0
    for row in range(returns.size):
        missed = run.missed[row]
        step = missed["step"]
        later = _first_after(run.orders["step"], later, step)
        scheduled = _first_after(run.market.scheduled, scheduled, step - 1)
        returns[row] = _return_alone(run, missed, later, scheduled)
        total += returns[row]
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
def _return_alone(run: Run, missed: np.void, later: int, scheduled: int) -> float:
    """`later` and `scheduled` are the rows of the next order and scheduled step."""
    market = run.market
    step, instrument, side = missed["step"], missed["instrument"], missed["side"]
    moment = fill_moment(run, instrument)
    entry_price = price_at(market, step, instrument, moment)
    set_due(run, instrument, market.bar_at[step, instrument] + run.rules["hold_bars"])

    leaves, leaves_at = run.positions[instrument]["due_step"], moment
    for row in range(max(later, 0), run.orders.size):
        order = run.orders[row]
        if order["step"] >= leaves:
            break
        if order["instrument"] == instrument and order["weight"] * side <= 0:
            leaves = order["step"]
    for row in range(max(scheduled, 0), market.scheduled.size):
        end = market.scheduled[row]
        if end >= leaves:
            break
        if market.flags[end, instrument] & (ENDS_SESSION | ENDS_DATA):
            leaves, leaves_at = end, CLOSE

    exit_price = price_at(market, leaves, instrument, leaves_at)
    if run.watches_levels:
        open_trade(run, step, instrument, moment, side, 1.0, entry_price)
        reached = first_reach(run, instrument, step + moment, leaves + leaves_at)
        if reached < leaves + leaves_at:
            exit_price = exit_in_bar(run, reached, instrument)[1]
            if moment == OPEN and opens_beyond(run, reached, instrument) != NO_REASON:
                exit_price = market.open[reached, instrument]
    return trade_return(side, entry_price, exit_price)
