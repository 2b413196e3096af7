"""From signals or target weights to orders, and the steps at which they arrive."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from aita_obs.core import Settings
from aita_obs.engine._market import Instrument, MarketArrays
from aita_obs.engine._state import joined
from aita_obs.market import DAY_NS, Bars

# A deviation takes this many returns.
_LEAST_RETURNS = 2

ORDER = np.dtype(
    [
        # The signed multiple of `size` that is wanted: -1 or +1 for a signal.
        ("weight", np.float64),
        # The close and the annualised volatility that were known with the signal.
        ("signal_close", np.float64),
        ("volatility", np.float64),
        # Where the order arrives: the instrument's own bar, and the clock's step.
        ("bar", np.int64),
        ("step", np.int64),
        ("instrument", np.int64),
        # A holding time in place of the rules' own, if it is above zero.
        ("hold_bars", np.int64),
        # How many of a sweep's thresholds the signal passed.
        ("rank", np.int64),
    ],
    align=True,
)


def signal_orders(
    instrument: Instrument,
    signals: np.ndarray,
    settings: Settings,
    ranks: np.ndarray | None = None,
) -> np.ndarray:
    """Return an order for each signal that does not lapse before it could fill.

    `signals` is -1, 0 or +1 at the close of each of the instrument's last bars.
    """
    bars = instrument.bars[len(instrument.bars) - len(signals) :]
    raised = np.flatnonzero(signals)
    if settings.causal:
        arrives = needs = raised + 1 + settings.delay_bars
    else:
        # The printed formula earns the very bar that raised the signal.
        arrives = raised - (settings.protocol == "paper-printed")
        needs = arrives + 1
    inside = (arrives >= 0) & (needs < len(bars))
    raised, arrives, needs = raised[inside], arrives[inside], needs[inside]
    # Neither a waiting order nor a close-to-close trade outlasts its session.
    lasts = _none_between(bars.session_end, np.minimum(raised, arrives), needs)
    if settings.causal:
        lasts &= _none_between(bars.after_break, raised + 1, arrives + 1)
    raised, offset = raised[lasts], len(instrument.bars) - len(signals)
    orders = _orders(instrument, offset + raised, offset + arrives[lasts], settings)
    orders["weight"] = signals[raised]
    if ranks is not None:
        orders["rank"] = ranks[raised]
    return orders


def weight_orders(
    instrument: Instrument, weights: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return an order for each change in the share of equity that is wanted.

    `weights` is that share at the close of each of the instrument's last bars, and is
    taken to be zero before them. A session's end closes a position, so the next
    session's first bar has an order too.
    """
    lag, offset = 1 + settings.delay_bars, len(instrument.bars) - len(weights)
    wanted = weights[: max(len(weights) - lag, 0)]
    if settings.target_volatility_pct:
        # A weight waits until there is a volatility to size it by.
        wanted = wanted * (offset + np.arange(len(wanted)) >= _LEAST_RETURNS)
    reopens = instrument.bars.session_end[offset + lag - 1 : -1] & (wanted != 0)
    raised = np.flatnonzero((np.diff(wanted, prepend=0) != 0) | reopens)
    orders = _orders(instrument, offset + raised, offset + raised + lag, settings)
    orders["weight"] = wanted[raised]
    return orders


def merge_orders(
    market: MarketArrays,
    instruments: Sequence[Instrument],
    orders: Sequence[np.ndarray],
) -> np.ndarray:
    """Put each instrument's orders on the market's clock, and all in order of time.

    An order for a pair becomes one for each leg. Those that arrive before the market's
    first step are left out.
    """
    if market.is_pair:
        hedge = instruments[0].hedge
        orders = [orders[0].copy(), orders[0].copy()]
        orders[0]["weight"] *= instruments[0].stake_share
        orders[1]["weight"] *= -hedge / (1 + hedge)
    placed = []
    for place, own in enumerate(orders):
        first = market.first_bar[place]
        own = own[np.searchsorted(own["bar"], first) :].copy()
        own["instrument"] = place
        own["step"] = market.step_of[own["bar"] - first, place]
        placed.append(own)
    if len(placed) == 1:
        return placed[0]
    merged = joined(placed)
    return merged.take(np.argsort(merged["step"], kind="stable"))


def _none_between(
    marked: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """Say, for each range from `first` up to `last`, whether no bar in it is marked."""
    bars = np.flatnonzero(marked)
    return np.asarray(np.searchsorted(bars, first) == np.searchsorted(bars, last))


def _orders(
    instrument: Instrument, raised: np.ndarray, arrives: np.ndarray, settings: Settings
) -> np.ndarray:
    orders = np.zeros(len(raised), ORDER)
    orders["bar"], orders["signal_close"] = arrives, instrument.bars.close[raised]
    if settings.target_volatility_pct and len(raised):
        volatility = _volatility(instrument.bars, raised, settings.train_bars)
        # A pair's return is on the stake of both legs, and the ratio's on the first's.
        orders["volatility"] = volatility * instrument.stake_share
    return orders


def _volatility(bars: Bars, at: np.ndarray, window: int) -> np.ndarray:
    """Return the annualised deviation of the `window` returns up to each bar of `at`.

    The number of returns in a year follows from the time that these took, so sessions
    and weekends need no calendar. It is NaN until there are two returns.
    """
    oldest = max(0, int(at[0]) - window)
    returns = pd.Series(np.log(bars.close[oldest : at[-1] + 1])).diff()
    rolling = returns.rolling(window, min_periods=min(window, _LEAST_RETURNS))
    deviation = rolling.std().to_numpy()[at - oldest]
    since = np.maximum(at - window, 0)
    years = np.maximum(bars.time[at] - bars.time[since], 1) / (365 * DAY_NS)
    return np.asarray(deviation * np.sqrt((at - since) / years))
