"""The run that an audit examines."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import Ledger, Tape, Terms, account, plan_trades
from aita_obs.research._result import Result
from aita_obs.research._scored import Scored
from aita_obs.research._trade import trade


@dataclass(frozen=True)
class Subject:
    """A causal backtest, with the arrays behind it.

    Attributes
    ----------
    first_fill : int
        The first traded bar on which an order could fill.
    signals : array of shape (n_traded_bars,)
    planned : record array
        The trades that `signals` lead to. Ruin may cut either ledger short of them.
    """

    scored: Scored
    settings: Settings
    result: Result
    first_fill: int
    signals: np.ndarray
    planned: np.ndarray
    gross: Ledger
    net: Ledger

    @classmethod
    def of(cls, scored: Scored, settings: Settings) -> "Subject":
        result, tape = trade(scored, settings), scored.window.tape
        signals = result.curves["signal"].to_numpy()
        planned, terms = plan_trades(tape, signals, settings), Terms.of(settings)
        return cls(
            scored,
            settings,
            result,
            scored.first_fill(result.threshold.to_numpy(), settings),
            signals,
            planned,
            account(tape, planned, terms.gross(), marked=False),
            account(tape, planned, terms, marked=False),
        )

    def settled(self, trades: np.ndarray, terms: Terms) -> Ledger:
        """Account for other trades, or on other terms, without a curve."""
        return account(self.tape, trades, terms, marked=False)

    @property
    def tape(self) -> Tape:
        return self.scored.window.tape

    @property
    def n_bars(self) -> int:
        return len(self.signals)


def trade_returns(trades: np.ndarray) -> np.ndarray:
    """Return each trade's gain before costs, as a fraction of its stake."""
    move = trades["exit_price"] / trades["entry_price"] - 1
    return np.asarray(trades["side"] * move)


def trade_costs(ledger: Ledger) -> np.ndarray:
    """Return what each trade paid, in and out, as a fraction of its stake."""
    stakes = ledger.bookings["units"] * ledger.trades["entry_price"]
    return np.asarray(ledger.bookings["costs"] / stakes)


def bars_held(trades: np.ndarray) -> np.ndarray:
    opened = trades["entry_bar"] + trades["entry_late"]
    return np.asarray(trades["exit_bar"] + trades["exit_late"] - opened)
