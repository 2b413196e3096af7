"""Buy-and-hold."""

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine._kernels import END_OF_DATA, TRADE
from aita_obs.engine._ledger import account
from aita_obs.engine._metrics import Period
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Terms


def buy_and_hold(
    tape: Tape, period: Period, settings: Settings, size: float
) -> np.ndarray:
    """Return equity at each close, for `size` of the cash held over `period`.

    Under `causal` it is one long trade that pays the strategy's costs. Under the paper
    protocols it is the paper's sum of daily returns, which pays none.
    """
    close = tape.close
    if not settings.causal:
        day_ends = close[period.day_ends]
        day_starts = np.append(close[period.first_bar], day_ends[:-1])
        days_before = np.append(0, np.cumsum(day_ends / day_starts - 1))
        gain = days_before[period.day] + close / day_starts[period.day] - 1
        gain[: period.first_bar] = 0
        return np.asarray(settings.cash * (1 + size * gain))
    trade = np.zeros(1, TRADE)
    trade["entry_bar"], trade["entry_late"] = period.first_bar, tape.late
    trade["exit_bar"], trade["exit_late"] = len(close) - 1, 1
    trade["entry_price"], trade["exit_price"] = tape.fill[period.first_bar], close[-1]
    trade["side"], trade["reason"] = 1, END_OF_DATA
    return account(tape, trade, Terms.of(settings)._replace(size=size)).equity
