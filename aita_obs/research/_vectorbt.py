"""A backtest as a vectorbt Portfolio."""

from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.research.backtesting import BacktestData


def to_portfolio(result: BacktestData) -> Any:
    """Return a Portfolio with the result's fills, whose `value()` is its equity.

    Each fill's cost is its order's fee. Several instruments share their cash.
    """
    try:
        import vectorbt
        from vectorbt.portfolio.enums import OrderSide, log_dt, order_dt
    except ImportError:
        raise InputError(
            "to_vectorbt needs vectorbt. Install it with: "
            "pip install 'aita-obs[vectorbt]'"
        ) from None
    fills, closes = result.fill_records, result.traded_closes()
    orders = np.zeros(len(fills), order_dt)
    orders["id"], orders["col"] = np.arange(len(fills)), fills["instrument"]
    orders["idx"], orders["size"] = fills["step"], fills["units"]
    orders["price"] = fills["price"]
    orders["fees"] = fills["cost"] + fills["holding_costs"] + fills["late_funding"]
    orders["side"] = np.where(fills["side"] > 0, OrderSide.Buy, OrderSide.Sell)
    if fills["holding_costs"].any():
        closes = _less_accrued_costs(result, closes, orders["fees"])
    shared = closes.shape[1] > 1
    valued = closes if shared else closes.iloc[:, 0].rename(result.summary["model"])
    interval = pd.Timedelta(result.metadata.interval_ns)
    # The simulators place one order a bar, where a reversal or a stop needs more.
    return vectorbt.Portfolio(
        vectorbt.ArrayWrapper.from_obj(valued, freq=interval, group_by=shared or None),
        valued,
        orders,
        np.empty(0, log_dt),
        init_cash=result.settings.cash,
        cash_sharing=shared,
    )


def _less_accrued_costs(
    result: BacktestData, closes: pd.DataFrame, fees: np.ndarray
) -> pd.DataFrame:
    """Take the carry and funding that no order has paid yet off the closes.

    vectorbt charges nothing between orders. What has accrued by a close is the gap
    between the value that the fills leave and the equity, and the positions share it.
    """
    fills, units = result.fill_records, result.units_held()
    spent = fills["side"] * fills["units"] * fills["price"] + fees
    cash = (
        result.settings.cash - np.bincount(fills["step"], spent, len(closes)).cumsum()
    )
    values = units * closes
    accrued = cash + values.sum(axis=1) - result.equity
    share = (accrued / values.abs().sum(axis=1)).where(values.any(axis=1), 0)
    return closes * (1 - np.sign(units).mul(share, axis=0))
