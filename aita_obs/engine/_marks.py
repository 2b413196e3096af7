"""Equity at the closes between two fills: its peak, its drawdown, and ruin."""

import numpy as np

from aita_obs.engine._account import equity_at, ruin_level
from aita_obs.engine._inner import inner
from aita_obs.engine._market import CLOSE
from aita_obs.engine._state import Run


@inner
def mark_closes(run: Run, first: int, last: int) -> int:
    """Mark the closes from step `first` up to `last`, over which nothing is traded.

    Return the step whose close ruins the account, or else `last`.
    """
    account, floor = run.account, ruin_level(run)
    lowest = highest = account["cash"]
    if account["open_positions"]:
        lowest, highest = np.inf, -np.inf
        for step in range(max(first, 0), last):
            equity = equity_at(run, step, CLOSE)
            lowest, highest = min(lowest, equity), max(highest, equity)
    # Without a new peak among them, the order of the closes does not matter.
    if lowest > floor and highest <= account["peak"]:
        account["trough_ratio"] = min(account["trough_ratio"], lowest / account["peak"])
        return last
    for step in range(max(first, 0), last):
        equity = equity_at(run, step, CLOSE)
        if equity <= floor and not account["ruined"]:
            return step
        account["peak"] = max(account["peak"], equity)
        account["trough_ratio"] = min(account["trough_ratio"], equity / account["peak"])
        if not account["open_positions"]:
            break
    return last


@inner
def survives_any_close(run: Run) -> bool:
    """Say whether even each instrument's worst close would leave the account solvent.

    A run that measures no drawdown can then skip its marks.
    """
    market, worst = run.market, run.account["cash"]
    for instrument in range(run.positions.size):
        units = run.positions[instrument]["units"]
        low, high = market.lowest_close[instrument], market.highest_close[instrument]
        worst += min(units * low, units * high)
    return bool(worst > ruin_level(run) and not run.rules["carry_per_day"])
