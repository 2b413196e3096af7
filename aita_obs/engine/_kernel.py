"""The engine's one loop. It trades at each event, and only marks the steps between."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._account import equity_at, pay_funding, ruin_level
from aita_obs.engine._entries import enter, instrument_of, receive, renew
from aita_obs.engine._exits import close_out, declare_ruin, exit_if_due, set_due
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
from aita_obs.engine._spans import Span, span_from
from aita_obs.engine._state import END_OF_DATA, SESSION_END, Logs, Run, State, run_of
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

    `orders` are in order of time. `first_step` counts the steps that the runs took
    before the market's own first.
    """
    span = span_from(market, orders, logs.marked_steps, first, last)
    while span.first < last:
        for n in range(rules.size):
            run = run_of(market, rules[n], state, logs, n, first_step)
            advance_run(run, orders, span, logs.marked_steps, logs.equity[n])
        span = span_from(market, orders, logs.marked_steps, span.last, last)


@inner
def advance_run(
    run: Run,
    orders: np.ndarray,
    span: Span,
    marked_steps: np.ndarray,
    equity: np.ndarray,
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
            if next_order < orders.size:
                step = min(step, orders[next_order]["step"])
            step = _next_event(run, untraded, step)
            # A signal that only restarts a count moves no money, so it needs no marks.
            arrives = next_order < orders.size and orders[next_order]["step"] == step
            if (
                arrives
                and step < last
                and _is_quiet(run)
                and renew(run, orders[next_order])
            ):
                next_order += 1
                continue

        solvent_to = step
        if unmarked < step and (marked_steps.size or not survives_any_close(run)):
            solvent_to = mark_closes(run, unmarked, step)
        while next_mark < marked_steps.size and marked_steps[next_mark] < solvent_to:
            equity[next_mark] = equity_at(run, marked_steps[next_mark], CLOSE)
            next_mark += 1
        unmarked = solvent_to
        if solvent_to < step:
            declare_ruin(run, solvent_to, CLOSE)
        elif step < last:
            arrived = next_order
            while next_order < orders.size and orders[next_order]["step"] == step:
                next_order += 1
            scheduled = market.scheduled[next_scheduled] == step
            _trade_step(run, max(step, 0), orders[arrived:next_order], scheduled)
            next_scheduled += scheduled
            untraded = step + 1


@inner
def _is_quiet(run: Run) -> bool:
    """Say whether one instrument trades, and only an order or its time can move it."""
    watched = run.watches_levels or run.account["resting_orders"] > 0
    return run.positions.size == 1 and not watched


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
def _trade_step(run: Run, step: int, orders: np.ndarray, scheduled: bool) -> None:
    """Trade one step in the order of time: its open, its range, and its close."""
    market, instruments = run.market, range(run.positions.size)
    if scheduled and market.funding.size and run.rules["pays_funding"]:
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
        if moment == OPEN or run.rules["fill_at_close"] or not market.all_have_opens:
            _trade_at(run, step, moment, orders)
        if moment == CLOSE or run.account["ruined"]:
            break
        moment = CLOSE

    if scheduled:
        for instrument in instruments:
            flags = market.flags[step, instrument]
            if flags & ENDS_SESSION and not run.rules["buys_and_holds"]:
                close_out(run, step, instrument, CLOSE, SESSION_END)
            elif flags & ENDS_DATA:
                close_out(run, step, instrument, CLOSE, END_OF_DATA)


@inner
def _trade_at(run: Run, step: int, moment: int, orders: np.ndarray) -> None:
    """Fill the market orders of one moment. Exits come first, and free their stakes."""
    enters = exited = False
    for order in orders:
        if fill_moment(run, instrument_of(run, order)) == moment:
            enters |= receive(run, order)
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
            declare_ruin(run, step, moment)
        elif enters:
            enter(run, step, moment, orders, equity)
