"""Profit against cost, and the move after a signal against time."""

import numpy as np
import pandas as pd

from aita_obs.engine import BPS, changed, run_many, without_costs
from aita_obs.inference import block_starts, block_sums, mean_interval
from aita_obs.research.auditing._evidence import Evidence
from aita_obs.research.auditing._subject import Subject

_POINTS = 60
_SHORTEST_HORIZON = 30


def cost_curve(subject: Subject, evidence: Evidence) -> pd.DataFrame:
    """Return net profit, were every fill to pay one cost in place of all the others.

    The costs span zero, the break-even interval and what the run paid.
    """
    marks = [0, 1, evidence.edge_low_bps, evidence.edge_high_bps, evidence.cost_bps]
    low, high = 0.6 * np.nanmin(marks), 0.6 * np.nanmax(marks)
    rough = (high - low) / _POINTS
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(rough))
    step = steps[steps >= rough].min(initial=steps[-1])
    costs = (np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step).round(9)
    free = np.repeat(without_costs(subject.strategy.rules), len(costs))
    fees = dict.fromkeys(("entry_fee", "exit_fee", "maker_fee"), costs * BPS)
    accounts, _ = run_many(
        subject.arrays, subject.strategy.orders, changed(free, **fees)
    )
    profits = accounts["cash"] - subject.settings.cash
    return pd.DataFrame({"net_profit": profits}, pd.Index(costs, name="cost_bps"))


def moves_after(subject: Subject) -> pd.DataFrame:
    """Return the mean move in a signal's favour, by bars since its fill.

    Every signal that could fill counts, whether or not a position was already open.
    """
    arrays, n_bars, orders = subject.arrays, subject.n_bars, subject.strategy.orders
    fills, sides, held = (
        orders["step"],
        orders["weight"],
        subject.gross.trades["bars_held"],
    )
    price = (arrays.open if arrays.all_have_opens else arrays.close)[:, 0]
    if not len(fills):
        return pd.DataFrame()

    usual = int(np.median(held)) if len(held) else 1
    horizon = max(1, min(max(_SHORTEST_HORIZON, 2 * usual), n_bars // 40))
    elapsed = np.unique(np.linspace(1, horizon, _POINTS).round().astype(np.int64))
    # Moves overlap for as long as the horizon, so a block must be longer.
    starts = block_starts(fills, n_bars, 2 * horizon)
    sums, counts = np.zeros((2, len(starts), len(elapsed)))
    for column, bars in enumerate(elapsed):
        known = fills + bars < n_bars
        moves = price[fills[known] + bars] / price[fills[known]] - 1
        sums[:, column] = block_sums(starts, fills[known], sides[known] * moves / BPS)
        counts[:, column] = block_sums(starts, fills[known])
    seen = counts.any(axis=0)
    if not seen.any():
        return pd.DataFrame()
    sums, counts = sums[:, seen], counts[:, seen]
    low, high = mean_interval(sums, counts, subject.settings.seed)
    return pd.DataFrame(
        {
            "move_bps": sums.sum(axis=0) / counts.sum(axis=0),
            "low_bps": low,
            "high_bps": high,
            "signals": counts.sum(axis=0).astype(np.int64),
        },
        pd.Index(elapsed[seen], name="bars_elapsed"),
    )
