"""Time of a one-bar `PaperTrader.update`, early and late in a long run.

python -m benchmarks.live [MODEL...]

Every bar is scored, most in blocks. At each stop 300 are fed singly, between two
refits, as rows of the table. The model's memory is the size of its pickled scorer, at
the same point of the refit cycle.
"""

import pickle
import sys
import time

import numpy as np
import pandas as pd

import aita_obs as ao
from aita_obs.detectors import DETECTORS
from benchmarks._data import minutes_file

MODELS = [*DETECTORS, "vote:EC+KNN+LOF", "LR:POT", "LightGBM:POT"]
# Each lies 100 bars past a multiple of 10,080, where every kind of model fits.
STOPS = (10_180, 100_900)
SINGLE_BARS = 300


def measure(
    model: str, market: pd.DataFrame, **settings: str
) -> list[tuple[float, float, float]]:
    """Return the median and 99th-percentile milliseconds, and kB, at each stop."""
    trader, done, found = ao.PaperTrader(model, **settings), 0, []
    for stop in STOPS:
        trader.update(market.iloc[done:stop])
        done, seconds = stop + SINGLE_BARS, []
        for position in range(stop, done):
            bar = market.iloc[position]
            started = time.perf_counter()
            trader.update(bar)
            seconds.append(time.perf_counter() - started)
        median, slow = 1e3 * np.percentile(seconds, [50, 99])
        scorer = trader._market.instruments[""]._bound.scorer
        found.append((median, slow, len(pickle.dumps(scorer)) / 1e3))
    return found


def main() -> None:
    count = STOPS[-1] + SINGLE_BARS
    real, booked = ao.load(minutes_file()).iloc[:count], ao.simulate(bars=count)
    runs = [(model, model, real, {}) for model in sys.argv[1:] or MODELS]
    runs.append(("EC, simulated book", "EC", booked, {}))
    held = {"direction": "long", "exit": "next-signal"}
    runs.append(("The same, one position throughout", "EC", booked, held))
    at = [f"at bar {stop:,}" for stop in STOPS]
    print(
        f"| Model | Median (99%) {at[0]} | {at[1]} | Model's memory {at[0]} | {at[1]} |"
    )
    print("| --- " * 5 + "|")
    for label, model, market, settings in runs:
        found = measure(model, market, **settings)
        times = [f"{median:.2f} ms ({slow:.1f})" for median, slow, _ in found]
        sizes = [f"{size:,.0f} kB" for *_, size in found]
        print(f"| {' | '.join([label, *times, *sizes])} |", flush=True)


if __name__ == "__main__":
    main()
