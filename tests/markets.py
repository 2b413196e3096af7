"""Small markets, and a way to drive the engine with signals directly."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.engine import Period, Tape, Terms, account, measure, plan_trades
from aita_obs.market import About, Bars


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


def drive(signals, index=None, settings=None, **columns):
    """Trade `signals` ({bar: side}) on minute bars; closes default to the opens."""
    columns.setdefault("close", columns.get("open"))
    count = len(columns["close"])
    table = pd.DataFrame(
        columns, minutes(count) if index is None else index, dtype=float
    )
    settings = ao.Settings(**(settings or {}))
    bars = Bars.of(About(interval_ns=60 * 10**9).attach(table), settings)
    sides = np.zeros(count, np.int8)
    sides[list(signals)] = list(signals.values())
    tape, terms = Tape.of(bars), Terms.of(settings)
    planned = plan_trades(tape, sides, settings)
    net, gross = account(tape, planned, terms), account(tape, planned, terms.gross())
    period = Period.of(bars, 0, 0)
    day_equity = net.equity[period.day_ends]
    figures = measure(gross.stats, net.stats, day_equity, settings.cash, period)
    return SimpleNamespace(**vars(net), summary=figures)
