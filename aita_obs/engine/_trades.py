"""Trades, each from flat to flat, and the totals that a summary is made of."""

from aita_obs.engine._inner import inner
from aita_obs.engine._levels import set_levels
from aita_obs.engine._rules import NO_LIMIT
from aita_obs.engine._state import Run


@inner
def trade_return(side: int, entry_price: float, exit_price: float) -> float:
    """Return a trade's gain before costs, as a fraction of its stake."""
    return side * (exit_price / entry_price - 1)


@inner
def open_trade(
    run: Run,
    step: int,
    instrument: int,
    moment: int,
    side: int,
    units: float,
    price: float,
) -> None:
    position = run.positions[instrument]
    position["side"], position["entry_moment"] = side, moment
    position["entry_step"] = run.first_step + step
    position["entry_bar"] = run.market.bar_at[step, instrument]
    position["entry_units"], position["entry_price"] = units, price
    position["exit_units"] = 0.0
    if run.watches_levels:
        set_levels(run, step, instrument, moment)
    run.account["open_positions"] += 1


@inner
def close_trade(run: Run, step: int, instrument: int, moment: int, reason: int) -> None:
    """Add a trade whose last unit has left to the totals, and to the log."""
    market, account, position = run.market, run.account, run.positions[instrument]
    side, entry_price = position["side"], position["entry_price"]
    stake = position["entry_units"] * entry_price
    gain = trade_return(side, entry_price, position["exit_price"])
    costs, bar = position["costs"], market.bar_at[step, instrument]
    if market.ticks is not None and position["spread"]:
        # The spread in a taker's prices is a cost, as it is on bars.
        gain, costs = gain + position["spread"] / stake, costs + position["spread"]
        position["spread"] = 0.0
    position["side"], position["costs"] = 0, 0.0
    position["due_bar"] = position["due_step"] = NO_LIMIT
    account["open_positions"] -= 1

    counts = True
    if market.ratio.size:
        # A pair is one trade, which is counted when its second leg leaves.
        counts, first_leg = instrument == 1, run.positions[0]
        if counts:
            first_stake = first_leg["entry_units"] * first_leg["entry_price"]
            profit = first_stake * first_leg["leg_return"] + stake * gain
            side, stake = -side, stake + first_stake
            gain = profit / stake if stake else 0.0
        else:
            position["leg_return"] = gain
            run.positions[1]["costs"] += costs
    profit = stake * gain - costs
    # A trade that ends at a close still owes the funding of the next open.
    at_this_close = market.funding.size > 0 and position["closing_bar"] == bar
    if at_this_close and not position["closing_ended_trade"]:
        position["closing_ended_trade"], position["last_profit"] = 1, profit
        position["last_trade"] = account["trades"]
        position["last_fill"] = account["fills"] - 1
    if not counts:
        return

    held = bar + moment - position["entry_bar"] - position["entry_moment"]
    if run.trades.size:
        row = run.trades[account["trades"]]
        row["instrument"], row["side"], row["reason"] = instrument, side, reason
        row["entry_step"] = position["entry_step"]
        row["exit_step"] = run.first_step + step
        row["entry_moment"], row["exit_moment"] = position["entry_moment"], moment
        row["entry_price"], row["exit_price"] = entry_price, position["exit_price"]
        row["units"], row["stake"] = position["entry_units"], stake
        row["bars_held"] = held
        row["return"], row["costs"], row["net_profit"] = gain, costs, profit
        if market.ratio.size:
            row["instrument"], row["entry_price"] = 0, position["entry_level"]
            row["exit_price"] = market.ratio[step, moment]
            row["units"] = stake / row["entry_price"]
    account["trades"] += 1
    account["longs"] += side > 0
    account["bars_held"] += held
    account["return_sum"] += gain
    account["return_squares"] += gain * gain
    account["gross_growth"] *= 1 + position["weight"] * gain
    _tally(run, profit, 1)


@inner
def restate_last_trade(run: Run, instrument: int, payment: float) -> None:
    """Take a funding payment off the trade that ended at the previous close."""
    if run.fills.size:
        run.fills[run.positions[instrument]["last_fill"]]["late_funding"] = payment
    position = run.positions[1 if run.market.ratio.size else instrument]
    _tally(run, position["last_profit"], -1)
    position["last_profit"] -= payment
    _tally(run, position["last_profit"], 1)
    if run.trades.size:
        row = run.trades[position["last_trade"]]
        row["net_profit"] = position["last_profit"]
        row["costs"] = row["stake"] * row["return"] - row["net_profit"]


@inner
def _tally(run: Run, profit: float, times: int) -> None:
    """Count a trade among the wins or losses or, with `times` -1, take it out again."""
    run.account["wins"] += times * (profit > 0)
    run.account["gains"] += times * max(profit, 0.0)
    run.account["losses"] -= times * min(profit, 0.0)
