"""The engine's records as tables: trades, fills and each instrument's part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.engine import REASONS
from aita_obs.features import Features
from aita_obs.market import Bars, utc_index
from aita_obs.research._window import Window


@dataclass(frozen=True)
class InstrumentData:
    """One instrument of a backtest, or the ratio of a pair.

    Attributes
    ----------
    curves : mapping of str to Series
        On its own traded bars: `close`, `score`, `normalised`, `threshold`, `flagged`,
        `signal` and, for supplied positions, the `weight` wanted after any veto.
    feature_source : Features, optional
        Computes the model's features again, to explain the anomalies.
    own_features : mapping of str to array, optional
        The user's own features on the traded bars. None if all the model is built in.
    """

    window: Window
    curves: Mapping[str, pd.Series]
    feature_source: Features | None
    own_features: Mapping[str, np.ndarray] | None = None

    @property
    def name(self) -> str:
        return self.window.name

    @property
    def follows_weights(self) -> bool:
        """Whether the user supplied its positions, so that it has no signals."""
        return "weight" in self.curves

    @property
    def bars(self) -> Bars:
        """Every bar that the model saw, those before `start` included."""
        return self.window.bars


def trade_table(
    trades: np.ndarray, clock: pd.DatetimeIndex, names: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each of the `TRADE` records, which come in order of exit."""
    return pd.DataFrame(
        {
            "entry_time": clock[trades["entry_step"]],
            "exit_time": clock[trades["exit_step"]],
            "side": trades["side"],
            "entry_price": trades["entry_price"],
            "exit_price": trades["exit_price"],
            "units": trades["units"],
            "return_bps": trades["return"] / BPS,
            "costs_paid": trades["costs"],
            "net_profit": trades["net_profit"],
            "exit_reason": pd.Index(REASONS)[trades["reason"]],
            "instrument": pd.Index(names)[trades["instrument"]],
        }
    )


def fill_table(
    fills: np.ndarray, clock: pd.DatetimeIndex, names: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each of the `FILL` records.

    On bars a fill is stamped as its bar is, and on ticks with its own time.
    """
    time = clock[fills["step"]]
    if fills["time_ns"].any():
        time = utc_index(fills["time_ns"].copy())
    return pd.DataFrame(
        {
            "time": time,
            "instrument": pd.Index(names)[fills["instrument"]],
            "side": fills["side"],
            "units": fills["units"],
            "price": fills["price"],
            "liquidity": pd.Index(["taker", "maker"])[fills["maker"]],
            "cost": fills["cost"],
        }
    )


def units_held(fills: np.ndarray, column: int, n_steps: int) -> np.ndarray:
    """Return the signed units of one traded instrument at each step's close."""
    own = fills[fills["instrument"] == column]
    latest = np.searchsorted(own["step"], np.arange(n_steps), "right")
    return np.asarray(np.append(0.0, own["position"])[latest])


def closes_on(clock: pd.DatetimeIndex, bars: Bars) -> np.ndarray:
    """Return an instrument's last close at each time, or its first before it lists."""
    latest = np.searchsorted(bars.time, clock.asi8, "right") - 1
    return np.asarray(bars.close[np.maximum(latest, 0)])


def by_instrument(
    windows: Sequence[Window],
    first_bars: Sequence[int],
    gross: np.ndarray,
    net: np.ndarray,
    funding: np.ndarray,
) -> pd.DataFrame:
    """Return a row for each instrument. Its money figures add up to the summary's.

    `gross` and `net` are `TRADE` records, and `funding` is what each leg paid.
    """
    rows = []
    for n, window in enumerate(windows):
        own = (trades[trades["instrument"] == n] for trades in (gross, net))
        rows.append(_figures(window, first_bars[n], *own))
    names = pd.Index([window.name for window in windows], name="instrument")
    paid = funding.reshape(len(windows), -1).sum(axis=1)
    return pd.DataFrame(rows, names).assign(funding=paid)


@np.errstate(all="ignore")
def _figures(
    window: Window, first_bar: int, gross: np.ndarray, net: np.ndarray
) -> dict[str, Any]:
    traded, zone = window.traded, window.bars.metadata.zone
    returns, profits = gross["return"] / BPS, net["net_profit"]
    edge = returns.sum() / len(returns)
    variance = ((returns - edge) ** 2).sum() / (len(returns) - 1)
    losses = -profits[profits < 0].sum()
    return {
        "start": pd.Timestamp(traded.time[0], tz=zone),
        "end": pd.Timestamp(traded.time[-1], tz=zone),
        "bars": len(traded),
        "long_trades": np.count_nonzero(net["side"] > 0),
        "short_trades": np.count_nonzero(net["side"] < 0),
        "exposure_pct": 100 * net["bars_held"].sum() / (len(traded) - first_bar),
        "edge_bps": edge,
        "edge_se_bps": np.sqrt(variance / len(returns)),
        "break_even_bps": edge / 2,
        "win_rate_pct": 100 * (profits > 0).sum() / len(profits),
        "profit_factor": profits[profits > 0].sum() / losses if losses else np.nan,
        "gross_profit": gross["net_profit"].sum(),
        "net_profit": profits.sum(),
        "costs": gross["net_profit"].sum() - profits.sum(),
    }
