"""Buy-and-hold."""

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine._grid import final_equities
from aita_obs.engine._ledger import account
from aita_obs.engine._metrics import Period
from aita_obs.engine._plan import END_OF_DATA, TRADE
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Terms


def buy_and_hold(
    tape: Tape, period: Period, settings: Settings, size: float
) -> np.ndarray:
    """Return equity at each close, for `size` of the cash held over `period`.

    Under `causal` it is one long trade that pays the strategy's costs. Under the paper
    protocols it is the paper's sum of daily returns, which pays none.
    """
    if not settings.causal:
        return np.asarray(settings.cash * (1 + size * _paper_gain(tape.close, period)))
    terms = Terms.of(settings)._replace(size=size)
    return account(tape, _one_trade(tape, period), terms).equity


def buy_and_hold_profits(
    tape: Tape, period: Period, runs: np.ndarray, causal: bool
) -> np.ndarray:
    """Return what `buy_and_hold` makes on the terms of each `RUN`."""
    if causal:
        equity = final_equities(tape, _one_trade(tape, period), runs)
    else:
        equity = runs["cash"] * (1 + runs["size"] * _paper_gain(tape.close, period)[-1])
    return np.asarray(equity - runs["cash"])


def _paper_gain(close: np.ndarray, period: Period) -> np.ndarray:
    day_ends = close[period.day_ends]
    day_starts = np.append(close[period.first_bar], day_ends[:-1])
    days_before = np.append(0, np.cumsum(day_ends / day_starts - 1))
    day = np.repeat(np.arange(len(day_ends)), np.diff(period.day_ends, prepend=-1))
    gain: np.ndarray = days_before[day] + close / day_starts[day] - 1
    gain[: period.first_bar] = 0
    return gain


def _one_trade(tape: Tape, period: Period) -> np.ndarray:
    trade = np.zeros(1, TRADE)
    trade["entry_bar"], trade["entry_late"] = period.first_bar, tape.late
    trade["exit_bar"], trade["exit_late"] = len(tape.close) - 1, 1
    trade["entry_price"] = tape.fill[period.first_bar]
    trade["exit_price"] = tape.close[-1]
    trade["side"], trade["reason"] = 1, END_OF_DATA
    return trade
