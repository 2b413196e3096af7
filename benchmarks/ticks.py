"""Replaying orders on ticks, and making bars of book updates, beside hftbacktest.

    python -m benchmarks.ticks [--updates N] [--large]

`--large` also makes bars of 100 million updates and backtests on them, in a process of
its own. That takes a few minutes, and 6 GB of temporary files.
"""

import argparse
import contextlib
import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from hftbacktest.data.utils import tardis

import aita_obs as ao
from aita_obs.engine.ticks import TICK_ORDER, replay_orders
from aita_obs.market.ticks import CLEAR, SNAPSHOT, TRADE, Events, Ticks
from benchmarks import _hftbacktest as peer
from benchmarks._data import LOBSTER, optional
from benchmarks._timing import show, time_call, time_python

RATE, TICK, LATENCY_NS, PERIOD_NS = 200, 0.01, 5 * 10**6, 10 * 10**9
_LARGE = """
import sys, aita_obs as ao
ticks = ao.load_ticks(sys.argv[1])
bars = ao.load(ticks, interval="1s")
ao.backtest(bars, "EC", ticks=ticks, entry="limit", latency_ms=5)
"""


def limit_orders(ticks: Ticks, units: float) -> np.ndarray:
    """Return an order at the best quote every ten seconds, on a random side."""
    first = (ticks.first_ns // PERIOD_NS + 1) * PERIOD_NS
    sent = np.arange(first, ticks.last_ns - 3 * PERIOD_NS, PERIOD_NS)
    orders = np.zeros(len(sent), TICK_ORDER)
    orders["id"], orders["is_limit"], orders["units"] = np.arange(len(sent)), 1, units
    orders["side"] = np.random.default_rng(0).choice([-1, 1], len(sent))
    orders["sent_ns"], orders["arrives_ns"] = sent, sent + LATENCY_NS
    orders["expires_ns"] = orders["arrives_ns"] + PERIOD_NS
    return orders


def replay(name: str, ticks: Ticks, units: float) -> None:
    orders = limit_orders(ticks, units)
    feed = peer.as_feed(Events.joined(list(ticks.chunks())))
    ours = partial(replay_orders, ticks, orders)
    theirs = partial(peer.fills_of, feed, orders, TICK)
    fills = ours()
    same = np.bincount(fills["id"], fills["units"], len(orders)) == theirs()["units"]
    work = f"{len(orders):,} orders on {len(ticks):,} events of {name}"
    show(
        f"{work}; {same.sum():,} fill alike",
        *map(time_call, (ours, theirs)),
        "hftbacktest",
    )


def as_tardis(ticks: Ticks, folder: Path, suffix: str) -> list[str]:
    """Write the trades and the updates as Tardis does, and return their paths."""
    events, paths = Events.joined(list(ticks.chunks())), []
    for name, words, own in (
        ("trades", ("sell", "buy"), events.kind == TRADE),
        ("incremental_book_L2", ("ask", "bid"), ~np.isin(events.kind, (TRADE, CLEAR))),
    ):
        rows = events.take(own)
        first_snapshot = (rows.kind == SNAPSHOT) & (rows.time == ticks.first_ns)
        table = {
            "exchange": pa.repeat("simulated", rows.rows),
            "symbol": pa.repeat("BTCUSDT", rows.rows),
            "timestamp": rows.time // 1000 - 300,
            "local_timestamp": rows.time // 1000,
            **({"id": np.arange(rows.rows)} if name == "trades" else {}),
            **({} if name == "trades" else {"is_snapshot": first_snapshot}),
            "side": pa.array(words).take((rows.side > 0).astype(int)),
            "price": rows.price,
            "amount": rows.size,
        }
        paths.append(str(folder / f"{name}{suffix}"))
        with pa.output_stream(paths[-1]) as file:
            options = pa.csv.WriteOptions(quoting_style="none", quoting_header="none")
            pa.csv.write_csv(pa.table(table), file, options)
    return paths


def peer_mids(paths: list[str], events: int) -> np.ndarray:
    with contextlib.redirect_stdout(io.StringIO()):
        feed = tardis.convert(paths, buffer_size=events + 10, ss_buffer_size=1000)
    return peer.mids_each_second(feed, TICK)


def file_to_bars(ticks: Ticks, folder: Path, suffix: str) -> None:
    paths = as_tardis(ticks, folder, suffix)
    ours, theirs = partial(ao.load, paths), partial(peer_mids, paths, len(ticks))
    work = f"{len(ticks):,} events from Tardis {suffix} to one-second bars"
    show(work, time_call(ours, 3), time_call(theirs, 3), "hftbacktest")


def large(folder: Path) -> None:
    ticks = ao.simulate_ticks(100_000_000 // 500, rate=500).ticks
    work = f"{len(ticks):,} events from Parquet to bars, and a backtest on them"
    path = ticks.save(folder / "ticks.parquet")
    del ticks
    show(work, time_python(["-c", _LARGE, path], repeats=1, warm=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=2_000_000)
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    ticks = ao.simulate_ticks(options.updates // RATE, seed=1, rate=RATE).ticks
    replay("the simulator", ticks, 30.5)
    if real := optional(LOBSTER, "only simulated ticks are replayed"):
        replay("LOBSTER's GOOG", ao.load_ticks(real), 200.5)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".csv", ".csv.gz"):
            file_to_bars(ticks, Path(folder), suffix)
        if options.large:
            large(Path(folder))


if __name__ == "__main__":
    main()
