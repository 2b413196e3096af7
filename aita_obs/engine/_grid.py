"""Many runs on one tape, with a value for each day and none for each bar."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Settings
from aita_obs.engine._lanes import MOST_LANES, trade_in_lanes
from aita_obs.engine._plan import TRADE, orders, plan, waits_after
from aita_obs.engine._settle import BOOKING, SAFE_LOSS, settle, until_ruin
from aita_obs.engine._survey import COURSE, STATS, survey
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Exits, Terms

RUN = np.dtype(
    [("grade", int), *Exits.__annotations__.items(), *Terms.__annotations__.items()],
    align=True,
)
# Below this many orders in all, threads cost what they save.
_WORTH_THREADS = 200_000
_CHUNKS_A_THREAD = 4
_WORTH_LANES = 6
_Orders = tuple[np.ndarray, np.ndarray, np.ndarray]  # Bars, sides and grades.


def describe_runs(
    grade: np.ndarray, values: Mapping[str, Any], causal: bool, gross: bool = False
) -> np.ndarray:
    """Return a `RUN` for each grade, from settings that are single values or arrays."""
    terms = Terms.under(values, causal)
    fields = (grade, *Exits.under(values, causal), *(terms.gross() if gross else terms))
    runs = np.empty(len(grade), RUN)
    for name, field in zip(RUN.names or (), fields, strict=True):
        runs[name] = field
    return runs


def account_many(
    tape: Tape,
    marks: np.ndarray,
    sides: np.ndarray,
    grades: np.ndarray,
    runs: np.ndarray,
    settings: Settings,
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Plan and account for each of `runs`, exactly as `plan_trades` and `account` do.

    Parameters
    ----------
    marks : int array of shape (n_marks,)
        The bars at whose closes equity is wanted.
    sides, grades : arrays of shape (n_bars,)
        A bar gives its side as a signal to the runs whose grade it reaches.
    settings : Settings
        The protocol and the delay, which all the runs share.

    Returns
    -------
    gross, net : `STATS` arrays of shape (n_runs,)
        Of `gross`, only what `measure` reads is meaningful.
    equity : array of shape (n_runs, n_marks)
    """
    raised = np.flatnonzero((grades >= runs["grade"].min()) & (sides != 0))
    raised, bars = orders(tape, raised, settings)
    every_order = bars, sides[raised].astype(np.int8), grades[raised]
    gross, net = np.zeros(len(runs), STATS), np.zeros(len(runs), STATS)
    outputs = gross, net, np.empty((len(runs), len(marks)))
    threads = threads if len(runs) * len(bars) > _WORTH_THREADS else 1
    inputs, left = (tape, every_order, runs, marks), np.ones(len(runs), np.bool_)
    places, groups = _in_lanes(runs)
    _share_out(partial(_together, *inputs, *outputs, left, places), groups, threads)
    _share_out(partial(_one_by_one, *inputs, *outputs), np.flatnonzero(left), threads)
    return outputs


def _in_lanes(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the runs that lanes can take, and each group among them."""
    usual = np.minimum(runs["stop_loss"], runs["take_profit"]) == np.inf
    usual &= (runs["carry_per_day"] == 0) & ~runs["close_to_close"]
    places = np.flatnonzero(usual)
    places = places[np.lexsort((runs["hold_bars"][places], runs["grade"][places]))]
    grade = runs["grade"][places]
    nth = np.arange(len(places)) - np.searchsorted(grade, grade)
    edges = np.append(np.flatnonzero(nth % MOST_LANES == 0), len(places))
    groups = np.column_stack([edges[:-1], edges[1:]])
    return places, groups[np.diff(edges) >= _WORTH_LANES]


def _share_out(
    compute: Callable[[np.ndarray], None], work: np.ndarray, threads: int
) -> None:
    if min(threads, len(work)) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(compute, np.array_split(work, _CHUNKS_A_THREAD * threads)))
    elif len(work):
        compute(work)


@kernel()
def _orders_of(every_order: _Orders, grade: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the bars and sides of the orders that reach `grade`."""
    every_bar, every_side, grades = every_order
    bars, sides = np.empty(grades.size, np.int64), np.empty(grades.size, np.int8)
    count = 0
    for order in range(grades.size):
        bars[count], sides[count] = every_bar[order], every_side[order]
        count += grades[order] >= grade
    return bars[:count], sides[:count]


@kernel()
def _together(
    tape: Tape,
    every_order: _Orders,
    runs: np.ndarray,
    marks: np.ndarray,
    gross: np.ndarray,
    net: np.ndarray,
    curves: np.ndarray,
    left: np.ndarray,
    ordered: np.ndarray,
    groups: np.ndarray,
) -> None:
    """Trade `groups` of the `ordered` runs in lanes, and strike them from `left`."""
    for first, last in groups:
        places = ordered[first:last]
        bars, sides = _orders_of(every_order, runs[places[0]]["grade"])
        trade_in_lanes(tape, bars, sides, runs, marks, curves, net, places, left)
        for place in places:
            gross[place] = net[place]
            gross[place]["equity"] = net[place]["free_equity"]


@kernel()
def _one_by_one(
    tape: Tape,
    every_order: _Orders,
    runs: np.ndarray,
    marks: np.ndarray,
    gross: np.ndarray,
    net: np.ndarray,
    curves: np.ndarray,
    places: np.ndarray,
) -> None:
    """Trade the runs at `places`, sharing the work that neighbours can."""
    room = every_order[0].size
    planned, courses = np.empty(room, TRADE), np.empty(room, COURSE)
    surveyed, unbooked = np.zeros(1, STATS), np.empty(0, BOOKING)
    grade, exits = -1, Exits(0, 0.0, 0.0, False)
    for place in places:
        run, last = runs[place], exits
        stop_loss, take_profit = run["stop_loss"], run["take_profit"]
        exits = Exits(run["hold_bars"], stop_loss, take_profit, run["close_to_close"])
        regraded = run["grade"] != grade
        if regraded:
            grade = run["grade"]
            bars, sides = _orders_of(every_order, grade)
            waits = waits_after(tape, bars, sides)
        if regraded or stop_loss < last.stop_loss or take_profit < last.take_profit:
            clear = bars + tape.late
        if regraded or exits != last:
            trades = planned[: plan(tape, bars, sides, waits, clear, exits, planned)]
            survey(tape, trades, courses, surveyed[0])

        terms, net[place] = _terms_of(runs, place), surveyed[0]
        stats = net[place]
        settle(tape, trades, courses, terms, marks, curves[place], unbooked, stats)
        gross[place] = surveyed[0]
        free = gross[place]
        free["equity"] = stats["free_equity"]
        if stats["ruined"]:
            until_ruin(tape, trades, stats)
        # Where neither run comes near ruin, both make the same trades.
        if stats["ruined"] or terms.size * free["deepest"] <= -SAFE_LOSS:
            terms = Terms(terms.cash, terms.size, 0.0, 0.0, 0.0, 0.0, False, False)
            settle(tape, trades, courses, terms, marks[:0], np.empty(0), unbooked, free)
            if free["ruined"]:
                until_ruin(tape, trades, free)


@kernel()
def final_equities(tape: Tape, trades: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return what one plan leaves on the terms of each `RUN`."""
    courses, stats = np.empty(trades.size, COURSE), np.zeros(1, STATS)
    survey(tape, trades, courses, stats[0])
    marks, curve, unbooked = np.empty(0, np.int64), np.empty(0), np.empty(0, BOOKING)
    equity = np.empty(runs.size)
    for place in range(runs.size):
        terms = _terms_of(runs, place)
        settle(tape, trades, courses, terms, marks, curve, unbooked, stats[0])
        equity[place] = stats[0]["equity"]
    return equity


@kernel()
def _terms_of(runs: np.ndarray, place: int) -> Terms:
    run = runs[place]
    return Terms(
        run["cash"],
        run["size"],
        run["entry_rate"],
        run["exit_rate"],
        run["per_order"],
        run["carry_per_day"],
        run["book_costs"],
        run["costs_aside"],
    )
