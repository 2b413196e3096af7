"""A thinly traded coin with pumps at known times."""

from functools import cache

import numpy as np
import pandas as pd

import aita_obs as ao

START = pd.Timestamp("2024-03-01", tz="UTC")


def at(day):
    return START + pd.Timedelta(days=day)


def trades(seed, pumps=(), days=8):
    """An order every four minutes, and 60 buys in the 20 seconds of each pump.

    Nothing trades in the two hours before a pump, whose buys each meet two prices.
    """
    rng = np.random.default_rng(seed)
    seconds = rng.uniform(0, days * 86400, days * 360)
    for day in pumps:
        seconds = seconds[(seconds < day * 86400 - 7200) | (seconds > day * 86400 + 25)]
    buys = rng.random(len(seconds)) < 0.5
    steps = rng.normal(0, 0.001, len(seconds))
    rush = [day * 86400 + np.repeat(np.arange(60) / 3, 2) for day in pumps]
    count = 120 * len(pumps)
    table = pd.DataFrame(
        {
            "time": START + pd.to_timedelta(np.concatenate([seconds, *rush]), unit="s"),
            "price": np.append(steps, np.full(count, 0.001)),
            "size": rng.lognormal(3, 1, len(seconds) + count),
            "side": np.where(np.append(buys, np.ones(count)), "buy", "sell"),
        }
    ).sort_values("time", kind="stable")
    return table.assign(price=np.exp(table["price"].cumsum()))


@cache
def _bars(seed, pumps, days):
    return ao.load(trades=trades(seed, pumps, days), interval="25s")


def coin(seed=0, pumps=(6.75,), days=8):
    return _bars(seed, pumps, days).copy()


def labelled():
    """Four coins, and their pumps' times, which are up to three minutes out."""
    days = {"A_1": 3.25, "A_2": 4.5, "B_1": 5.75, "C_1": 6.125}
    markets = {
        name: coin(seed, (day,)) for seed, (name, day) in enumerate(days.items(), 1)
    }
    errors = pd.to_timedelta([-3, 0, 2, 3], unit="min")
    times = pd.DatetimeIndex([at(day) for day in days.values()]) + errors
    return markets, pd.DataFrame({"instrument": list(days), "time": times})


@cache
def learnt():
    return ao.learn(*labelled())
