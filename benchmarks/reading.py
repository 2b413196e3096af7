"""Reading bars beside pandas, and the time and memory of making bars from trades."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.csv

import aita_obs as ao
from benchmarks._timing import show, time_call, time_python

YEAR = 525_600
TRADES = 50_000_000
_STAMPS = {
    "ISO": "epoch_ms(ms)",
    "ISO with offsets": "epoch_ms(ms)::VARCHAR || '+00:00'",
    "epoch": "ms",
}
_BARS = "SELECT {stamp} AS time, open, high, low, close, volume FROM bars"
# The draws come from a hash of the row's number, so every run reads the same files.
_DRAW = "(hash(n) % 1000)::DOUBLE / 10"
_TRADES = f"""
    SELECT 1704067200000 + n * 50 AS time, 60000 + {_DRAW} AS price,
        (1 + hash(n) % 997) / 1000 AS size, if(hash(n) % 3 = 0, 'buy', 'sell') AS side
    FROM range({{rows}}) AS t(n)"""


def written(query: str, path: Path) -> Path:
    duckdb.execute("SET enable_progress_bar = false")
    relation = duckdb.sql(query)
    (relation.write_csv if path.suffix == ".csv" else relation.write_parquet)(str(path))
    return path


def as_csv(year: pd.DataFrame, years: int, stamp: str, path: Path) -> Path:
    """Write a simulated year over and over, rounded as an exchange would."""
    rounded = year[["open", "high", "low", "close"]].round(2)
    table = pd.concat([rounded.assign(volume=year["volume"].round(5))] * years)
    milliseconds = 1_704_067_200_000 + 60_000 * np.arange(len(table))
    duckdb.register("bars", table.assign(ms=milliseconds))
    return written(_BARS.format(stamp=stamp), path)


def with_pandas(path: Path, epoch: bool) -> pd.DataFrame:
    if not epoch:
        return pd.read_csv(path, parse_dates=["time"], index_col="time")
    table = pd.read_csv(path)
    return table.set_index(pd.to_datetime(table.pop("time"), unit="ms", utc=True))


def with_arrow(path: Path) -> pd.DataFrame:
    return pyarrow.csv.read_csv(path).to_pandas()


def bars(folder: Path) -> None:
    market = ao.simulate(YEAR, seed=5)
    for name, stamp in _STAMPS.items():
        path = as_csv(market, 1, stamp, folder / "bars.csv")
        ours = time_call(partial(ao.load, path))
        work = f"A year of minute bars from CSV, {name}"
        peer = time_call(partial(with_pandas, path, name == "epoch"))
        show(work, ours, peer, "pandas.read_csv")
        show(work, ours, time_call(partial(with_arrow, path)), "pyarrow.csv")
    path = as_csv(market, 10, _STAMPS["epoch"], path)
    show("Ten years, epoch", time_call(partial(ao.load, path), repeats=2))
    market.to_parquet(path := folder / "book.parquet")
    ours, peer = (time_call(partial(read, path)) for read in (ao.load, pd.read_parquet))
    show("A year with a book from Parquet", ours, peer, "pandas.read_parquet")
    window = ao.load(market[:26_204])
    show("Checking 26,204 loaded bars again", time_call(partial(ao.load, window), 50))


def trades(folder: Path) -> None:
    script = "import sys, aita_obs; aita_obs.load(trades=sys.argv[1])"
    for suffix in ("parquet", "csv"):
        for rows in (TRADES // 10, TRADES):
            path = written(_TRADES.format(rows=rows), folder / f"trades.{suffix}")
            ours = time_python(["-c", script, path], repeats=1, warm=False)
            show(f"{rows:,} trades from {suffix} to bars, whole process", ours)
        path.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trades(Path(folder))
        bars(Path(folder))


if __name__ == "__main__":
    main()
