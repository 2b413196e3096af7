"""The recorder under load, on Binance's real traffic from a server on loopback.

By default it measures messages a second beside a ccxt.pro loop that stores nothing, and
replays the traffic at 5,000 a second. `--full` adds a million messages and 50 kills.
"""

import argparse
import asyncio
import resource
import tempfile
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ccxt.pro

import aita_obs as ao
from aita_obs.exchange import Clock
from benchmarks._data import required
from tests.exchange.flood import flooding, messages_in
from tests.exchange.kills import kill_recorder
from tests.exchange.replay import Replay, traffic

SYMBOL = "BTC/USDT"
SECONDS = 8
MILLION = 1_000_000


def real_traffic() -> tuple[dict, list[dict]]:
    return traffic(required("ticks/binance_stream_1.gz").parents[2])


def moved(urls: Any, base: str) -> Any:
    """Point every one of ccxt's URLs at `base`."""
    if isinstance(urls, dict):
        return {name: moved(url, base) for name, url in urls.items()}
    parts = urlsplit(urls)
    if parts.scheme == "wss":
        # ccxt knows the spot market's stream by this word.
        return f"{base.replace('http', 'ws')}/stream{parts.path}"
    return base + parts.path


async def bare_loop(url: str) -> int:
    """Watch the book and the trades, and return how many messages were read."""
    options = {"fetchMarkets": {"types": ["spot"]}}
    api = ccxt.pro.binance({"options": options, "timeout_on_exit": 0})
    api.urls["api"], api.enableRateLimit = moved(api.urls["api"], url), False

    async def watch(call: Any) -> None:
        while True:
            await call(SYMBOL)

    await api.load_markets()
    calls = api.watch_trades, api.watch_order_book
    tasks = [asyncio.create_task(watch(call)) for call in calls]
    await asyncio.sleep(SECONDS)
    count = int(api.trades[SYMBOL][-1]["id"]) + api.orderbooks[SYMBOL]["nonce"]
    for task in tasks:
        task.cancel()
    await api.close()
    return count


def throughput(url: str, root: Path) -> None:
    ao.record("binance", SYMBOL, duration=0.1, out=root / "imports", api_url=url)
    started = time.process_time()
    bare = asyncio.run(bare_loop(url))
    bare_cpu, started = time.process_time() - started, time.process_time()
    recorded = ao.record(
        "binance", SYMBOL, duration=SECONDS, out=root / "r", api_url=url
    )
    cpu, ours = time.process_time() - started, messages_in(recorded)
    for name, own, peer in [
        ("a second", ours / SECONDS, bare / SECONDS),
        ("a CPU-second", ours / cpu, bare / bare_cpu),
    ]:
        print(
            f"| Record messages {name} | {own:,.0f} | {peer:,.0f}, ccxt.pro storing "
            f"nothing | {own / peer:.0%} |"
        )


def replay(out: Path, faults: bool) -> None:
    with Replay(*real_traffic(), per_second=5000) as server:
        # The traffic starts after three seconds, and lasts five.
        plan = {
            4: server.drop,
            5: lambda: server.lose.update(book=1),
            6: lambda: server.lose.update(trades=1),
            7: server.drop,
        }
        for seconds, fault in plan.items() if faults else ():
            threading.Timer(seconds, fault).start()
        counts = []

        def stop_once_all_is_read(snapshots: int, trades: int) -> None:
            if server.played() == len(server.messages):
                counts.append(trades)
                if counts[-3:] == [trades] * 3:
                    raise KeyboardInterrupt

        options = {"out": out, "api_url": server.url, "saved": stop_once_all_is_read}
        recorded = ao.record("binance", SYMBOL, **options)
    print(
        f"Replay at 5,000 a second{' with faults' * faults}: {recorded.trades:,} "
        f"trades kept and {server.lost_trades(recorded):,} lost; "
        f"{server.lost_books(recorded):,} states of the book lost, in "
        f"{len(recorded.gaps)} gaps; every other equals the file's."
    )


def memory(url: str, out: Path, trades_share: float) -> None:
    peaks: dict[int, float] = {}

    def saved(snapshots: int, trades: int) -> None:
        tenths = int(10 * trades / trades_share / MILLION)
        peaks[tenths] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        if tenths >= 10:
            raise KeyboardInterrupt

    recorded = ao.record("binance", SYMBOL, out=out, api_url=url, saved=saved)
    shown = ", ".join(f"{peaks[n]:.0f}" for n in sorted(peaks))
    print(f"Peak MB after each tenth of {messages_in(recorded):,} messages: {shown}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--full", action="store_true")
    full = parser.parse_args().full
    snapshot, messages = real_traffic()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        with flooding(snapshot, messages) as url:
            if full:
                # It goes first, since it reads the peak of the whole process.
                trades = sum(message["e"] == "trade" for message in messages)
                memory(url, root / "million", trades / len(messages))
            throughput(url, root)
        for faults in (False, True):
            replay(root / f"replay-{faults}", faults)
        if full:
            held = kill_recorder(root / "kills", Clock(), kills=50, longest_seconds=2.5)
            print(f"50 kills lost no row reported as saved; {held:,} trades, unbroken.")


if __name__ == "__main__":
    main()
