"""Trades, each from flat to flat, and the totals that a summary is made of."""

from typing import NamedTuple

from aita_obs.engine._gross import close_gross, open_gross
from aita_obs.engine._inner import inner
from aita_obs.engine._levels import set_levels
from aita_obs.engine._rules import NO_LIMIT
from aita_obs.engine._state import Run


class TradePnL(NamedTuple):
    """What a closed trade came to. Its `gross_return` is a fraction of its `stake`."""

    side: int
    stake: float
    gross_return: float
    costs: float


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
    open_gross(run, instrument, price)


@inner
def close_trade(run: Run, step: int, instrument: int, moment: int, reason: int) -> None:
    """Add a trade whose last unit has left to the totals, and to the log."""
    account, position = run.account, run.positions[instrument]
    pnl = _pnl_of(run, instrument)
    close_gross(run, instrument, position["exit_price"])
    position["side"], position["costs"], position["spread"] = 0, 0.0, 0.0
    position["due_bar"] = position["due_step"] = NO_LIMIT
    account["open_positions"] -= 1

    # A pair is one trade, which is counted when its second leg leaves.
    if run.is_pair and instrument == 1:
        pnl = _with_first_leg(run, pnl)
    if run.has_funding:
        _remember_for_late_funding(run, step, instrument, _net_profit(pnl))
    if run.is_pair and instrument == 0:
        position["leg_return"] = pnl.gross_return
        run.positions[1]["costs"] += pnl.costs
        return

    exit_bar = run.market.bar_at[step, instrument]
    bars_held = exit_bar + moment - position["entry_bar"] - position["entry_moment"]
    if run.logs_trades:
        _log(run, step, instrument, moment, reason, pnl, bars_held)
    account["trades"] += 1
    account["longs"] += pnl.side > 0
    account["bars_held"] += bars_held
    account["return_sum"] += pnl.gross_return
    account["return_squares"] += pnl.gross_return * pnl.gross_return
    _tally(run, _net_profit(pnl), 1)


@inner
def restate_last_trade(run: Run, instrument: int, payment: float) -> None:
    """Take a funding payment off the trade that ended at the previous close."""
    if run.logs_fills:
        run.fills[run.positions[instrument]["last_fill"]]["late_funding"] = payment
    position = run.positions[1 if run.is_pair else instrument]
    _tally(run, position["last_profit"], -1)
    position["last_profit"] -= payment
    _tally(run, position["last_profit"], 1)
    if run.logs_trades:
        row = run.trades[position["last_trade"]]
        row["net_profit"] = position["last_profit"]
        row["costs"] = row["stake"] * row["return"] - row["net_profit"]


@inner
def _pnl_of(run: Run, instrument: int) -> TradePnL:
    position = run.positions[instrument]
    side, costs = position["side"], position["costs"]
    stake = position["entry_units"] * position["entry_price"]
    gain = trade_return(side, position["entry_price"], position["exit_price"])
    if run.market.ticks is not None and position["spread"]:
        # On ticks the spread is in a taker's prices. It is a cost, as it is on bars.
        gain, costs = gain + position["spread"] / stake, costs + position["spread"]
    return TradePnL(side, stake, gain, costs)


@inner
def _with_first_leg(run: Run, second: TradePnL) -> TradePnL:
    """Return a pair's trade, given its second leg's, which bears the costs of both."""
    first = run.positions[0]
    first_stake = first["entry_units"] * first["entry_price"]
    profit = first_stake * first["leg_return"] + second.stake * second.gross_return
    stake = second.stake + first_stake
    return TradePnL(-second.side, stake, profit / stake if stake else 0.0, second.costs)


@inner
def _net_profit(pnl: TradePnL) -> float:
    return pnl.stake * pnl.gross_return - pnl.costs


@inner
def _remember_for_late_funding(
    run: Run, step: int, instrument: int, profit: float
) -> None:
    """Note a trade that ends at a close, which still owes the next open's funding."""
    account, position = run.account, run.positions[instrument]
    at_this_close = position["closing_bar"] == run.market.bar_at[step, instrument]
    if at_this_close and not position["closing_ended_trade"]:
        position["closing_ended_trade"], position["last_profit"] = 1, profit
        position["last_trade"] = account["trades"]
        position["last_fill"] = account["fills"] - 1


@inner
def _log(
    run: Run,
    step: int,
    instrument: int,
    moment: int,
    reason: int,
    pnl: TradePnL,
    bars_held: int,
) -> None:
    position, row = run.positions[instrument], run.trades[run.account["trades"]]
    row["side"], row["reason"], row["bars_held"] = pnl.side, reason, bars_held
    row["entry_step"], row["exit_step"] = position["entry_step"], run.first_step + step
    row["entry_moment"], row["exit_moment"] = position["entry_moment"], moment
    row["stake"], row["return"] = pnl.stake, pnl.gross_return
    row["costs"], row["net_profit"] = pnl.costs, _net_profit(pnl)
    if run.is_pair:
        # A pair is reported as one instrument, whose price is its ratio.
        row["instrument"], row["units"] = 0, pnl.stake / position["entry_level"]
        row["entry_price"] = position["entry_level"]
        row["exit_price"] = run.market.ratio[step, moment]
    else:
        row["instrument"], row["units"] = instrument, position["entry_units"]
        row["entry_price"] = position["entry_price"]
        row["exit_price"] = position["exit_price"]


@inner
def _tally(run: Run, profit: float, times: int) -> None:
    """Count a trade among the wins or losses or, with `times` -1, take it out again."""
    run.account["wins"] += times * (profit > 0)
    run.account["gains"] += times * max(profit, 0.0)
    run.account["losses"] -= times * min(profit, 0.0)
