"""Time and peak memory of loading fifty instruments with a year of minutes each."""

import tempfile
from pathlib import Path

import pandas as pd

import aita_obs as ao
from benchmarks._timing import show, time_python

INSTRUMENTS, BARS = 50, 525_600
LOAD = "import sys, aita_obs; aita_obs.universe(sys.argv[1], symbol=sys.argv[2:])"


def main() -> None:
    (table,) = ao.simulate_universe(1, BARS).values()
    rates = pd.DataFrame({"rate": 1e-4}, table.index[::480])
    with tempfile.TemporaryDirectory() as folder:
        for number in range(INSTRUMENTS):
            table.to_parquet(Path(folder, f"C{number}.parquet"), use_dictionary=False)
            rates.to_parquet(Path(folder, f"C{number}-funding.parquet"))
        for count in (5, INSTRUMENTS):
            names = [f"C{number}" for number in range(count)]
            timing = time_python(["-c", LOAD, folder, *names], 1, warm=False)
            show(f"{count} instruments of {BARS:,} bars, with funding", timing)


if __name__ == "__main__":
    main()
