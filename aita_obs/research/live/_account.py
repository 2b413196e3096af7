"""The account, brought up to date by the backtest's own engine."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import BOOKING, TRADE, Tape, Terms, account, plan_trades
from aita_obs.market import Bars


@dataclass(frozen=True)
class Statement:
    """What became of the account over some new bars.

    Attributes
    ----------
    equity : array of shape (n_new_bars,)
        Marked at each close. An open position has not paid for its exit.
    trades, bookings : record arrays
        Each trade that was open in one of the bars, which are counted from the first
        new one. A trade still open has `exit_bar` equal to their number, and one that
        a session's early end closed on the bar before has -1.
    """

    equity: np.ndarray
    trades: np.ndarray
    bookings: np.ndarray


class Account:
    """Replays the engine from the last moment at which the account was flat.

    That is the signal of the open trade or, if there is none, the oldest signal that
    may still fill. Nothing earlier matters but the cash that it left.
    """

    def __init__(self, settings: Settings) -> None:
        self.ruined = False
        self._settings = settings
        self._terms = Terms.of(settings)
        self._signals = np.empty(0, np.int8)

    def advance(self, bars: Bars, signals: np.ndarray) -> Statement:
        """Trade the newest bars, whose `signals` are given.

        `bars` holds all bars so far, and then a stand-in for the next.
        """
        count, old = len(signals), len(self._signals)
        signals = np.concatenate([self._signals, signals])
        now, wait = len(signals), 1 + self._settings.delay_bars
        if self.ruined or not signals[:-wait].any():
            self._signals = signals[-wait:]
            equity = np.full(count, self._terms.cash)
            return Statement(equity, np.empty(0, TRADE), np.empty(0, BOOKING))

        tape = Tape.of(bars, len(bars) - 1 - now)
        planned = plan_trades(tape, np.append(signals, np.int8(0)), self._settings)
        ledger = account(tape, planned[planned["entry_bar"] < now], self._terms)
        trades, bookings = ledger.trades, ledger.bookings
        if len(trades) and trades[-1]["exit_bar"] == now:
            cash = bookings[-1]["equity_before"]
            self._signals = signals[trades[-1]["entry_bar"] - wait :]
        else:
            cash, self.ruined = ledger.stats["equity"], bool(ledger.stats["ruined"])
            self._signals = signals[-wait:]
        self._terms = self._terms._replace(cash=float(cash))
        trades["entry_bar"] -= old
        trades["exit_bar"] -= old
        return Statement(ledger.equity[old:now], trades, bookings)
