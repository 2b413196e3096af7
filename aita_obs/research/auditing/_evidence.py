"""The test for an edge, before and after costs."""

import math
from dataclasses import dataclass

import numpy as np

from aita_obs.engine import BPS, MarketArrays
from aita_obs.inference._blocks import (
    block_starts,
    block_sums,
    flip_p_value,
    mean_interval,
    standard_error,
)
from aita_obs.research.auditing._subject import Subject, trade_costs


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one run shows, before any allowance for a search. Undefined is NaN.

    Attributes
    ----------
    blocks : int
        Stretches of time that hold a trade: the sample's real size.
    edge_bps, edge_low_bps, edge_high_bps, error_bps : float
        The mean gross return of a trade, its 95% interval and its standard error.
    drift_bps : float
        The part of it that the same exposure would have earned at any time.
    exits_bps : float
        The part owed to how stops and targets fill, whichever side is taken.
    cost_bps : float
        The mean cost of a trade, in and out.
    gross_p, net_p : float
        One-sided, for an edge above zero and for one above the costs.
    """

    trades: int = 0
    blocks: int = 0
    edge_bps: float = math.nan
    edge_low_bps: float = math.nan
    edge_high_bps: float = math.nan
    error_bps: float = math.nan
    drift_bps: float = math.nan
    exits_bps: float = math.nan
    cost_bps: float = math.nan
    gross_p: float = math.nan
    net_p: float = math.nan


def weigh(subject: Subject) -> Evidence:
    """Test whether the sides taken beat coin tosses made at the very same times.

    Detectors fire in volatile bars, so trades at other times are no fair comparison.
    An edge must show in every view of the trades, so the largest p-value counts.
    """
    trades, settings = subject.gross.trades, subject.settings
    if not len(trades):
        return Evidence()
    entries, seed = trades["entry_step"], settings.seed
    starts = block_starts(entries, subject.n_bars)
    counts = block_sums(starts, entries)
    earned = block_sums(starts, entries, trades["return"])
    timed = _beyond_drift(subject, trades, starts)
    views = [earned, timed]

    costs = trade_costs(subject.net)
    gross_p, net_p = max(flip_p_value(view, seed) for view in views), math.nan
    if not subject.net.account["ruined"]:
        paid = block_sums(starts, subject.net.trades["entry_step"], costs)
        net_p = max(flip_p_value(view - paid, seed) for view in views)
    low, high = mean_interval(earned, counts, seed) / BPS
    return Evidence(
        trades=len(trades),
        blocks=len(starts),
        edge_bps=subject.result.summary["edge_bps"],
        edge_low_bps=float(low),
        edge_high_bps=float(high),
        error_bps=max(standard_error(view, counts) for view in views) / BPS,
        drift_bps=float((earned.sum() - timed.sum()) / len(trades) / BPS),
        exits_bps=float((timed.sum() - views[-1].sum()) / len(trades) / BPS),
        cost_bps=float(costs.mean() / BPS),
        gross_p=gross_p,
        net_p=net_p,
    )


def _beyond_drift(
    subject: Subject, trades: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Return each block's gain over that of holding the average position throughout."""
    tape, first = subject.arrays, 2 * subject.strategy.period.first_step
    moves, kinds = (each[first:] for each in _steps(tape))
    changes = np.zeros(2 * subject.n_bars, np.int8)
    np.add.at(
        changes, 2 * trades["entry_step"] + trades["entry_moment"], trades["side"]
    )
    np.add.at(changes, 2 * trades["exit_step"] + trades["exit_moment"], -trades["side"])
    position = np.cumsum(changes, dtype=np.int8)[first:-1]

    def usual(values: np.ndarray) -> np.ndarray:
        totals, counts = np.bincount(kinds, values), np.bincount(kinds)
        return np.asarray((totals / np.maximum(counts, 1))[kinds])

    # The second term adds up to zero. It carries the error in the estimate of drift.
    drift = usual(moves)
    unearned = (moves - drift) * usual(position) + position * drift
    earned = block_sums(starts, trades["entry_step"], trades["return"])
    bars = np.arange(first, first + len(moves)) // 2
    return np.asarray(earned - block_sums(starts, bars, unearned))


def _steps(tape: MarketArrays) -> tuple[np.ndarray, np.ndarray]:
    """Return the moves from open to close to open, and the kind of each.

    Within a bar, between two and across a break, a market may drift differently: one
    that rises by day and falls by night gives a long-only day trader no edge.
    """
    prices = np.column_stack([tape.open, tape.close]).ravel()
    kinds = np.zeros(len(prices) - 1, np.int8)
    kinds[1::2] = 1 + (tape.flags[1:, 0] & 2 > 0)
    return prices[1:] / prices[:-1] - 1, kinds
