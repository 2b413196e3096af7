"""What planned trades do per unit of stake, which serves every size and fee."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._book import at_best
from aita_obs.engine._inner import at
from aita_obs.engine._plan import STOP_LOSS
from aita_obs.engine._tape import Tape

# Stands for the extremes of no close at all, where infinity would make NaN.
OUT_OF_REACH = 1e100
# Added to a value that counts only if seen: a branch there would be unpredictable.
_UNLESS_SEEN = np.array([np.inf, 0.0])

COURSE = np.dtype(
    [
        # The return at the exit, and the worst and best at a close before its bar.
        *[(name, np.float64) for name in ("move", "worst", "best")],
        # The exit's notional, and half the spread on the way in and out.
        *[(name, np.float64) for name in ("sold", "entry_spread", "exit_spread")],
        # The largest stake that both fills find at the best quote.
        ("room", np.float64),
        # Infinite where the last exit and this entry share a bar, else 0.
        ("unseen", np.float64),
    ]
)
STATS = np.dtype(
    [
        # From `survey`. `deepest` is the worst return that any trade stood at.
        *[(name, np.int64) for name in ("trades", "longs", "bars_held")],
        *[(name, np.float64) for name in ("return_sum", "return_squares", "deepest")],
        # How far beyond the stops that filled at their level those bars closed.
        ("overshoot_sum", np.float64),
        # From `settle`: fills larger than the visible book, and the bar whose close
        # ruined the run.
        *[(name, np.int64) for name in ("wins", "too_deep", "ruin_bar", "ruined")],
        *[(name, np.float64) for name in ("equity", "gains", "losses", "drawdown")],
        # What the same trades leave without costs, were that run never ruined.
        ("free_equity", np.float64),
    ]
)


@kernel(_nrt=False)
def survey(tape: Tape, trades: np.ndarray, courses: np.ndarray, stats: np.void) -> None:
    """Fill a `COURSE` for each trade, and the first part of `stats`."""
    close = tape.close
    left = longs = held = 0
    total = squares = deepest = overshoot = 0.0
    for count in range(trades.size):
        trade, course = trades[count], courses[count]
        entry, leave = trade["entry_bar"], trade["exit_bar"]
        price, exit_price = trade["entry_price"], trade["exit_price"]
        side, inverse = trade["side"], 1 / price
        scale = side * inverse
        move = scale * (exit_price - price)
        # Prices times the side, so that the lowest is the worst.
        low, high, way = OUT_OF_REACH, -OUT_OF_REACH, 1.0 * side
        for bar in range(entry, leave):
            low, high = min(low, way * close[at(bar)]), max(high, way * close[at(bar)])
        worst, best = inverse * (low - way * price), inverse * (high - way * price)
        course["move"], course["worst"], course["best"] = move, worst, best
        course["sold"] = exit_price * inverse
        course["unseen"] = _UNLESS_SEEN[at(left < entry)]

        opened, closed = entry + trade["entry_late"], leave + trade["exit_late"]
        quoted = closed - trade["exit_inside"]
        course["entry_spread"] = tape.half_spread[at(opened)]
        course["exit_spread"] = tape.half_spread[at(quoted)]
        units = min(at_best(tape, opened, side > 0), at_best(tape, quoted, side < 0))
        course["room"] = units * price

        if trade["exit_inside"] and trade["reason"] == STOP_LOSS:
            overshoot += scale * (exit_price - close[at(leave)])
        deepest = min(deepest, min(worst, move))
        total += move
        squares += move * move
        longs += side > 0
        held += closed - opened
        left = leave
    stats["trades"], stats["longs"], stats["bars_held"] = trades.size, longs, held
    stats["return_sum"], stats["return_squares"] = total, squares
    stats["deepest"], stats["overshoot_sum"] = deepest, overshoot
