"""The figures of a summary, for one run or for many at once."""

from dataclasses import dataclass

import numpy as np

from aita_obs.engine._terms import BPS
from aita_obs.market import DAY_NS, Bars

RELIABLE_DAYS = 90


@dataclass(frozen=True)
class Period:
    """The bars on which a strategy could trade, and their trading dates.

    Attributes
    ----------
    first_bar : int
        The first bar on which an order could fill.
    day_ends : int array of shape (n_dates,)
        The last bar of each date.
    dates : datetime64 array of shape (n_dates,)
    days : float
        Time from the open of `first_bar` to the last close.
    periods_per_year : int
    """

    first_bar: int
    day_ends: np.ndarray
    dates: np.ndarray
    days: float
    periods_per_year: int

    @classmethod
    def of(cls, bars: Bars, first: int, first_bar: int) -> "Period":
        """Describe the bars from position `first`, tradable `first_bar` bars later."""
        time, interval_ns, days = bars.time, bars.about.interval_ns, bars.days
        tradable = days.ends >= first + first_bar
        return cls(
            first_bar,
            days.ends[tradable] - first,
            days.dates[tradable],
            float((time[-1] + interval_ns - time[first + first_bar]) / DAY_NS),
            days.periods_per_year,
        )


def daily_returns(day_equity: np.ndarray, cash: float | np.ndarray) -> np.ndarray:
    """Return each date's return from its last equity, with dates on the last axis."""
    before = np.empty_like(day_equity)
    before[..., 0], before[..., 1:] = cash, day_equity[..., :-1]
    change = day_equity - before
    return np.asarray(change / np.where(before != 0, before, np.inf))


def measure(
    gross: np.ndarray | np.void,
    net: np.ndarray | np.void,
    day_equity: np.ndarray,
    cash: float | np.ndarray,
    period: Period,
) -> dict[str, np.ndarray]:
    """Return the summary's trading figures; what is undefined is NaN.

    Parameters
    ----------
    gross, net : `STATS` records, one or an array of them
    day_equity : array of shape (n_dates,) or (n_runs, n_dates)
        Net equity at the end of each date.
    """
    tradable_bars = period.day_ends[-1] + 1 - period.first_bar
    with np.errstate(all="ignore"):
        count = gross["trades"]
        edge = gross["return_sum"] / count
        scatter = np.maximum(gross["return_squares"] - count * edge**2, 0)
        growth = net["equity"] / cash
        annual = np.maximum(growth, 0) ** (365 / period.days) - 1
        return {
            "ruined": net["ruined"] != 0,
            "long_trades": net["longs"],
            "short_trades": net["trades"] - net["longs"],
            "exposure_pct": 100 * net["bars_held"] / tradable_bars,
            "gross_profit": gross["equity"] - cash,
            "net_profit": net["equity"] - cash,
            "costs": gross["equity"] - net["equity"],
            "edge_bps": edge / BPS,
            "edge_se_bps": _finite(np.sqrt(scatter / (count - 1) / count) / BPS),
            "break_even_bps": edge / BPS / 2,
            "stop_overshoot_bps": gross["overshoot_sum"] / count / BPS,
            "net_return_pct": 100 * (growth - 1),
            "annual_return_pct": _finite(100 * annual),
            "win_rate_pct": 100 * net["wins"] / net["trades"],
            "profit_factor": _finite(net["gains"] / net["losses"]),
            "max_drawdown_pct": 100 * net["drawdown"],
            "sharpe": sharpe(day_equity, cash, period.periods_per_year),
        }


@np.errstate(all="ignore")
def sharpe(
    day_equity: np.ndarray, cash: float | np.ndarray, periods_per_year: int | np.ndarray
) -> np.ndarray:
    """Return the annualised Sharpe ratio of `daily_returns`; NaN where undefined."""
    returns = daily_returns(day_equity, cash)
    mean = returns.mean(axis=-1)
    squares = ((returns - mean[..., None]) ** 2).sum(axis=-1)
    deviation = np.sqrt(squares / (returns.shape[-1] - 1))
    # A loss on equity that is already negative would count as a gain.
    trades_in_debt = (day_equity[..., :-1] <= 0) & (returns[..., 1:] != 0)
    defined = (deviation > 1e-12 * np.abs(mean)) & ~trades_in_debt.any(axis=-1)
    return np.where(defined, mean / deviation * np.sqrt(periods_per_year), np.nan)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)
