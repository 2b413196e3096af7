"""The engine's one loop. It trades at each event, and only marks the steps between."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._account import equity_at, pay_funding, ruin_level
from aita_obs.engine._entries import enter, instrument_of, receive, renew
from aita_obs.engine._exits import close_out, exit_if_due, set_due
from aita_obs.engine._inner import inner
from aita_obs.engine._inside import trade_inside
from aita_obs.engine._levels import first_reach
from aita_obs.engine._limits import cancel, rests_to_enter
from aita_obs.engine._market import (
    AFTER_BREAK,
    CLOSE,
    ENDS_DATA,
    ENDS_SESSION,
    HAS_BAR,
    OPEN,
    MarketArrays,
)
from aita_obs.engine._market_orders import fill_moment
from aita_obs.engine._marks import mark_closes, survives_any_close
from aita_obs.engine._rules import NO_LIMIT
from aita_obs.engine._spans import Span, span_from
from aita_obs.engine._state import (
    ALL_FEATURES,
    END_OF_DATA,
    NO_REASON,
    RUIN,
    SESSION_END,
    Logs,
    Run,
    State,
    run_of,
)
from aita_obs.engine.ticks._resting import trade_ticks


@kernel(_nrt=False)
def advance(
    market: MarketArrays,
    orders: np.ndarray,
    rules: np.ndarray,
    state: State,
    logs: Logs,
    first: int,
    last: int,
    first_step: int,
) -> None:
    """Take each run of `rules` and `state` from step `first` up to step `last`.

    `orders` are in order of time, with at most one a step for each instrument.
    `first_step` counts the steps that the runs took before the market's own first.
    """
    span = span_from(market, orders, logs.marked_steps, first, last)
    while span.first < last:
        for n in range(rules.size):
            account, positions = state.accounts[n], state.positions[n]
            run = run_of(
                market,
                orders,
                rules[n],
                account,
                positions,
                logs,
                n,
                first_step,
                ALL_FEATURES,
            )
            advance_run(run, span, logs.marked_steps, logs.equity[n])
        span = span_from(market, orders, logs.marked_steps, span.last, last)


@inner
def advance_run(
    run: Run, span: Span, marked_steps: np.ndarray, equity: np.ndarray
) -> None:
    """Do what `advance` does for one run, and write its `equity` at `marked_steps`."""
    market, account = run.market, run.account
    for instrument in range(run.positions.size):
        set_due(run, instrument, run.positions[instrument]["due_bar"])
    first, last, next_order, next_scheduled, next_mark = span

    # Steps before `untraded` are traded, and those before `unmarked` marked as well.
    unmarked = untraded = first
    while unmarked < last:
        step = last
        if not account["ruined"]:
            step = min(step, market.scheduled[next_scheduled])
            # A signal that only restarts a count moves no money, so it needs no marks.
            # But a level or a resting order might change its position before it comes.
            if not (run.watches_levels or account["resting_orders"]):
                next_order = _after_renewals(run, next_order, step)
            step = _next_event(run, untraded, min(step, _arrival(run, next_order)))

        solvent_to = step
        if unmarked < step and (marked_steps.size or not survives_any_close(run)):
            solvent_to = mark_closes(run, unmarked, step)
        while next_mark < marked_steps.size and marked_steps[next_mark] < solvent_to:
            equity[next_mark] = equity_at(run, marked_steps[next_mark], CLOSE)
            next_mark += 1
        unmarked = solvent_to
        if solvent_to == last:
            break

        moment, scheduled = CLOSE, market.scheduled[next_scheduled] == step
        if solvent_to < step:
            account["ruined"], step = 1, solvent_to
        else:
            arriving = _orders_at(run, next_order, step)
            moment = _trade_step(run, max(step, 0), arriving, scheduled)
            next_order += len(arriving)
            next_scheduled += scheduled
            untraded = step + 1
        if scheduled or account["ruined"]:
            _close_what_ends(run, step, moment)


@inner
def _arrival(run: Run, order: int) -> int:
    """Return the step at which an order arrives, or a later one if there is none."""
    if order < run.orders.size:
        return int(run.orders[max(order, 0)]["step"])
    return NO_LIMIT


@inner
def _orders_at(run: Run, first: int, step: int) -> range:
    """Return the rows of the orders that arrive at `step`, which start at `first`."""
    count = 0
    while count < run.positions.size and _arrival(run, first + count) == step:
        count += 1
    first = max(first, 0)
    # Bounded so, a loop over one instrument's orders compiles to a single test.
    return range(first, first + min(count, run.positions.size))


@inner
def _after_renewals(run: Run, first: int, last: int) -> int:
    """Apply the orders from row `first` that only renew, and return the next row.

    They must come before step `last`, and before their position's time is up.
    """
    for row in range(max(first, 0), run.orders.size):
        order = run.orders[row]
        in_time = order["bar"] <= run.positions[instrument_of(run, order)]["due_bar"]
        if order["step"] >= last or not in_time or not renew(run, order):
            return row
    return run.orders.size


@inner
def _next_event(run: Run, first: int, last: int) -> int:
    """Return the first step from `first` at which a position may act, or `last`."""
    watches_ticks = run.market.ticks is not None and run.watches_levels
    if run.account["resting_orders"] or (watches_ticks and run.positions[0]["side"]):
        return min(first, last)
    for instrument in range(run.positions.size):
        last = min(last, run.positions[instrument]["due_step"])
    if run.watches_levels:
        for instrument in range(run.positions.size):
            if run.positions[instrument]["side"]:
                last = first_reach(run, instrument, first, last)
    return last


@inner
def _trade_step(run: Run, step: int, arriving: range, scheduled: bool) -> int:
    """Trade one step in the order of time: its open, its range, and its close.

    Return the moment at which it stopped, which is the close unless ruin came sooner.
    """
    market, instruments = run.market, range(run.positions.size)
    if scheduled and run.has_funding and run.rules["pays_funding"]:
        for instrument in instruments:
            pay_funding(run, step, instrument)
    if run.account["resting_orders"]:
        for instrument in instruments:
            lapses = market.flags[step, instrument] & AFTER_BREAK
            if lapses and rests_to_enter(run, instrument):
                cancel(run, instrument)
    trade_ticks(market.ticks, run, step, OPEN)

    # As a loop, `_trade_at` is compiled once for both moments.
    moment = OPEN
    while True:
        if moment == CLOSE and (run.watches_levels or run.account["resting_orders"]):
            for instrument in instruments:
                if market.flags[step, instrument] & HAS_BAR:
                    trade_inside(run, step, instrument)
        if moment == OPEN or run.rules["fill_at_close"] or not run.all_have_opens:
            _trade_at(run, step, moment, arriving)
        if moment == CLOSE or run.account["ruined"]:
            return moment
        moment = CLOSE


@inner
def _trade_at(run: Run, step: int, moment: int, arriving: range) -> None:
    """Fill the market orders of one moment. Exits come first, and free their stakes."""
    enters = exited = False
    for row in arriving:
        if fill_moment(run, instrument_of(run, run.orders[row])) == moment:
            enters |= receive(run, run.orders[row])
    for instrument in range(run.positions.size):
        position = run.positions[instrument]
        watched = run.watches_levels and position["side"] != 0
        due = watched or position["due_step"] == step
        if due and fill_moment(run, instrument) == moment:
            exited |= exit_if_due(run, step, instrument, moment)
    # An exit that leaves nothing in the market is judged when its bar is marked.
    exposed = run.account["open_positions"] + run.account["resting_orders"] > 0
    if enters or (exited and exposed):
        equity = equity_at(run, step, moment) - ruin_level(run)
        if equity <= 0:
            run.account["ruined"] = 1
        elif enters:
            enter(run, step, moment, arriving, equity)


@inner
def _close_what_ends(run: Run, step: int, moment: int) -> None:
    """Close everything on ruin, and otherwise where a session or the data ends."""
    for instrument in range(run.positions.size):
        flags, reason = run.market.flags[step, instrument], NO_REASON
        if run.account["ruined"]:
            reason = RUIN
        elif flags & ENDS_SESSION and not run.rules["buys_and_holds"]:
            reason = SESSION_END
        elif flags & ENDS_DATA:
            reason = END_OF_DATA
        if reason != NO_REASON:
            close_out(run, step, instrument, moment, reason)
