"""Alerts on real pump-and-dumps: how right they are, and how long they take.

    python -m benchmarks.alerts [--detectors] [--shuffles N] [FOLDER]

FOLDER holds `pumps/`, a file of trades around each pump, and `pump_events.csv`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.detectors import DETECTORS
from benchmarks._data import required

INTERVAL = pd.Timedelta("25s")
WEEK = pd.Timedelta(days=7)
TOLERANCE = pd.Timedelta(minutes=5)
PER_DAY = 0.2
FOLDS = 5
# Moves the pumps from round hours in the UTC evening to odd minutes in the morning.
OFF_HOURS = pd.Timedelta(hours=13, minutes=10)
SHOWN = ["precision", "recall", "f1", "false_alerts_per_day", "delay_seconds"]


def read(folder):
    files = sorted((folder / "pumps").glob("*.parquet"))
    return {file.stem: ao.load(trades=file, interval=INTERVAL) for file in files}


def fortnights(markets):
    """Return the seven days either side of the pump that names each file."""
    pumps = {
        name: pd.to_datetime(name.partition("_")[2], format="%Y-%m-%d_%H%M", utc=True)
        for name in markets
    }
    return {name: (pump - WEEK, pump + WEEK) for name, pump in pumps.items()}


def held_out_alerts(markets, events, seed, watched):
    """Watch each coin with a model and a threshold that only other coins chose."""
    coins = sorted({name.partition("_")[0] for name in markets})
    found = {}
    for fold in np.array_split(np.random.default_rng(seed).permutation(coins), FOLDS):
        tested = [name for name in markets if name.partition("_")[0] in fold]
        others = {name: bars for name, bars in markets.items() if name not in tested}
        model = ao.learn(others, events)
        found |= {name: ao.alerts(watched[name], model) for name in tested}
    return found


def bars_after_first_burst(markets, found, events):
    """Return each caught pump's delay, from the first bar near it with many trades.

    That bar has a fifth of the trades of the busiest one within the tolerance.
    """
    delays = []
    for name, announced in events[["instrument", "time"]].itertuples(index=False):
        near = slice(announced - TOLERANCE, announced + TOLERANCE)
        trades = markets[name]["trade_count"][near]
        starts = found[name].set_index("time")[near].index
        if len(starts):
            delays.append(
                (starts[0] - (trades >= trades.max() / 5).idxmax()) / INTERVAL
            )
    return np.array(delays)


def figures(markets, found, events):
    row = ao.evaluate(found, events, periods=fortnights(markets))[SHOWN]
    delays = bars_after_first_burst(markets, found, events)
    row["median_bars_late"] = np.median(delays) if len(delays) else np.nan
    row["within_a_bar"] = np.mean(delays <= 1) if len(delays) else np.nan
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--detectors", action="store_true", help="add all thirteen")
    parser.add_argument("--shuffles", type=int, default=1, help="of coins into folds")
    options = parser.parse_args()
    folder = options.folder or required("pumps").parent
    events = pd.read_csv(folder / "pump_events.csv", parse_dates=["time"])
    ao.alerts(ao.simulate(3000))  # Compiles the kernels.

    started, cpu_started = time.perf_counter(), time.process_time()
    markets = read(folder)
    found = {name: ao.alerts(bars, per_day=PER_DAY) for name, bars in markets.items()}
    print(
        f"{len(markets)} files from disk to alerts: "
        f"{time.perf_counter() - started:.1f} s, "
        f"{time.process_time() - cpu_started:.1f} s of CPU"
    )

    def budgeted(model, columns=slice(None)):
        return {
            name: ao.alerts(bars.loc[:, columns], model, per_day=PER_DAY)
            for name, bars in markets.items()
        }

    rows = {"bursts": figures(markets, found, events)}
    candles = ["open", "high", "low", "close", "volume"]
    rows["bursts, OHLCV only"] = figures(markets, budgeted(None, candles), events)
    for seed in range(options.shuffles):
        found = held_out_alerts(markets, events, seed, markets)
        rows[f"learnt, held out ({seed})"] = figures(markets, found, events)
    moved = {name: bars.shift(freq=OFF_HOURS) for name, bars in markets.items()}
    found = held_out_alerts(markets, events, 0, moved)
    found = {
        n: table.assign(time=table["time"] - OFF_HOURS) for n, table in found.items()
    }
    for table in found.values():
        table.attrs.clear()  # They say that the moved times were watched.
    rows["learnt, at unusual times"] = figures(markets, found, events)
    for name in DETECTORS if options.detectors else ():
        rows[name] = figures(markets, budgeted(name), events)
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
