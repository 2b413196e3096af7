"""The test of an edge on every row of a sweep, a few rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aita_obs.inference import (
    ENOUGH_BLOCKS,
    ENOUGH_TRADES,
    Allowance,
    MaxT,
    beyond_drift,
    block_sums,
    gains_by_block,
    t_statistic,
)
from aita_obs.research._market import Market
from aita_obs.research.backtesting import EdgeTest

# Some rows' positions in the table, and by row and block: trades, gross and net gains.
Gains = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Screening:
    """What the search costs, and each row's t-statistic before and after costs.

    A row with too few trades to be judged has NaN.
    """

    allowance: Allowance
    gross_t: np.ndarray
    net_t: np.ndarray

    @classmethod
    def of(
        cls, parts: Iterable[Gains], rows: int, blocks: int, seed: int
    ) -> "Screening":
        search, (gross_t, net_t) = MaxT(blocks, seed), np.full((2, rows), np.nan)
        for places, counts, gross, net in parts:
            enough = counts.sum(axis=1) >= ENOUGH_TRADES
            # The verdict's own blocks may be cut a little differently.
            enough &= np.count_nonzero(counts, axis=1) >= ENOUGH_BLOCKS // 2
            gross_t[places[enough]] = search.add(gross[enough])
            net_t[places[enough]] = t_statistic(net[enough])
        return cls(search.allowance(rows), gross_t, net_t)


def gains_of_signals(
    sums: Iterable[tuple[np.ndarray, np.ndarray]], market: Market, starts: np.ndarray
) -> Iterator[Gains]:
    """Take the drift out of what `Sweep.block_sums` yields for rows on one market."""
    moves, bars = np.zeros((2, len(starts)))
    for window in market.windows:
        traded = window.traded
        returns = traded.close[1:] / traded.close[:-1] - 1
        moves += block_sums(starts, traded.time[1:], returns * window.stake_share)
        bars += block_sums(starts, traded.time[1:])
    for places, (counts, gross, net, exposure) in sums:
        timed = beyond_drift(gross, exposure, moves, bars)
        yield places, counts, timed, timed + net - gross


def gains_of_positions(
    tests: Iterable[tuple[int, EdgeTest]], starts: np.ndarray
) -> Iterator[Gains]:
    """Sums over trades miss the sizes of positions, so each row is run in full."""
    for place, test in tests:
        holdings = test.holdings(with_spread=False)
        counts, earned, drift = gains_by_block(holdings, starts)
        paid = sum(each.by_entry(starts, each.cost) for each in holdings)
        timed = earned - drift
        yield np.array([place]), counts[None], timed[None], (timed - paid)[None]
