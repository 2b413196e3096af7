"""The account. Cash moves here and nowhere else: by a fill, by funding and by carry."""

import math
from typing import NamedTuple

import numpy as np

from aita_obs.engine._inner import inner
from aita_obs.engine._market import CLOSE, MarketArrays
from aita_obs.engine._state import Run
from aita_obs.engine._trades import close_trade, open_trade, restate_last_trade
from aita_obs.market import DAY_NS


class Fill(NamedTuple):
    """Signed `units` traded at `price`, for `cost`.

    `moment` is `OPEN` or `CLOSE`. A fill `inside` the bar counts an entry from the open
    and an exit to the close. `reason` is why a position is reduced.
    """

    units: float
    price: float
    cost: float
    moment: int
    inside: bool
    maker: bool
    reason: int


@inner
def apply_fill(run: Run, step: int, instrument: int, fill: Fill, side: int) -> None:
    """Move cash and units by `fill`, which buys if `side` is +1 and otherwise sells."""
    account, position = run.account, run.positions[instrument]
    if run.rules["carry_per_day"]:
        _pay_carry(run, position, time_of(run.market, step, fill.moment))
    if run.has_funding and fill.moment == CLOSE and not fill.inside:
        _note_closing_fill(run, step, instrument)
    account["cash"] -= fill.units * fill.price
    _charge(run, position, fill.cost)
    position["units"] += fill.units
    if run.logs_fills:
        _log(run, step, instrument, fill, side)
    account["fills"] += 1

    units = abs(fill.units)
    if position["side"] == 0:
        open_trade(run, step, instrument, fill.moment, side, units, fill.price)
    elif position["side"] == side:
        position["entry_units"] += units
        moved = fill.price - position["entry_price"]
        position["entry_price"] += moved * units / position["entry_units"]
    else:
        earlier = position["exit_units"]
        position["exit_units"] += units
        if earlier:
            moved = fill.price - position["exit_price"]
            position["exit_price"] += moved * units / position["exit_units"]
        else:
            position["exit_price"] = fill.price
        if position["units"] == 0:
            close_trade(run, step, instrument, fill.moment, fill.reason)


@inner
def pay_funding(run: Run, step: int, instrument: int) -> None:
    """Charge the position that was held through the previous bar, before its close."""
    market, position = run.market, run.positions[instrument]
    rate = market.funding[step, instrument]
    filled_at_close = position["closing_bar"] == market.bar_at[step, instrument] - 1
    units = position["units_before_close"] if filled_at_close else position["units"]
    if rate == 0 or units == 0:
        return
    if math.isnan(rate):
        run.account["unknown_funding"] += 1
        return
    payment = units * market.open[step, instrument] * rate
    run.account["funding"] += payment
    position["funding"] += payment
    if filled_at_close and position["closing_ended_trade"]:
        run.account["cash"] -= payment
        run.account["costs"] += payment
        restate_last_trade(run, instrument, payment)
    else:
        _charge(run, position, payment)
        position["holding_costs"] += payment


@inner
def equity_at(run: Run, step: int, moment: int) -> float:
    """Return cash plus every position at that moment's price, less carry owed."""
    market, equity = run.market, run.account["cash"]
    prices = market.close if moment == CLOSE else market.open
    for instrument in range(run.positions.size):
        equity += run.positions[instrument]["units"] * prices[step, instrument]
    if run.rules["carry_per_day"]:
        now = time_of(market, step, moment)
        for instrument in range(run.positions.size):
            equity -= _carry_owed(run, run.positions[instrument], now)
    return float(equity)


@inner
def ruin_level(run: Run) -> float:
    """Return the equity at or below which the account is ruined."""
    return float(-run.account["costs"]) if run.rules["sizes_before_costs"] else 0.0


@inner
def time_of(market: MarketArrays, step: int, moment: int) -> int:
    return int(market.time[step] + moment * market.interval_ns)


@inner
def _charge(run: Run, position: np.void, cost: float) -> None:
    run.account["cash"] -= cost
    run.account["costs"] += cost
    position["costs"] += cost


@inner
def _carry_owed(run: Run, position: np.void, now_ns: int) -> float:
    stake = abs(position["units"]) * position["entry_price"]
    days = (now_ns - position["carried_to_ns"]) / DAY_NS
    return float(stake * run.rules["carry_per_day"] * days)


@inner
def _pay_carry(run: Run, position: np.void, now_ns: int) -> None:
    owed = _carry_owed(run, position, now_ns)
    _charge(run, position, owed)
    position["holding_costs"] += owed
    position["carried_to_ns"] = now_ns


@inner
def _note_closing_fill(run: Run, step: int, instrument: int) -> None:
    """Remember what was held before a bar's closing fills, which funding falls on."""
    position, bar = run.positions[instrument], run.market.bar_at[step, instrument]
    if position["closing_bar"] != bar:
        position["closing_bar"], position["closing_ended_trade"] = bar, 0
        position["units_before_close"] = position["units"]


@inner
def _log(run: Run, step: int, instrument: int, fill: Fill, side: int) -> None:
    position = run.positions[instrument]
    row = run.fills[run.account["fills"]]
    row["step"], row["instrument"] = run.first_step + step, instrument
    row["moment"], row["side"] = fill.moment, side
    row["maker"], row["reason"] = fill.maker, fill.reason
    row["time_ns"] = position["filled_ns"]
    if run.market.ticks is not None and fill.moment == CLOSE and not fill.inside:
        row["time_ns"] = time_of(run.market, step, CLOSE)
    row["units"], row["price"], row["cost"] = abs(fill.units), fill.price, fill.cost
    row["position"], row["holding_costs"] = position["units"], position["holding_costs"]
    row["spread"] = position["fill_spread"]
    row["late_funding"] = position["holding_costs"] = position["fill_spread"] = 0.0
