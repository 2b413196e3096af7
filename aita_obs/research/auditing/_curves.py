"""Profit against cost, the edge against delay, and the move after a signal."""

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.engine import changed, run_many, signal_orders, without_costs
from aita_obs.inference import block_starts, block_sums, mean_interval
from aita_obs.research.auditing._subject import Subject

_POINTS = 60
_SHORTEST_HORIZON = 30
_DELAYS = (0, 1, 2, 3, 5, 10)


def cost_curve(subject: Subject, marks: list[float]) -> pd.DataFrame:
    """Return net profit, were every fill to pay one cost in place of all the others.

    The costs span zero and the `marks`, which are in bps a side.
    """
    low, high = 1.2 * np.nanmin([0, *marks]), 1.2 * np.nanmax([0.5, *marks])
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


def delays(subject: Subject) -> pd.DataFrame:
    """Return the edge and the profits of the same decisions, by bars of delay."""
    settings, strategy, rows = subject.settings, subject.strategy, {}
    for delay in sorted({*_DELAYS, settings.delay_bars}):
        orders = strategy.orders_under(settings.updated(delay_bars=delay))
        gross = subject.gross(orders, strategy.rules)
        net, _ = run_many(subject.arrays, orders, strategy.rules)
        rows[delay] = subject.test(gross).edge() | {
            "gross_profit": gross.account["cash"] - settings.cash,
            "net_profit": net["cash"][0] - settings.cash,
        }
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="delay_bars"))


def moves_after(subject: Subject) -> pd.DataFrame:
    """Return the mean move in a signal's favour, by bars since its fill.

    Every signal that could fill counts, whether or not a position was already open.
    """
    strategy, clock = subject.strategy, subject.arrays.time
    if strategy.follows_weights or not len(strategy.orders):
        return pd.DataFrame()
    held = subject.net.trades["bars_held"]
    usual = int(np.median(held)) if len(held) else 1
    horizon = max(1, min(max(_SHORTEST_HORIZON, 2 * usual), len(clock) // 40))
    elapsed = np.unique(np.linspace(1, horizon, _POINTS).round().astype(np.int64))
    # Moves overlap for as long as the horizon, so a block must be longer.
    starts = clock[block_starts(strategy.orders["step"], len(clock), 2 * horizon)]
    sums, counts = np.zeros((2, len(starts), len(elapsed)))
    for window, decided in zip(
        strategy.market.windows, strategy.decisions, strict=True
    ):
        orders = signal_orders(window, decided.wanted, subject.settings)
        price = window.bars.open_or_close
        # Like a pair's trades, its moves are on the stake of both legs.
        sides = orders["weight"] * window.stake_share
        for column, bars in enumerate(elapsed):
            known = orders["bar"] + bars < len(price)
            fills = orders["bar"][known]
            moves = sides[known] * (price[fills + bars] / price[fills] - 1)
            sums[:, column] += block_sums(starts, window.bars.time[fills], moves / BPS)
            counts[:, column] += block_sums(starts, window.bars.time[fills])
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
