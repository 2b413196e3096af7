"""A result as a vectorbt Portfolio."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.research.backtesting import BacktestData


def to_portfolio(result: BacktestData) -> Any:
    """Return a Portfolio with the result's fills, whose `value()` is its equity.

    All costs appear as fees. vectorbt charges nothing between orders, so carry is paid
    with them, and what has accrued is taken off the close that values the position.
    """
    try:
        import vectorbt
        from vectorbt.portfolio.enums import OrderSide, log_dt, order_dt
    except ImportError:
        raise InputError(
            "to_vectorbt needs vectorbt. Install it with: "
            "pip install 'aita-obs[vectorbt]'"
        ) from None
    trades, close = result.trades, result.curves["close"]
    bars = np.column_stack(
        [close.index.get_indexer(trades[end]) for end in ("entry_time", "exit_time")]
    )
    entry_fees, marks = _entry_fees_and_marks(result, bars)
    orders = np.zeros((len(trades), 2), order_dt)
    orders["id"] = np.arange(orders.size).reshape(orders.shape)
    orders["idx"], orders["size"] = bars, trades[["units"]]
    orders["price"] = trades[["entry_price", "exit_price"]]
    orders["fees"] = np.column_stack([entry_fees, trades["costs_paid"] - entry_fees])
    buys = np.outer(trades["side"], [1, -1]) > 0
    orders["side"] = np.where(buys, OrderSide.Buy, OrderSide.Sell)
    valued = pd.Series(marks, close.index, name=result.summary["model"])
    interval = pd.Timedelta(result.bars.about.interval_ns)
    # The simulators place one order a bar, where a reversal or a stop needs more.
    return vectorbt.Portfolio(
        vectorbt.ArrayWrapper.from_obj(valued, freq=interval),
        valued,
        orders.ravel(),
        np.empty(0, log_dt),
        init_cash=result.settings.cash,
        cash_sharing=False,
    )


def _entry_fees_and_marks(
    result: BacktestData, bars: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Read, from the equity while each trade is open, what it has paid so far."""
    trades, equity = result.trades, result.equity.to_numpy()
    marks = result.curves["close"].to_numpy(copy=True)
    position = (trades["side"] * trades["units"]).to_numpy()
    # A trade that no close sees has no say in the equity: it pays half at each end.
    fees = trades["costs_paid"].to_numpy() / 2
    price, profit = trades["entry_price"].to_numpy(), trades["net_profit"].to_numpy()
    before = np.cumsum([result.settings.cash, *profit])
    for n, (entry, leave) in enumerate(bars):
        if entry < leave:
            held = slice(entry, leave)
            paid = before[n] + position[n] * (marks[held] - price[n]) - equity[held]
            fees[n] = paid[0]
            if result.settings.carry_bps_per_day:
                marks[held] -= (paid - paid[0]) / position[n]
    return fees, marks
