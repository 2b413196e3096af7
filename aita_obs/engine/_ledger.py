"""One run: from planned trades to money."""

from dataclasses import dataclass

import numpy as np

from aita_obs.engine._settle import BOOKING, settle, until_ruin
from aita_obs.engine._survey import COURSE, STATS, survey
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Terms


@dataclass(frozen=True)
class Ledger:
    """What a plan came to.

    Attributes
    ----------
    equity : array of shape (n_bars,), or empty if it was not asked for
        Marked at each close.
    trades, bookings : record arrays of shape (n_trades,)
        The trades that were made before any ruin, and their money. Without a ruin,
        `trades` is the plan itself and no copy.
    stats : record
        Totals, for `measure`.
    """

    equity: np.ndarray
    trades: np.ndarray
    bookings: np.ndarray
    stats: np.void


def account(
    tape: Tape, trades: np.ndarray, terms: Terms, *, marked: bool = True
) -> Ledger:
    """Size and charge planned trades, stopping at ruin.

    Unless `marked`, there is neither a curve nor a drawdown, and nothing costs time or
    memory for each bar.
    """
    marks = np.arange(len(tape.close) if marked else 0)
    equity, bookings = np.empty(len(marks)), np.empty(len(trades), BOOKING)
    courses, stats = np.empty(len(trades), COURSE), np.zeros(1, STATS)[0]
    survey(tape, trades, courses, stats)
    settle(tape, trades, courses, terms, marks, equity, bookings, stats)
    if stats["ruined"]:
        trades = until_ruin(tape, trades, stats)
    return Ledger(equity, trades, bookings[: len(trades)], stats)
