"""The figures of a summary, for one run or for many at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aita_obs.core import BPS
from aita_obs.engine._market import Instrument, MarketArrays
from aita_obs.market import DAY_NS, TradingDays

RELIABLE_DAYS = 90


@dataclass(frozen=True)
class Period:
    """The steps on which a strategy could trade, and their trading dates.

    Attributes
    ----------
    first_bars : tuple of int
        Each instrument's first traded bar on which an order could fill.
    first_step : int
        The earliest of those on the clock.
    tradable_bars : int
        The bars from those on, over all instruments.
    day_ends : int array of shape (n_dates,)
        The last step of each date.
    dates : datetime64 array of shape (n_dates,)
    days : float
        Time from the open of `first_step` to the last close.
    periods_per_year : int
    """

    first_bars: tuple[int, ...]
    first_step: int
    tradable_bars: int
    day_ends: np.ndarray
    dates: np.ndarray
    days: float
    periods_per_year: int

    @classmethod
    def of(
        cls,
        market: MarketArrays,
        instruments: Sequence[Instrument],
        days: TradingDays,
        first_bars: Sequence[int],
    ) -> "Period":
        """`days` cover a clock that ends with the market's, and may start sooner."""
        time = market.time
        first_step = min(market.step_of[bar, n] for n, bar in enumerate(first_bars))
        ends = days.ends - (days.ends[-1] + 1 - len(time))
        traded = sum(len(each.bars) - each.first for each in instruments)
        return cls(
            tuple(first_bars),
            int(first_step),
            traded - sum(first_bars),
            ends[ends >= first_step],
            days.dates[ends >= first_step],
            float((time[-1] + market.interval_ns - time[first_step]) / DAY_NS),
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
    gross, net : `ACCOUNT` records, one or an array of them
    day_equity : array of shape (n_dates,) or (n_runs, n_dates)
        Net equity at the end of each date.
    """
    with np.errstate(all="ignore"):
        count = gross["trades"]
        edge = gross["return_sum"] / count
        scatter = np.maximum(gross["return_squares"] - count * edge**2, 0)
        growth = net["cash"] / cash
        annual = np.power(np.maximum(growth, 0), 365 / period.days) - 1
        missed = net["missed_entries"]
        # Every market order fills.
        placed = np.where(net["limit_entries"] > 0, net["limit_entries"], net["trades"])
        return {
            "ruined": net["ruined"] != 0,
            "long_trades": net["longs"],
            "short_trades": net["trades"] - net["longs"],
            "exposure_pct": 100 * net["bars_held"] / period.tradable_bars,
            "gross_profit": gross["cash"] - cash,
            "net_profit": net["cash"] - cash,
            "costs": gross["cash"] - net["cash"],
            "funding": net["funding"],
            "edge_bps": edge / BPS,
            "edge_se_bps": _finite(np.sqrt(scatter / (count - 1) / count) / BPS),
            "break_even_bps": edge / BPS / 2,
            "stop_overshoot_bps": gross["overshoot_sum"] / count / BPS,
            "fill_rate_pct": 100 * (placed - missed) / placed,
            "missed_edge_bps": net["missed_return_sum"] / missed / BPS,
            "skipped_entries": net["skipped_entries"],
            "net_return_pct": 100 * (growth - 1),
            "annual_return_pct": _finite(100 * annual),
            "win_rate_pct": 100 * net["wins"] / net["trades"],
            "profit_factor": _finite(net["gains"] / net["losses"]),
            "max_drawdown_pct": 100 * (1 - net["trough_ratio"]),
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
