"""Money on planned trades: stakes, costs, marks, drawdown and ruin."""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._book import walk_book
from aita_obs.engine._inner import at, inner
from aita_obs.engine._plan import RUIN
from aita_obs.engine._survey import COURSE, survey
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import NO_LIMIT, Terms

# A run without costs that never stands to lose this share of its equity is not ruined.
SAFE_LOSS = 0.99
BOOKING = np.dtype(
    [(name, np.float64) for name in ("equity_before", "units", "costs", "net_profit")]
)


@kernel(_nrt=False)
def settle(
    tape: Tape,
    trades: np.ndarray,
    courses: np.ndarray,
    terms: Terms,
    marks: np.ndarray,
    curve: np.ndarray,
    bookings: np.ndarray,
    stats: np.void,
) -> None:
    """Account for surveyed `trades` until ruin, and complete the `stats` of `survey`.

    `curve` takes the equity at the close of each bar in `marks`, which rise. With no
    marks, the drawdown is not measured either. `bookings` too may be empty.
    """
    close, days = tape.close, tape.days
    equity = free = peak = terms.cash
    lowest = 1.0  # The least of equity over its peak.
    gains = losses = 0.0
    count, wins, too_deep, ruin_bar, ruined = 0, 0, 0, -1, False
    marked, next_mark = 0, marks[0] if marks.size else NO_LIMIT
    carry, spreads = terms.carry_per_day, 1.0 * terms.book_costs
    plain = not terms.costs_aside and carry == 0
    while count < trades.size and not ruined:
        trade, course = trades[at(count)], courses[at(count)]
        stake = terms.size * (free if terms.costs_aside else equity)
        move, sold = course["move"], course["sold"]
        entry_rate = terms.entry_rate + spreads * course["entry_spread"]
        exit_rate = terms.exit_rate + spreads * course["exit_spread"]
        base = equity - (stake * entry_rate + terms.per_order)

        # Most trades need no visit to their bars.
        worst = min(base + stake * course["worst"], equity + course["unseen"])
        best = max(base + stake * course["best"], equity - course["unseen"])
        calm, top, least = bounded(worst, best, peak, lowest)
        calm &= plain & (worst > 0) & (stake <= course["room"])
        if calm & (trade["exit_bar"] <= next_mark):
            peak, lowest = top, least
        else:
            entry, leave = trade["entry_bar"], trade["exit_bar"]
            side, price = trade["side"], trade["entry_price"]
            opened, scale = entry + trade["entry_late"], side * (1 / price)
            closed = leave + trade["exit_late"]
            quoted = closed - trade["exit_inside"]
            walks = terms.book_costs and tape.book.size > 0
            if walks and stake > course["room"]:
                impact, outran = walk_book(tape, opened, side > 0, stake / price)
                entry_rate += impact
                too_deep += outran
                base = equity - (stake * entry_rate + terms.per_order)
            # Carry runs from the fill, and a bar's close is a bar after its open.
            since = days[entry] + (opened - entry - 1) * tape.bar_days

            if not marks.size and not terms.costs_aside:
                most_carry = abs(carry) * (days[leave] - since)
                calm = base + stake * (course["worst"] - most_carry) > 0
            if calm:
                peak, lowest = top, least
            else:
                if not course["unseen"]:
                    peak, lowest = marked_at(equity, peak, lowest)
                for bar in range(entry, leave):
                    gain = scale * (close[at(bar)] - price)
                    value = base + stake * (gain - carry * (days[at(bar)] - since))
                    if (free + stake * gain if terms.costs_aside else value) <= 0:
                        ruin_bar = leave = bar
                        closed = quoted = bar + 1
                        move, sold = gain, close[bar] * (1 / price)
                        exit_rate = terms.exit_rate + spreads * tape.half_spread[closed]
                        break
                    peak, lowest = marked_at(value, peak, lowest)

            while next_mark < leave:
                gain = scale * (close[at(next_mark)] - price)
                value = base + stake * (gain - carry * (days[at(next_mark)] - since))
                curve[at(marked)] = equity if next_mark < entry else value
                marked += 1
                next_mark = marks[at(marked)] if marked < marks.size else NO_LIMIT
            if walks and (stake > course["room"] or ruin_bar >= 0):
                impact, outran = walk_book(tape, quoted, side < 0, stake / price)
                exit_rate += impact
                too_deep += outran
            held = days[leave] + (closed - leave - 1) * tape.bar_days - since
            entry_rate += carry * held

        rate = entry_rate + sold * exit_rate
        profit = profit_of(stake, move, rate, terms.per_order)
        if bookings.size:
            booking = bookings[count]
            booking["equity_before"] = equity
            booking["units"] = stake / trade["entry_price"]
            booking["costs"] = stake * rate + 2 * terms.per_order
            booking["net_profit"] = profit
        equity += profit
        free += terms.size * free * move
        ruined = ruin_bar >= 0 or (free if terms.costs_aside else equity) <= 0
        wins += profit > 0
        gains += max(profit, 0.0)
        losses -= min(profit, 0.0)
        count += 1

    curve[marked:] = equity
    stats["trades"], stats["wins"], stats["too_deep"] = count, wins, too_deep
    stats["ruin_bar"], stats["ruined"] = ruin_bar, ruined
    stats["equity"], stats["free_equity"] = equity, free
    stats["gains"], stats["losses"] = gains, losses
    stats["drawdown"] = 1 - marked_at(equity, peak, lowest)[1] if marks.size else np.nan


@kernel()
def until_ruin(tape: Tape, trades: np.ndarray, stats: np.void) -> np.ndarray:
    """Return the trades that a ruined run made, and survey only those into `stats`."""
    made, bar = trades[: stats["trades"]].copy(), stats["ruin_bar"]
    if bar >= 0:
        last = made[-1]
        last["exit_bar"], last["exit_price"] = bar, tape.close[bar]
        last["exit_late"], last["exit_inside"], last["reason"] = 1, 0, RUIN
    survey(tape, made, np.empty(made.size, COURSE), stats)
    return made


@inner
def profit_of(stake: float, move: float, rate: float, per_order: float) -> float:
    """Return a trade's net profit. `rate` is its costs, in and out, over its stake."""
    return stake * (move - rate) - 2 * per_order


@inner
def bounded(
    worst: float, best: float, peak: float, lowest: float
) -> tuple[bool, float, float]:
    """Do what `marked_at` does, for positive closes of which only the ends are known.

    Their order cannot matter if they set no new peak, or if even a fall from the best
    to the worst would be no record. Otherwise return False, and `lowest` as it was.
    """
    top = max(peak, best)
    share = worst / top
    sure = (best <= peak) | (share >= lowest)
    return sure, top, min(lowest, share) if sure else lowest


@inner
def marked_at(equity: float, peak: float, lowest: float) -> tuple[float, float]:
    """Return the peak, and the least of equity over its peak, after one more close."""
    peak = max(peak, equity)
    return peak, min(lowest, equity / peak)
