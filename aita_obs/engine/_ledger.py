"""From signals to trades, and from trades to money."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine._kernels import BOOKING, RUIN, STATS, TRADE, plan, settle
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Exits, Terms


@dataclass(frozen=True)
class Ledger:
    """What a plan came to.

    Attributes
    ----------
    equity : array of shape (n_bars,)
        Marked at each close.
    trades, bookings : record arrays of shape (n_trades,)
        The trades that were made before any ruin, and their money.
    stats : record
        Totals, for `measure`.
    """

    equity: np.ndarray
    trades: np.ndarray
    bookings: np.ndarray
    stats: np.void


def plan_trades(tape: Tape, signals: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the trades that `signals` (-1, 0 or +1 at each close) lead to."""
    raised, bars = orders(tape, np.flatnonzero(signals), settings)
    sides = signals[raised].astype(np.int8)
    trades = np.zeros(len(bars), TRADE)
    return trades[: plan(tape, bars, sides, Exits.of(settings), trades)]


def orders(
    tape: Tape, raised: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Of signals on the bars `raised`, return those that fill, and the fills' bars."""
    if settings.causal:
        bars = raised + 1 + settings.delay_bars
        inside = bars < len(tape.close)
    else:
        # The printed formula earns the very bar that raised the signal.
        bars = raised - (settings.protocol == "paper-printed")
        inside = (bars >= 0) & (bars + 1 < len(tape.close))
    raised, bars = raised[inside], bars[inside]
    fills = (tape.breaks[bars] == tape.breaks[raised]) | (not settings.causal)
    if len(tape.session_last):
        # Neither a waiting order nor a close-to-close trade outlasts its session.
        needed = bars if settings.causal else bars + 1
        fills &= needed <= tape.session_last[np.minimum(raised, bars)]
    return raised[fills], bars[fills]


def account(tape: Tape, trades: np.ndarray, terms: Terms) -> Ledger:
    """Size and charge planned trades, stopping at ruin."""
    n_bars = len(tape.close)
    equity, bookings = np.empty(n_bars), np.empty(len(trades), BOOKING)
    stats = np.zeros(1, STATS)[0]
    slots, unknown = np.arange(n_bars), np.empty((0, 2))
    settle(tape, trades, unknown, terms, slots, equity, bookings, stats)
    made = trades[: stats["trades"]].copy()
    if (bar := stats["ruin_bar"]) >= 0:
        last = made[-1]
        last["exit_bar"], last["exit_price"] = bar, tape.close[bar]
        last["exit_late"], last["exit_inside"], last["reason"] = 1, 0, RUIN
    return Ledger(equity, made, bookings[: len(made)], stats)
