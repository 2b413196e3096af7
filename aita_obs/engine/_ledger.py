"""From signals to trades, and from trades to money."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine._kernels import BOOKING, HOLD, RUIN, STATS, TRADE, plan, settle
from aita_obs.engine._tape import Tape

BPS = 1e-4


class Terms(NamedTuple):
    """The stake and the costs. Rates are fractions of a fill's notional.

    With `costs_aside`, stakes are sized, and ruin is judged, on equity before costs.
    """

    cash: float
    size: float
    entry_rate: float = 0.0
    exit_rate: float = 0.0
    per_order: float = 0.0
    carry_per_day: float = 0.0
    book_costs: bool = False
    costs_aside: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Terms":
        if not settings.causal:
            fee = settings.fee_bps * BPS
            return cls(settings.cash, settings.size, fee, costs_aside=True)
        rate = (settings.fee_bps + settings.slippage_bps) * BPS
        return cls(
            settings.cash,
            settings.size,
            rate,
            rate,
            settings.fee_per_order,
            settings.carry_bps_per_day * BPS,
            settings.book_costs,
        )

    def gross(self) -> "Terms":
        """Return the same stake with no costs."""
        return Terms(self.cash, self.size)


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
    bars = np.flatnonzero(signals)
    sides = signals[bars].astype(np.int8)
    if not settings.causal:
        # The printed formula earns the very bar that raised the signal.
        entries = bars - (settings.protocol == "paper-printed")
        return _close_to_close(tape, entries, sides)
    trades = np.zeros(len(bars), TRADE)
    hold_bars = len(signals) if settings.exit == "next-signal" else settings.hold_bars
    return trades[: plan(tape, bars, sides, settings.delay_bars, hold_bars, trades)]


def _close_to_close(tape: Tape, entries: np.ndarray, sides: np.ndarray) -> np.ndarray:
    inside = (entries >= 0) & (entries + 1 < len(tape.close))
    entries = entries[inside]
    trades = np.zeros(len(entries), TRADE)
    trades["entry_bar"], trades["entry_price"] = entries, tape.close[entries]
    trades["exit_bar"], trades["exit_price"] = entries + 1, tape.close[entries + 1]
    trades["entry_late"] = trades["exit_late"] = 1
    trades["side"], trades["reason"] = sides[inside], HOLD
    return trades


def account(tape: Tape, trades: np.ndarray, terms: Terms) -> Ledger:
    """Size and charge planned trades, stopping at ruin."""
    n_bars = len(tape.close)
    equity, bookings = np.empty(n_bars), np.empty(len(trades), BOOKING)
    stats = np.zeros(1, STATS)[0]
    settle(tape, trades, terms, np.arange(n_bars), equity, bookings, stats)
    made = trades[: stats["trades"]].copy()
    if (bar := stats["ruin_bar"]) >= 0:
        last = made[-1]
        last["exit_bar"], last["exit_price"] = bar, tape.close[bar]
        last["exit_late"], last["reason"] = 1, RUIN
    return Ledger(equity, made, bookings[: len(made)], stats)
