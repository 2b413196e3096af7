"""The trading rules. They visit only signals and the bars of open positions.

`plan` decides when each trade opens and closes, which no cost or size affects.
`settle` then puts money on a plan, so gross and net runs share one.
"""

from typing import TYPE_CHECKING

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._tape import Tape

if TYPE_CHECKING:
    from aita_obs.engine._ledger import Terms

REASONS = ("hold", "reversal", "end-of-data", "ruin")
HOLD, REVERSAL, END_OF_DATA, RUIN = range(len(REASONS))

# `entry_late` and `exit_late` are 1 for a fill at the bar's close.
TRADE = np.dtype(
    [
        *[(name, np.int64) for name in ("entry_bar", "exit_bar")],
        *[(name, np.float64) for name in ("entry_price", "exit_price")],
        *[(name, np.int8) for name in ("side", "entry_late", "exit_late", "reason")],
    ],
    align=True,
)
BOOKING = np.dtype(
    [(name, np.float64) for name in ("equity_before", "units", "costs", "net_profit")]
)
STATS = np.dtype(
    [
        *[(name, np.int64) for name in ("trades", "longs", "wins", "bars_held")],
        # Fills larger than the visible book, and the bar whose close ruined the run.
        *[(name, np.int64) for name in ("too_deep", "ruin_bar", "ruined")],
        *[(name, np.float64) for name in ("equity", "gains", "losses", "drawdown")],
        *[(name, np.float64) for name in ("return_sum", "return_squares")],
    ]
)


@kernel()
def plan(
    tape: Tape,
    signal_bars: np.ndarray,
    signal_sides: np.ndarray,
    delay_bars: int,
    hold_bars: int,
    trades: np.ndarray,
) -> int:
    """Fill `trades`, which has room for one a signal, and return how many there are."""
    fill, breaks, n_bars = tape.fill, tape.breaks, tape.close.size
    count, side, due = 0, 0, 0
    # A last turn, with no signal, closes whatever is still open.
    for signal in range(signal_bars.size + 1):
        bar = n_bars
        if signal < signal_bars.size:
            bar = signal_bars[signal] + 1 + delay_bars
            if bar >= n_bars or breaks[bar] != breaks[signal_bars[signal]]:
                continue
        if side != 0 and (due < bar or bar == n_bars or signal_sides[signal] != side):
            trade = trades[count - 1]
            leave = min(due, bar)
            if leave == n_bars:
                trade["exit_bar"], trade["exit_late"] = n_bars - 1, 1
                trade["exit_price"] = tape.close[n_bars - 1]
                trade["reason"] = END_OF_DATA
            else:
                trade["exit_bar"], trade["exit_late"] = leave, tape.late
                trade["exit_price"] = fill[leave]
                trade["reason"] = HOLD if due < bar else REVERSAL
            side = 0
        if side == 0 and bar < n_bars:
            side = signal_sides[signal]
            trade = trades[count]
            trade["entry_bar"], trade["entry_late"] = bar, tape.late
            trade["entry_price"], trade["side"] = fill[bar], side
            count += 1
        due = bar + hold_bars
    return count


@kernel()
def _walk(book: np.ndarray, row: int, side: int, units: float) -> tuple[float, bool]:
    """Return an order's mean distance from the best quote, and if it ran past all."""
    left, total, distance = units, 0.0, 0.0
    for level in range(book.shape[2]):
        size = book[row, side, level, 1]
        if size > 0 and left > 0:
            distance = book[row, side, level, 0]
            total += min(left, size) * distance
            left -= min(left, size)
    return (total + left * distance) / units, left > 0


@kernel()
def settle(
    tape: Tape,
    trades: np.ndarray,
    terms: "Terms",
    slots: np.ndarray,
    curve: np.ndarray,
    bookings: np.ndarray,
    stats: np.void,
) -> None:
    """Account for `trades`, filling `curve`, `bookings` and `stats`.

    Equity is marked at each close into `curve[slots[bar]]`, so the curve has a value
    for each bar or for each day, as `slots` numbers them.
    """
    close, days, book_row = tape.close, tape.days, tape.book_row
    equity = peak = terms.cash
    lowest = 1.0  # Equity over its peak.
    aside = 0.0  # Costs that the paper protocols keep out of the stake.
    unmarked, count, longs, wins, held, too_deep, ruin_bar = 0, 0, 0, 0, 0, 0, -1
    gains = losses = return_sum = return_squares = 0.0
    ruined = False
    while True:
        done = ruined or count == trades.size
        entry = close.size if done else trades[count]["entry_bar"]
        if unmarked < entry:
            for slot in range(slots[unmarked], slots[entry - 1] + 1):
                curve[slot] = equity
            peak = max(peak, equity)
            if equity < lowest * peak:
                lowest = equity / peak
        if done:
            break

        trade = trades[count]
        side, price = trade["side"], trade["entry_price"]
        stake = terms.size * (equity + aside)
        units = stake / price
        rate = terms.entry_rate
        opened = entry + trade["entry_late"]
        if terms.book_costs:
            rate += tape.half_spread[opened]
            if book_row[opened] >= 0:
                impact, outran = _walk(
                    tape.book, book_row[opened], int(side > 0), units
                )
                rate += impact
                too_deep += outran
        costs = stake * rate + terms.per_order
        carry = stake * terms.carry_per_day
        opened_day = days[entry] + trade["entry_late"] * tape.bar_days

        leave, late, exit_price = (
            trade["exit_bar"],
            trade["exit_late"],
            trade["exit_price"],
        )
        for bar in range(entry, trade["exit_bar"]):
            marked = equity - costs + side * units * (close[bar] - price)
            if carry != 0:
                marked -= carry * (days[bar] + tape.bar_days - opened_day)
            if marked + aside + terms.costs_aside * costs <= 0:
                leave, late, exit_price, ruin_bar = bar, 1, close[bar], bar
                break
            curve[slots[bar]] = marked
            peak = max(peak, marked)
            if marked < lowest * peak:
                lowest = marked / peak

        rate = terms.exit_rate
        closed = leave + late
        if terms.book_costs:
            rate += tape.half_spread[closed]
            if book_row[closed] >= 0:
                impact, outran = _walk(
                    tape.book, book_row[closed], int(side < 0), units
                )
                rate += impact
                too_deep += outran
        costs += units * exit_price * rate + terms.per_order
        costs += carry * (days[leave] + late * tape.bar_days - opened_day)
        profit = side * units * (exit_price - price) - costs

        booking = bookings[count]
        booking["equity_before"], booking["units"] = equity, units
        booking["costs"], booking["net_profit"] = costs, profit
        equity += profit
        aside += terms.costs_aside * costs
        ruined = ruin_bar >= 0 or equity + aside <= 0
        move = side * (exit_price - price) / price
        return_sum += move
        return_squares += move * move
        longs += side > 0
        wins += profit > 0
        gains += max(profit, 0.0)
        losses += max(-profit, 0.0)
        held += closed - opened
        unmarked = leave
        count += 1

    stats["trades"], stats["longs"], stats["wins"] = count, longs, wins
    stats["bars_held"], stats["too_deep"] = held, too_deep
    stats["ruin_bar"], stats["ruined"] = ruin_bar, ruined
    stats["equity"], stats["gains"], stats["losses"] = equity, gains, losses
    stats["drawdown"] = 1 - lowest
    stats["return_sum"], stats["return_squares"] = return_sum, return_squares
