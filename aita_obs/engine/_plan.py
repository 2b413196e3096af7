"""When each trade opens and closes, which no cost or size affects.

The kernels visit only signals and, where there is a stop, the bars of open positions.
"""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.core import Settings
from aita_obs.engine._inner import at, inner
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import NO_LIMIT, Exits

REASONS = (
    "hold",
    "reversal",
    "end-of-data",
    "ruin",
    "stop-loss",
    "take-profit",
    "session-end",
)
HOLD, REVERSAL, END_OF_DATA, RUIN, STOP_LOSS, TAKE_PROFIT, SESSION_END = range(
    len(REASONS)
)
# Where prices are whole ticks, a bar often ends exactly on a level. Rounding in the
# level must not decide whether that is a touch.
_ROUNDING = 1e-13
NEVER = 2 * NO_LIMIT  # A wait that outlasts any holding time.

# `entry_late` and `exit_late` are 1 for a fill at the bar's close. An exit at a
# level also has `exit_inside`: it is held to the close, but pays the opening quotes.
TRADE = np.dtype(
    [
        *[(name, np.int64) for name in ("entry_bar", "exit_bar")],
        *[(name, np.float64) for name in ("entry_price", "exit_price")],
        *[(name, np.int8) for name in ("side", "entry_late", "exit_late", "reason")],
        ("exit_inside", np.int8),
    ],
    align=True,
)


def plan_trades(tape: Tape, signals: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the trades that `signals` (-1, 0 or +1 at each close) lead to."""
    raised, bars = orders(tape, np.flatnonzero(signals), settings)
    sides = signals[raised].astype(np.int8)
    trades, waits = np.zeros(len(bars), TRADE), waits_after(tape, bars, sides)
    count = plan(tape, bars, sides, waits, bars + tape.late, Exits.of(settings), trades)
    return trades[:count].copy()


def orders(
    tape: Tape, raised: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Of signals on the bars `raised`, return those that fill, and the fills' bars."""
    if settings.causal:
        bars = raised + 1 + settings.delay_bars
        inside = bars < len(tape.close)
    else:
        # The printed formula earns the very bar that raised the signal.
        bars = raised - (settings.protocol == "paper-printed")
        inside = (bars >= 0) & (bars + 1 < len(tape.close))
    raised, bars = raised[inside], bars[inside]
    fills = (tape.breaks[bars] == tape.breaks[raised]) | (not settings.causal)
    if len(tape.session_last):
        # Neither a waiting order nor a close-to-close trade outlasts its session.
        needed = bars if settings.causal else bars + 1
        fills &= needed <= tape.session_last[np.minimum(raised, bars)]
    return raised[fills], bars[fills]


@kernel()
def waits_after(tape: Tape, bars: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Return the bars from each order to the next, if that one could prolong it."""
    waits, session_last = np.empty(bars.size, np.int64), tape.session_last
    waits[-1:] = NEVER
    for order in range(bars.size - 1):
        prolongs = sides[order + 1] == sides[order]
        if session_last.size:
            prolongs &= bars[order + 1] <= session_last[bars[order]]
        waits[order] = bars[order + 1] - bars[order] if prolongs else NEVER
    return waits


@kernel(_nrt=False)
def plan(
    tape: Tape,
    bars: np.ndarray,
    sides: np.ndarray,
    waits: np.ndarray,
    clear: np.ndarray,
    exits: Exits,
    trades: np.ndarray,
) -> int:
    """Fill `trades`, which has room for one an order, and return how many there are.

    Parameters
    ----------
    bars, sides, waits : arrays of shape (n_orders,)
        Orders that fill, in rising order of their bars, and their `waits_after`.
    clear : array of shape (n_orders,)
        The bar from which a trade opened by each order must be watched for a level.
        It is moved on, so that a plan with levels no nearer need not look again.
    """
    fill, high, low, close = tape.fill, tape.high, tape.low, tape.close
    n_bars, n_orders, hold_bars = close.size, bars.size, exits.hold_bars
    if exits.close_to_close:
        for order in range(n_orders):
            trade, bar = trades[order], bars[order]
            trade["entry_bar"], trade["entry_price"] = bar, close[bar]
            trade["exit_bar"], trade["exit_price"] = bar + 1, close[bar + 1]
            trade["entry_late"], trade["exit_late"], trade["exit_inside"] = 1, 1, 0
            trade["side"], trade["reason"] = sides[order], HOLD
        return n_orders

    has_levels = min(exits.stop_loss, exits.take_profit) < np.inf
    count, order, end = 0, 0, 0
    while order < n_orders:
        # A chain is a run of orders that each restart the count of the one before.
        if end <= order:
            end = order + 1
            while waits[at(end - 1)] <= hold_bars:
                end += 1
        entry = bars[at(order)]
        due = bars[at(end - 1)] + hold_bars
        following = bars[at(end)] if end < n_orders else n_bars
        leave, late, reason = leave_at(tape, entry, due, following)
        trade = trades[at(count)]
        trade["entry_bar"], trade["entry_late"] = entry, tape.late
        trade["entry_price"], trade["side"] = fill[at(entry)], sides[at(order)]
        trade["exit_bar"], trade["exit_late"], trade["exit_inside"] = leave, late, 0
        trade["exit_price"] = close[at(leave)] if late else fill[at(leave)]
        trade["reason"] = reason
        count += 1
        if has_levels and clear[at(order)] < leave + late:
            first = clear[at(order)]
            bar = _leave_at_level(fill, high, low, close, exits, trade, first)
            clear[at(order)] = bar
            # The chain's first order after the exit opens a new position.
            after = bar + 1 - tape.late
            if bar < leave + late and after <= bars[at(end - 1)]:
                while bars[at(order)] < after:
                    order += 1
                continue
        order = end
    return count


@inner
def leave_at(tape: Tape, bar: int, due: int, following: int) -> tuple[int, int, int]:
    """Return the `exit_bar`, `exit_late` and `reason` of a position held on `bar`.

    Its time is up on bar `due`, and the next order fills on bar `following`.
    """
    leave = min(due, following)
    if tape.session_last.size and tape.session_last[at(bar)] < leave:
        return tape.session_last[at(bar)], 1, SESSION_END
    if leave == tape.close.size:
        return leave - 1, 1, END_OF_DATA
    return leave, tape.late, HOLD if due < following else REVERSAL


@inner
def _leave_at_level(
    fill: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
    close: np.ndarray,
    exits: Exits,
    trade: np.void,
    first: int,
) -> int:
    """Move the exit to the first level reached from bar `first`, and return its bar.

    If the trade reaches none, return the first bar that was not looked at.
    """
    side, price, no_opens = trade["side"], trade["entry_price"], trade["entry_late"]
    floor = price * (1 - (exits.stop_loss if side > 0 else exits.take_profit))
    ceiling = price * (1 + (exits.take_profit if side > 0 else exits.stop_loss))
    under, over = floor + price * _ROUNDING, ceiling - price * _ROUNDING
    last: int = trade["exit_bar"] + trade["exit_late"]
    for place in range(first, last):
        bar = at(place)
        bottom = low[bar] if low.size else min(fill[bar], close[bar])
        top = high[bar] if low.size else max(fill[bar], close[bar])
        if bottom > under and top < over:
            continue
        if not no_opens and not under < fill[bar] < over:
            price, late, inside, fell = fill[bar], 0, 0, fill[bar] <= under
        elif low.size and top > under and bottom < over:
            fell = bottom <= under if side > 0 else top < over
            price, late, inside = floor if fell else ceiling, 1, 1
        else:
            # Only a price that was seen will do: filling at the level just when the
            # close ends beyond it would be an edge made of hindsight.
            price, late, inside, fell = close[bar], 1, 0, close[bar] <= under
        trade["exit_bar"], trade["exit_price"] = bar, price
        trade["exit_late"], trade["exit_inside"] = late, inside
        trade["reason"] = STOP_LOSS if fell == (side > 0) else TAKE_PROFIT
        return place
    return last
