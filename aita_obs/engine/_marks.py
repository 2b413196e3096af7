"""Equity at the closes between two fills: its peak, its drawdown, and ruin."""

import numpy as np

from aita_obs.engine._account import equity_at, ruin_level
from aita_obs.engine._inner import inner
from aita_obs.engine._market import CLOSE, MarketArrays
from aita_obs.engine._state import Run

# `close_ranges` takes about as long to make as this many passes over the closes.
_PASSES_TO_REPAY = 16


def with_close_ranges(
    market: MarketArrays, orders: np.ndarray, rules: np.ndarray
) -> MarketArrays:
    """Add `close_ranges` to one instrument's arrays, if these runs may repay them."""
    n_steps, n_instruments = market.close.shape
    held = np.minimum(len(orders) * rules["hold_bars"].astype(float), n_steps).sum()
    if n_instruments > 1 or held < _PASSES_TO_REPAY * n_steps:
        return market
    ranges = np.empty((3, len(market.close), 2))
    for side, extreme in enumerate((np.minimum, np.maximum)):
        ranges[0, :, side] = values = market.close[:, 0]
        # Each shift doubles the number of closes that a value covers.
        for level, shifts in enumerate([(1, 2), (4, 8)], 1):
            for shift in shifts:
                values = extreme(values[:-shift], values[shift:])
            ranges[level, : len(values), side] = values
    return market._replace(close_ranges=ranges)


@inner
def mark_closes(run: Run, first: int, last: int) -> int:
    """Mark the closes from step `first` up to `last`, over which nothing is traded.

    Return the step whose close ruins the account, or else `last`.
    """
    account, floor = run.account, ruin_level(run)
    lowest, highest = _equity_range(run, max(first, 0), last)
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
def _equity_range(run: Run, first: int, last: int) -> tuple[float, float]:
    """Return the lowest and the highest equity at these closes."""
    cash, lowest, highest = run.account["cash"], np.inf, -np.inf
    if not run.account["open_positions"]:
        return cash, cash
    if run.market.close_ranges.size and not run.rules["carry_per_day"]:
        # Equity follows the one price, so it has its extremes where that does.
        low, high = _close_range(run.market, first, last)
        units = run.positions[0]["units"]
        at_low, at_high = cash + units * low, cash + units * high
        return min(at_low, at_high), max(at_low, at_high)
    for step in range(first, last):
        equity = equity_at(run, step, CLOSE)
        lowest, highest = min(lowest, equity), max(highest, equity)
    return lowest, highest


@inner
def _close_range(market: MarketArrays, first: int, last: int) -> tuple[float, float]:
    """Return the lowest and the highest of these closes, from windows that overlap."""
    level = (last - first >= 4) + (last - first >= 16)
    width, low, high = 1 << 2 * level, np.inf, -np.inf
    # Four windows cover most trades, so the processor seldom has to guess a branch.
    while first < last:
        for _ in range(4):
            start = max(min(first, last - width), 0)
            low = min(low, market.close_ranges[level, start, 0])
            high = max(high, market.close_ranges[level, start, 1])
            first += width
    return low, high


@inner
def survives_any_close(run: Run) -> bool:
    """Say whether even each instrument's worst price would leave the account solvent.

    A run that measures no drawdown can then skip its marks.
    """
    market, worst = run.market, run.account["cash"]
    for instrument in range(run.positions.size):
        units = run.positions[instrument]["units"]
        low, high = market.lowest[instrument], market.highest[instrument]
        worst += min(units * low, units * high)
    return bool(worst > ruin_level(run) and not run.rules["carry_per_day"])
