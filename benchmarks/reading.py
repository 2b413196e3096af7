"""Reading bars beside pandas, and the time and memory of making bars from trades."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd

import aita_obs as ao
from benchmarks._timing import show, time_call, time_python

YEAR = 525_600
TRADES = 50_000_000
# The draws come from a hash of the row's number, so every run reads the same files.
_DRAW = "(hash(n) % 1000)::DOUBLE / 10"
_STAMPS = {
    "ISO": "epoch_ms(1704067200000 + n * 60000)",
    "ISO with offsets": "epoch_ms(1704067200000 + n * 60000)::VARCHAR || '+00:00'",
    "epoch": "1704067200000 + n * 60000",
}
_BARS = f"""
    SELECT {{stamp}} AS time, 60000 + {_DRAW} AS open, 60100 + {_DRAW} AS high,
        59900 + {_DRAW} AS low, 60050.5 AS close, (hash(n) % 99991) / 1000 AS volume
    FROM range({{rows}}) AS t(n)"""
_TRADES = f"""
    SELECT 1704067200000 + n * 50 AS time, 60000 + {_DRAW} AS price,
        (1 + hash(n) % 997) / 1000 AS size, if(hash(n) % 3 = 0, 'buy', 'sell') AS side
    FROM range({{rows}}) AS t(n)"""


def written(query: str, path: Path) -> Path:
    duckdb.execute("SET enable_progress_bar = false")
    relation = duckdb.sql(query)
    (relation.write_csv if path.suffix == ".csv" else relation.write_parquet)(str(path))
    return path


def with_pandas(path: Path, epoch: bool) -> pd.DataFrame:
    if not epoch:
        return pd.read_csv(path, parse_dates=["time"], index_col="time")
    table = pd.read_csv(path)
    return table.set_index(pd.to_datetime(table.pop("time"), unit="ms", utc=True))


def bars(folder: Path) -> None:
    for name, stamp in _STAMPS.items():
        path = written(_BARS.format(stamp=stamp, rows=YEAR), folder / "bars.csv")
        peer = time_call(partial(with_pandas, path, name == "epoch"))
        ours = time_call(partial(ao.load, path))
        show(f"A year of minute bars from CSV, {name}", ours, peer, "pandas.read_csv")
    path = written(_BARS.format(stamp=_STAMPS["epoch"], rows=10 * YEAR), path)
    show("Ten years, epoch", time_call(partial(ao.load, path), repeats=2))
    market = ao.load(ao.simulate(bars=26_204))
    show("Checking 26,204 loaded bars again", time_call(partial(ao.load, market), 50))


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
