"""The trading rules. They visit only signals and the bars of open positions.

`plan` decides when each trade opens and closes, which no cost or size affects.
`settle` then puts money on a plan, so gross and net runs share one. `run_grid` calls
both for many settings, and is here because a cached kernel must sit with its callees.
"""

import numpy as np

from aita_obs._jit import kernel
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Exits, Terms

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
# An unsigned index spares the check for a negative one, which tight loops feel.
_at = np.uint64
_OUT_OF_REACH = 1e30  # The reach of a trade that no close sees.
_LOG2 = np.log2(np.arange(256).clip(1)).astype(np.int64)
# Added to a value that counts only if seen: a branch there would be unpredictable.
_UNLESS_SEEN = np.array([np.inf, 0.0])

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
BOOKING = np.dtype(
    [(name, np.float64) for name in ("equity_before", "units", "costs", "net_profit")]
)
RUN = np.dtype(
    [("grade", int), *Exits.__annotations__.items(), *Terms.__annotations__.items()],
    align=True,
)
STATS = np.dtype(
    [
        *[(name, np.int64) for name in ("trades", "longs", "wins", "bars_held")],
        # Fills larger than the visible book, and the bar whose close ruined the run.
        *[(name, np.int64) for name in ("too_deep", "ruin_bar", "ruined")],
        *[(name, np.float64) for name in ("equity", "gains", "losses", "drawdown")],
        *[(name, np.float64) for name in ("return_sum", "return_squares")],
        # The equity that the same trades leave without costs; NaN if in doubt.
        ("free_equity", np.float64),
    ]
)


@kernel()
def plan(
    tape: Tape, bars: np.ndarray, sides: np.ndarray, exits: Exits, trades: np.ndarray
) -> int:
    """Fill `trades`, which has room for one an order, and return how many there are.

    The orders fill on `bars`, in rising order, and none of them has lapsed.
    """
    fill, close, session_last = tape.fill, tape.close, tape.session_last
    n_bars, n_orders, hold_bars = close.size, bars.size, exits.hold_bars
    if exits.close_to_close or not n_orders:
        for order in range(n_orders):
            trade, bar = trades[order], bars[order]
            trade["entry_bar"], trade["entry_price"] = bar, close[bar]
            trade["exit_bar"], trade["exit_price"] = bar + 1, close[bar + 1]
            trade["entry_late"], trade["exit_late"], trade["exit_inside"] = 1, 1, 0
            trade["side"], trade["reason"] = sides[order], HOLD
        return n_orders

    # A chain is a run of orders that each restart the count of the one before. Sides
    # are as good as random, so chains are found without a branch on them.
    chain_ends, n_chains = np.empty(n_orders, np.int64), 0
    for order in range(1, n_orders):
        this, last = _at(order), _at(order - 1)
        ends = (sides[this] != sides[last]) | (bars[this] - bars[last] > hold_bars)
        if session_last.size:
            ends |= bars[this] > session_last[_at(bars[last])]
        chain_ends[_at(n_chains)] = order
        n_chains += ends
    chain_ends[n_chains] = n_orders

    has_levels = min(exits.stop_loss, exits.take_profit) < np.inf
    count, order, chain = 0, 0, 0
    while order < n_orders:
        end, entry = chain_ends[_at(chain)], bars[_at(order)]
        due = bars[_at(end - 1)] + hold_bars
        following = bars[_at(end)] if end < n_orders else n_bars
        leave, late = min(due, following), tape.late
        reason = HOLD if due < following else REVERSAL
        if session_last.size and session_last[entry] < leave:
            leave, late, reason = session_last[entry], 1, SESSION_END
        elif leave == n_bars:
            leave, late, reason = n_bars - 1, 1, END_OF_DATA
        trade = trades[_at(count)]
        trade["entry_bar"], trade["entry_late"] = entry, tape.late
        trade["entry_price"], trade["side"] = fill[_at(entry)], sides[_at(order)]
        trade["exit_bar"], trade["exit_late"], trade["exit_inside"] = leave, late, 0
        trade["exit_price"] = close[_at(leave)] if late else fill[_at(leave)]
        trade["reason"] = reason
        count += 1
        if has_levels:
            _leave_at_level(fill, tape.high, tape.low, close, exits, trade)
            # The chain's first order after the exit opens a new position.
            after = trade["exit_bar"] + 1 - tape.late
            if trade["reason"] != reason and after <= bars[_at(end - 1)]:
                while bars[_at(order)] < after:
                    order += 1
                continue
        order, chain = end, chain + 1
    return count


@kernel(inline="always")
def _leave_at_level(
    fill: np.ndarray,
    high: np.ndarray,
    low: np.ndarray,
    close: np.ndarray,
    exits: Exits,
    trade: np.void,
) -> None:
    """Move the trade's exit to the first level that it reaches, if any."""
    side, price, no_opens = trade["side"], trade["entry_price"], trade["entry_late"]
    floor = price * (1 - (exits.stop_loss if side > 0 else exits.take_profit))
    ceiling = price * (1 + (exits.take_profit if side > 0 else exits.stop_loss))
    under, over = floor + price * _ROUNDING, ceiling - price * _ROUNDING
    first, last = trade["entry_bar"] + no_opens, trade["exit_bar"] + trade["exit_late"]
    for place in range(first, last):
        bar = _at(place)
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
        break


@kernel(inline="always")
def _walk(book: np.ndarray, row: int, side: int, units: float) -> tuple[float, bool]:
    """Return an order's mean distance from the best quote, and if it ran past all."""
    left, total, distance = units, 0.0, 0.0
    for level in range(book.shape[2]):
        size = book[row, side, level, 1]
        if size > 0 and left > 0:
            distance = book[row, side, level, 0]
            total += min(left, size) * distance
            left -= min(left, size)
            if left <= 0:
                break
    return (total + left * distance) / units, left > 0


@kernel()
def _marked(
    equity: float, lowest: float, peak: float, trough: float
) -> tuple[float, float, float]:
    if equity > peak:
        return min(lowest, trough / peak), equity, equity
    return lowest, peak, min(trough, equity)


@kernel()
def settle(
    tape: Tape,
    trades: np.ndarray,
    reach: np.ndarray,
    terms: Terms,
    slots: np.ndarray,
    curve: np.ndarray,
    bookings: np.ndarray,
    stats: np.void,
) -> None:
    """Account for `trades`, filling `curve`, `bookings` and `stats`.

    Equity is marked at each close into `curve[slots[bar]]`, so the curve has a value
    for each bar or for each day, as `slots` numbers them. An empty `curve` asks for
    neither marks nor the drawdown, and empty `bookings` for none.

    `reach` is empty, or holds each trade's worst and best return at a close before its
    exit bar. It changes no result, but spares most trades a visit to each bar.
    """
    _settle(tape, trades, reach, terms, slots, curve, bookings, stats, False)


@kernel()
def _settle_usual(
    tape: Tape,
    trades: np.ndarray,
    reach: np.ndarray,
    terms: Terms,
    slots: np.ndarray,
    curve: np.ndarray,
    bookings: np.ndarray,
    stats: np.void,
) -> None:
    """The same body, compiled without what a sweep's usual run does not need."""
    _settle(tape, trades, reach, terms, slots, curve, bookings, stats, True)


@kernel(inline="always")
def _settle(
    tape: Tape,
    trades: np.ndarray,
    reach: np.ndarray,
    terms: Terms,
    slots: np.ndarray,
    curve: np.ndarray,
    bookings: np.ndarray,
    stats: np.void,
    usual: bool,
) -> None:
    close, days, book_row = tape.close, tape.days, tape.book_row
    equity = peak = trough = free = (
        terms.cash
    )  # The trough is the least since the peak.
    lowest = 1.0  # Equity over its peak.
    aside = 0.0  # Costs that the paper protocols keep out of the stake.
    left, slot, count, longs, wins, held, too_deep, ruin_bar = 0, 0, 0, 0, 0, 0, 0, -1
    gains = losses = return_sum = return_squares = deepest = 0.0
    marks, ruined = usual or curve.size > 0, False
    spreads = terms.book_costs and tape.quoted
    walks = not usual and terms.book_costs and tape.book.size > 0
    carries = not usual and terms.carry_per_day != 0
    costs_aside = not usual and terms.costs_aside
    while count < trades.size and not ruined:
        trade = trades[_at(count)]
        entry, leave = trade["entry_bar"], trade["exit_bar"]
        late, inside = trade["exit_late"], trade["exit_inside"]
        price, exit_price = trade["entry_price"], trade["exit_price"]
        side, opened = trade["side"], entry + trade["entry_late"]
        stake, scale = (
            terms.size * (equity + aside if costs_aside else equity),
            side / price,
        )

        rate = terms.entry_rate
        if spreads:
            rate += tape.half_spread[_at(opened)]
        if walks and book_row[opened] >= 0:
            impact, outran = _walk(
                tape.book, book_row[opened], int(side > 0), stake / price
            )
            rate += impact
            too_deep += outran
        costs = stake * rate + terms.per_order
        base, spare = equity - costs, aside + costs if costs_aside else 0.0

        # Between an exit and an entry on one bar, no close sees the equity.
        unseen, calm = _UNLESS_SEEN[_at(left < entry)], False
        if usual or reach.size:
            deepest = min(deepest, reach[_at(count), 0])
            worst = base + stake * reach[_at(count), 0]
            calm = worst > -spare and not carries
            if marks:
                best = max(base + stake * reach[_at(count), 1], equity - unseen)
                calm &= (best <= peak) & (slots[_at(leave)] == slot)
        if calm:
            trough = min(trough, min(worst, equity + unseen))
        else:
            if marks and left < entry:
                for flat in range(slot, slots[entry]):
                    curve[flat] = equity
                lowest, peak, trough = _marked(equity, lowest, peak, trough)
            for bar in range(entry, leave):
                marked = base + stake * (scale * (close[_at(bar)] - price))
                if carries:
                    since = (
                        days[_at(bar)]
                        - days[entry]
                        + (1 + entry - opened) * tape.bar_days
                    )
                    marked -= stake * terms.carry_per_day * since
                if marked <= -spare:
                    leave, late, inside, exit_price = bar, 1, 0, close[bar]
                    ruin_bar = bar
                    break
                if marks:
                    curve[_at(slots[_at(bar)])] = marked
                    lowest, peak, trough = _marked(marked, lowest, peak, trough)
            slot = slots[leave]

        rate, closed = terms.exit_rate, leave + late
        if spreads:
            rate += tape.half_spread[_at(closed - inside)]
        if walks and book_row[closed - inside] >= 0:
            row = book_row[closed - inside]
            impact, outran = _walk(tape.book, row, int(side < 0), stake / price)
            rate += impact
            too_deep += outran
        costs += stake * (exit_price * abs(scale) * rate) + terms.per_order
        if carries:
            since = days[leave] - days[entry] + (late + entry - opened) * tape.bar_days
            costs += stake * terms.carry_per_day * since
        move = scale * (exit_price - price)
        profit = stake * move - costs

        if not usual and bookings.size:
            booking = bookings[count]
            booking["equity_before"], booking["units"] = equity, stake / price
            booking["costs"], booking["net_profit"] = costs, profit
        equity += profit
        if costs_aside:
            aside += costs
        ruined = ruin_bar >= 0 or equity <= -aside
        free += terms.size * free * move
        deepest = min(deepest, move)
        return_sum += move
        return_squares += move * move
        longs += side > 0
        wins += profit > 0
        gains += max(profit, 0.0)
        losses -= min(profit, 0.0)
        held += closed - opened
        left = leave
        count += 1

    curve[slot:] = equity
    # The margins keep rounding from hiding a ruin of the run without costs.
    sure = reach.size and not ruined and terms.size * deepest > -0.99 and free > 1e-200
    stats["free_equity"] = free if sure else np.nan
    stats["trades"], stats["longs"], stats["wins"] = count, longs, wins
    stats["bars_held"], stats["too_deep"] = held, too_deep
    stats["ruin_bar"], stats["ruined"] = ruin_bar, ruined
    stats["equity"], stats["gains"], stats["losses"] = equity, gains, losses
    stats["drawdown"] = 1 - min(lowest, min(trough, equity) / peak) if marks else np.nan
    stats["return_sum"], stats["return_squares"] = return_sum, return_squares


@kernel()
def find_reach(extremes: np.ndarray, trades: np.ndarray, reach: np.ndarray) -> None:
    """Fill `reach` for `settle`.

    `extremes[k, bar]` holds the lowest and highest of the `2**k` closes from `bar`.
    """
    top = extremes.shape[0] - 1
    for count in range(trades.size):
        trade = trades[_at(count)]
        entry, price = trade["entry_bar"], trade["entry_price"]
        length = trade["exit_bar"] - entry
        if length == 0:
            reach[count, 0], reach[count, 1] = _OUT_OF_REACH, -_OUT_OF_REACH
            continue
        k = _at(min(top, _LOG2[_at(min(length, _LOG2.size - 1))]))
        width = 1 << np.int64(k)
        bar, last = entry, entry + length - width
        low = min(extremes[k, _at(bar), 0], extremes[k, _at(last), 0])
        high = max(extremes[k, _at(bar), 1], extremes[k, _at(last), 1])
        while (bar := bar + width) < last:
            low = min(low, extremes[k, _at(bar), 0])
            high = max(high, extremes[k, _at(bar), 1])
        scale = trade["side"] / price
        one, other = scale * (low - price), scale * (high - price)
        reach[_at(count), 0], reach[_at(count), 1] = min(one, other), max(one, other)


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


@kernel()
def settle_each(
    tape: Tape,
    trades: np.ndarray,
    reach: np.ndarray,
    runs: np.ndarray,
    slots: np.ndarray,
    stats: np.ndarray,
) -> None:
    """Fill `stats`, all but the drawdown, for one plan on each of the `RUN` terms."""
    no_curve, no_bookings = np.empty(0), np.empty(0, BOOKING)
    for place in range(runs.size):
        terms = _terms_of(runs, place)
        settle(tape, trades, reach, terms, slots, no_curve, no_bookings, stats[place])


@kernel()
def run_grid(
    tape: Tape,
    extremes: np.ndarray,
    every_order: tuple[np.ndarray, np.ndarray, np.ndarray],
    runs: np.ndarray,
    slots: np.ndarray,
    curves: np.ndarray,
    gross: np.ndarray,
    net: np.ndarray,
) -> None:
    """Fill `curves`, `gross` and `net` for each `RUN`, sharing what neighbours can.

    `every_order` is bars, sides and grades. A run takes the orders of at least its
    own grade.
    """
    every_bar, every_side, grades = every_order
    room = every_bar.size
    bars, sides = np.empty(room, np.int64), np.empty(room, np.int8)
    planned, reach = np.empty(room, TRADE), np.empty((room, 2))
    no_curve, no_bookings = np.empty(0), np.empty(0, BOOKING)
    grade, n_orders, trades = -1, 0, planned[:0]
    exits = Exits(0, 0.0, 0.0, False)
    for place in range(runs.size):
        run = runs[place]
        wanted = Exits(
            run["hold_bars"],
            run["stop_loss"],
            run["take_profit"],
            run["close_to_close"],
        )
        replan = run["grade"] != grade or wanted != exits
        if run["grade"] != grade:
            grade, n_orders = run["grade"], 0
            for order in range(room):
                bars[n_orders], sides[n_orders] = every_bar[order], every_side[order]
                n_orders += grades[order] >= grade
        if replan:
            exits = wanted
            trades = planned[
                : plan(tape, bars[:n_orders], sides[:n_orders], exits, planned)
            ]
            find_reach(extremes, trades, reach)
        terms, curve, stats = _terms_of(runs, place), curves[place], net[place]
        walks = terms.book_costs and tape.book.size > 0
        if walks or terms.carry_per_day != 0 or terms.costs_aside:
            settle(tape, trades, reach, terms, slots, curve, no_bookings, stats)
        else:
            _settle_usual(tape, trades, reach, terms, slots, curve, no_bookings, stats)
        # Where neither run comes near ruin, both make the same trades.
        gross[place] = stats
        stats = gross[place]
        stats["equity"] = stats["free_equity"]
        if np.isnan(stats["equity"]):
            free = Terms(terms.cash, terms.size, 0.0, 0.0, 0.0, 0.0, False, False)
            settle(tape, trades, reach, free, slots, no_curve, no_bookings, stats)
