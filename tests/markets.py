"""Small markets, and a way to drive the engine with signals directly."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.engine import (
    Instrument,
    MarketArrays,
    Period,
    measure,
    merge_orders,
    rules_of,
    run_one,
    signal_orders,
    weight_orders,
    without_costs,
)
from aita_obs.market import BarMetadata, Bars


def minutes(count, start="2024-01-01 10:00"):
    return pd.date_range(start, periods=count, freq="min", tz="UTC")


def random_walk(count, seed=0, index=None):
    """Bars with prices and volume, and nothing to predict."""
    rng = np.random.default_rng(seed)
    close = 100 * np.exp(np.cumsum(rng.standard_t(4, count) * 1e-3))
    opens = np.append(100, close[:-1]) * np.exp(rng.normal(0, 1e-4, count))
    reach = np.exp(np.abs(rng.normal(0, 5e-4, (2, count))))
    return pd.DataFrame(
        {
            "open": opens,
            "high": np.maximum(opens, close) * reach[0],
            "low": np.minimum(opens, close) / reach[1],
            "close": close,
            "volume": rng.lognormal(0, 1, count),
        },
        index=minutes(count) if index is None else index,
    )


def as_bars(table, **changes):
    return Bars.of(ao.load(table), ao.Settings(**changes))


def bars_of(table, session_end=None):
    """Minute bars exactly as given, without the checks of `load`."""
    table = BarMetadata(interval_ns=60 * 10**9).attach(table.astype(float))
    bars = Bars.of(table, ao.Settings())
    if session_end is None:
        return bars
    return replace(bars, session_end=np.array(session_end, bool))


def prepared(bars, wanted, settings, weights=False, ranks=None):
    """What the engine takes, for each instrument's bars and its signals or weights."""
    instruments = [b if isinstance(b, Instrument) else Instrument(b) for b in bars]
    market = MarketArrays.of(instruments)
    orders_of = weight_orders if weights else signal_orders
    more = [()] * len(bars) if ranks is None else [(each,) for each in ranks]
    orders = [
        orders_of(instrument, np.asarray(each), settings, *rest)
        for instrument, each, rest in zip(instruments, wanted, more, strict=True)
    ]
    return SimpleNamespace(
        instruments=instruments,
        market=market,
        orders=merge_orders(market, instruments, orders),
        rules=rules_of(settings, follows_weights=weights),
    )


def drive(signals, index=None, settings=None, session_end=None, **columns):
    """Trade `signals` ({bar: side}) on minute bars; closes default to the opens."""
    columns.setdefault("close", columns.get("open"))
    count = len(columns["close"])
    table = pd.DataFrame(columns, minutes(count) if index is None else index)
    settings, bars = ao.Settings(**(settings or {})), bars_of(table, session_end)
    sides = np.zeros(count, np.int8)
    sides[list(signals)] = list(signals.values())
    case = prepared([bars], [sides], settings)
    net = run_one(case.market, case.orders, case.rules)
    gross = run_one(case.market, case.orders, without_costs(case.rules))
    period = Period.of(case.market, case.instruments, bars.days, [0])
    day_equity = net.equity[period.day_ends]
    figures = measure(gross.account, net.account, day_equity, settings.cash, period)
    return SimpleNamespace(**vars(net), summary=figures)
