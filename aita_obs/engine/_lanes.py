"""Runs that take the same orders, traded side by side in the processor's vector lanes.

A step covers the bars from one order to the next, for all the runs at once. Lanes come
by rising holding time, so those whose time is up within a step are the first ones.

Only the usual is done here. A run that nears ruin is given up, and left to `plan` and
`settle`, which this equals to the bit.
"""

from typing import NamedTuple

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._book import at_best, walk_book
from aita_obs.engine._inner import at, inner
from aita_obs.engine._plan import NEVER, leave_at, waits_after
from aita_obs.engine._settle import SAFE_LOSS, bounded, marked_at, profit_of
from aita_obs.engine._survey import OUT_OF_REACH
from aita_obs.engine._tape import Tape

# No power of two, at which the fields would compete for the same cache sets.
MOST_LANES = 72
_VECTOR = 4
_STEPS_A_CHECK = 32
_FIELDS = (
    *("hold_bars", "size", "entry_fee", "exit_fee", "per_order", "book_costs"),
    # The open trade, and the peak before this step if its bars need a visit, else 0.
    *("price", "scale", "stake", "entry_rate", "base", "exit_impact", "old_peak"),
    # For a lane whose time is up in this step: its exit, and the closes until then.
    *("exit_price", "exit_spread", "worst", "best"),
    # The account. A `margin` of zero or less gives the lane up.
    *("equity", "free_equity", "peak", "lowest", "margin", "trades", "longs"),
    *("bars_held", "return_sum", "return_squares", "wins", "gains", "losses"),
)
# Fields of one record lie at known distances, so the compiler sees that none overlap.
_LANES = np.dtype([(name, np.float64, MOST_LANES) for name in _FIELDS])


class _Step(NamedTuple):
    """An order, and where its position ends or passes to the next if time allows.

    A lane's time is up within the step if it holds for no more than `longest` bars.
    """

    bar: int
    side: int
    leave: int
    late: int
    longest: int
    ends_flat: bool


@kernel(inline="always")
def trade_in_lanes(
    tape: Tape,
    bars: np.ndarray,
    sides: np.ndarray,
    runs: np.ndarray,
    marks: np.ndarray,
    curves: np.ndarray,
    stats: np.ndarray,
    places: np.ndarray,
    given_up: np.ndarray,
) -> None:
    """Fill `curves`, `stats` and `given_up` for the `runs` at `places`.

    These are causal, have no stop, target or carry, and come by rising `hold_bars`.
    """
    memory = np.zeros(1, _LANES)
    lanes, holds = memory[0], np.empty(-(-places.size // _VECTOR) * _VECTOR, np.int64)
    for lane in range(holds.size):
        run = runs[places[min(lane, places.size - 1)]]
        holds[lane] = lanes["hold_bars"][lane] = run["hold_bars"]
        lanes["size"][lane], lanes["book_costs"][lane] = run["size"], run["book_costs"]
        lanes["entry_fee"][lane] = run["entry_rate"]
        lanes["exit_fee"][lane] = run["exit_rate"]
        lanes["per_order"][lane], cash = run["per_order"], run["cash"]
        lanes["equity"][lane] = lanes["free_equity"][lane] = lanes["peak"][lane] = cash
        lanes["lowest"][lane] = lanes["margin"][lane] = 1.0
    waits = waits_after(tape, bars, sides)
    _trade(tape, bars, sides, waits, holds, lanes, marks, curves, places)
    for lane, place in enumerate(places):
        # A record does not keep its array alive, so it is taken from the array again.
        made, lanes = stats[place], memory[0]
        given_up[place] = lanes["margin"][lane] <= 0
        made["trades"], made["longs"] = lanes["trades"][lane], lanes["longs"][lane]
        made["bars_held"], made["wins"] = lanes["bars_held"][lane], lanes["wins"][lane]
        made["return_sum"] = lanes["return_sum"][lane]
        made["return_squares"] = lanes["return_squares"][lane]
        made["gains"], made["losses"] = lanes["gains"][lane], lanes["losses"][lane]
        made["equity"] = lanes["equity"][lane]
        made["free_equity"] = lanes["free_equity"][lane]
        made["drawdown"] = 1 - lanes["lowest"][lane]


@inner
def _trade(
    tape: Tape,
    bars: np.ndarray,
    sides: np.ndarray,
    waits: np.ndarray,
    holds: np.ndarray,
    lanes: np.void,
    marks: np.ndarray,
    curves: np.ndarray,
    places: np.ndarray,
) -> None:
    close, marked, closed = tape.close, 0, holds.size
    for order in range(-1, bars.size):
        following = bars[order + 1] if order + 1 < bars.size else close.size
        step = _Step(0, 0, 0, 0, 0, False)
        if order >= 0:
            bar = bars[order]
            leave, late, _ = leave_at(tape, bar, NEVER, following)
            longest = min(leave, following - 1) - bar
            step = _Step(bar, 1 * sides[order], leave, late, longest, leave < following)
            _open(tape, step, closed, lanes)
            early = _hold(tape, step, holds, lanes)
            closed = holds.size if waits[order] == NEVER else early
            _close(tape, step, closed, lanes)
        while marked < marks.size and marks[marked] < following:
            mark = marks[marked]
            for lane, place in enumerate(places):
                held = mark < min(step.leave, step.bar + holds[lane])
                value = _value(close[mark], lanes, lane)
                curves[place, marked] = value if held else lanes["equity"][lane]
            marked += 1
        if order % _STEPS_A_CHECK == 0 and _all_given_up(holds.size, lanes):
            break


@inner
def _open(tape: Tape, step: _Step, count: int, lanes: np.void) -> None:
    """Open a trade in the first `count` lanes."""
    moment, price, buys = step.bar + tape.late, tape.fill[at(step.bar)], step.side > 0
    spread, scale = tape.half_spread[at(moment)], step.side * (1 / price)
    room, outgrown = at_best(tape, moment, buys) * price, 0
    for lane in range(count):
        equity = lanes["equity"][lane]
        stake = lanes["size"][lane] * equity
        rate = lanes["entry_fee"][lane] + lanes["book_costs"][lane] * spread
        lanes["price"][lane], lanes["scale"][lane] = price, scale
        lanes["stake"][lane], lanes["entry_rate"][lane] = stake, rate
        lanes["base"][lane] = equity - (stake * rate + lanes["per_order"][lane])
        lanes["exit_impact"][lane] = 0
        outgrown |= stake > room
    for lane in range(count if outgrown else 0):
        lanes["entry_rate"][lane] += _impact(tape, moment, buys, lanes, lane)
        costs = lanes["stake"][lane] * lanes["entry_rate"][lane]
        lanes["base"][lane] = lanes["equity"][lane] - (costs + lanes["per_order"][lane])


@inner
def _hold(tape: Tape, step: _Step, holds: np.ndarray, lanes: np.void) -> int:
    """Mark the step's closes in each lane, and return how many lanes' time is up."""
    bar, side, longest = step.bar, step.side, step.longest
    # Prices times the side, so that the lowest is the worst.
    low, high, seen, early = OUT_OF_REACH, -OUT_OF_REACH, bar, 0
    while seen < step.leave and early < holds.size:
        price = side * tape.close[at(seen)]
        low, high, seen = min(low, price), max(high, price), seen + 1
        while early < holds.size and holds[at(early)] <= min(seen - bar, longest):
            lanes["exit_price"][at(early)] = tape.fill[at(seen)]
            lanes["exit_spread"][at(early)] = tape.half_spread[at(seen + tape.late)]
            lanes["worst"][at(early)], lanes["best"][at(early)] = low, high
            early += 1

    doubts, span = 0, step.leave + step.late - bar - tape.late
    for lane in range(holds.size):
        hold = lanes["hold_bars"][lane]
        worst, best = lanes["worst"][lane], lanes["best"][lane]
        if hold > longest:
            hold, worst, best = span, low, high
        price, inverse = side * lanes["price"][lane], abs(lanes["scale"][lane])
        base, stake = lanes["base"][lane], lanes["stake"][lane]
        loss, peak = inverse * (worst - price), lanes["peak"][lane]
        worst, best = base + stake * loss, base + stake * (inverse * (best - price))
        sure, top, lowest = bounded(worst, best, peak, lanes["lowest"][lane])
        _keep(top, lowest, min(worst, loss + SAFE_LOSS), lanes, lane)
        lanes["old_peak"][lane] = 0.0 if sure else peak
        lanes["bars_held"][lane] += hold
        doubts |= not sure

    for lane in range(holds.size if doubts else 0):
        peak, lowest = lanes["old_peak"][lane], lanes["lowest"][lane]
        for seen in range(bar, min(step.leave, bar + holds[lane]) if peak else bar):
            value = _value(tape.close[seen], lanes, lane)
            peak, lowest = marked_at(value, peak, lowest)
        lanes["lowest"][lane] = lowest
    return early


@inner
def _close(tape: Tape, step: _Step, count: int, lanes: np.void) -> None:
    """Close the trade in the first `count` lanes."""
    last = step.leave + step.late
    last_price = (tape.close if step.late else tape.fill)[at(step.leave)]
    last_spread = tape.half_spread[at(last)]
    for lane in range(count if tape.book.size else 0):
        hold = lanes["hold_bars"][lane]
        moment = step.bar + int(hold) + tape.late if hold <= step.longest else last
        units = lanes["stake"][lane] * abs(lanes["scale"][lane])
        if units > at_best(tape, moment, step.side < 0):
            impact = _impact(tape, moment, step.side < 0, lanes, lane)
            lanes["exit_impact"][lane] = impact

    for lane in range(count):
        price, spread = lanes["exit_price"][lane], lanes["exit_spread"][lane]
        early = lanes["hold_bars"][lane] <= step.longest
        if not early:
            price, spread = last_price, last_spread
        scale, free = lanes["scale"][lane], lanes["free_equity"][lane]
        move = scale * (price - lanes["price"][lane])
        rate = lanes["exit_fee"][lane] + lanes["book_costs"][lane] * spread
        rate += lanes["exit_impact"][lane]
        rate = lanes["entry_rate"][lane] + price * abs(scale) * rate
        profit = profit_of(lanes["stake"][lane], move, rate, lanes["per_order"][lane])
        equity = lanes["equity"][lane] = lanes["equity"][lane] + profit
        # Between an exit and an entry on one bar, no close sees the equity.
        peak, lowest = lanes["peak"][lane], lanes["lowest"][lane]
        seen = equity if early | step.ends_flat else peak
        peak, lowest = marked_at(seen, peak, lowest)
        _keep(peak, lowest, min(equity, move + SAFE_LOSS), lanes, lane)
        lanes["free_equity"][lane] = free + lanes["size"][lane] * free * move
        lanes["trades"][lane] += 1
        lanes["longs"][lane] += step.side > 0
        lanes["return_sum"][lane] += move
        lanes["return_squares"][lane] += move * move
        lanes["wins"][lane] += 1.0 if profit > 0 else 0.0
        lanes["gains"][lane] += max(profit, 0.0)
        lanes["losses"][lane] -= min(profit, 0.0)


@inner
def _keep(peak: float, lowest: float, margin: float, lanes: np.void, lane: int) -> None:
    # Without the zeros, LLVM writes only the values that changed, by a masked store
    # that is slow on AMD processors.
    lanes["peak"][lane], lanes["lowest"][lane] = peak + 0.0, lowest + 0.0
    lanes["margin"][lane] = min(lanes["margin"][lane], margin) + 0.0


@inner
def _impact(tape: Tape, moment: int, buys: bool, lanes: np.void, lane: int) -> float:
    if not lanes["book_costs"][lane]:
        return 0.0
    units = lanes["stake"][lane] / lanes["price"][lane]
    impact, _ = walk_book(tape, moment, buys, units)
    return impact


@inner
def _value(close: float, lanes: np.void, lane: int) -> float:
    gain = lanes["scale"][lane] * (close - lanes["price"][lane])
    return float(lanes["base"][lane] + lanes["stake"][lane] * gain)


@inner
def _all_given_up(width: int, lanes: np.void) -> bool:
    lane = 0
    while lane < width and lanes["margin"][lane] <= 0:
        lane += 1
    return lane == width
