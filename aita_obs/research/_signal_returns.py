"""What single signals earned, by which a weighted ensemble judges its members."""

from dataclasses import replace

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine import (
    Instrument,
    MarketArrays,
    merge_orders,
    returns_alone,
    rules_of,
    signal_orders,
)
from aita_obs.market import Bars


def signal_returns(bars: Bars, signals: np.ndarray, settings: Settings) -> np.ndarray:
    """Trade each bar's signal alone, at market, for `hold_bars`.

    Returns
    -------
    array of shape (n_bars,)
        The gross return, on the bar at which the signal's time is up. NaN if no signal
        is due there, or if it lapsed at a break or at a session's end.
    """
    hold, delay = settings.hold_bars, settings.delay_bars
    plain = Settings(hold_bars=hold, delay_bars=delay)
    prices = {name: x for name, x in bars.columns.items() if name in ("open", "close")}
    instrument = Instrument(replace(bars, columns=prices), ended=False)
    orders = signal_orders(instrument, signals, plain)
    orders = orders[orders["bar"] + hold < len(bars)]
    market = MarketArrays.of([instrument])
    orders = merge_orders(market, [instrument], [orders])
    returns = np.full(len(bars), np.nan)
    returns[orders["bar"] + hold] = returns_alone(market, orders, rules_of(plain))
    return returns
