"""What fetching costs beyond the network, against the test server.

Its clock is simulated, so rate limits take no time. It runs in this process, and its
work counts on both sides.
"""

import tempfile
from pathlib import Path

import pandas as pd

import aita_obs as ao
from benchmarks._timing import show, time_call
from tests.exchange.server import Server

CANDLES = 100_000


def main() -> None:
    bars = ao.simulate(CANDLES)
    with Server(bars) as server, tempfile.TemporaryDirectory() as root:

        def fetch() -> Path:
            out, start = tempfile.mkdtemp(dir=root), bars.index[0]
            return ao.fetch(
                "binance", "BTC/USDT", start, out=out, **server.options
            ).folder

        def plain_loop() -> None:
            api, rows, since = server.client().api, [], bars.index[0].value // 10**6
            while page := api.fetch_ohlcv("BTC/USDT", "1m", since, 1000):
                rows += page
                since = page[-1][0] + 1
            pd.DataFrame(rows, columns=list("tohlcv")).to_parquet(Path(root, "plain"))

        ours, peer = time_call(fetch, 3), time_call(plain_loop, 3)
        show(f"Fetch {CANDLES:,} candles", ours, peer, "ccxt loop, saving at the end")
        folder = fetch()
        ours = time_call(lambda: ao.load(folder))
        peer = time_call(lambda: pd.read_parquet(folder / "bars"))
        show("Load and check them", ours, peer, "`read_parquet`, unchecked")


if __name__ == "__main__":
    main()
