"""`live`: paper-trade an exchange's market, or stored bars, in a lasting folder."""

import shlex
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import Client
from aita_obs.exchange._folders import default_folder
from aita_obs.exchange._time import parse_length
from aita_obs.exchange.live._feeds import Follower, replay
from aita_obs.exchange.live._run import Observer, Strategy, opened
from aita_obs.exchange.live._ticks import recording
from aita_obs.market import About
from aita_obs.reporting import safe_name
from aita_obs.research.live import PaperTrader


def trade_live(
    exchange: str,
    symbol: str,
    strategy: Strategy,
    observer: Observer,
    *,
    interval: str = "1m",
    warm_up: int | None = None,
    depth: int | None = None,
    every: str = "1s",
    other_market: str | None = None,
    duration: str | None = None,
    out: Path | None = None,
    api_url: str | None = None,
) -> PaperTrader:
    """Trade each candle as it finishes, until `end`, `duration` or Ctrl-C.

    Parameters
    ----------
    warm_up : int
        Bars of history for a new run. By default, as many as the model trains on.
    depth, every
        With a depth, the book and the trades are recorded and joined to the candles.
    other_market : str
        A predictor's second listing, as EXCHANGE:SYMBOL.
    """
    if other_market is not None:
        if not all(other_market.partition(":")):
            raise InputError(
                "Write the other market as EXCHANGE:SYMBOL, such as okx:BTC/USDT; "
                f"got {other_market!r}."
            )
        strategy = replace(strategy, other=pd.DataFrame())
    name = strategy.trader().name
    every_ms = parse_length("every", every)
    duration_ms = None if duration is None else parse_length("duration", duration)

    def connect(exchange: str, symbol: str) -> Candles:
        client = Client(
            exchange, symbol, api_url=api_url, clock=observer.clock, say=observer.say
        )
        return Candles(client, interval)

    candles = connect(exchange, symbol)
    other = connect(*other_market.split(":", 1)) if other_market else None
    client = candles.client
    kind = f"live-{candles.timeframe}-{safe_name(name)}"
    folder = out or default_folder(client.name, client.symbol, kind)
    about = About(
        interval_ns=candles.interval_ms * 10**6,
        source=f"{client.name} {client.symbol}",
        simulated=client.simulated,
    )
    source = {
        "exchange": client.name,
        "symbol": client.symbol,
        "other_market": other and f"{other.client.name}:{other.client.symbol}",
        "depth": depth,
    }
    with (
        opened(folder, strategy, about, source, observer) as run,
        ExitStack() as stack,
    ):
        ticks = None
        if depth:
            ticks = stack.enter_context(
                recording(run.store.folder, candles, depth, every_ms)
            )
        follower = Follower(run, candles, ticks, other)
        if not run.bars.state:
            bars = run.trader.warm_up_bars if warm_up is None else warm_up
            follower.warm_up(bars, observer.progress)
        recipe = shlex.quote(str(run.save_recipe()))
        observer.say(f"For a report, run: aita-obs backtest --strategy {recipe}")
        observer.say(
            f"Following {about.source} after {run.bars.rows:,} bars, "
            f"with a new one every {candles.timeframe}."
        )
        follower.follow(duration_ms)
    return run.trader


def trade_stored(
    market: pd.DataFrame,
    strategy: Strategy,
    observer: Observer,
    *,
    out: Path,
    pace: str | None = None,
) -> PaperTrader:
    """Trade a bar table as if it were arriving, a bar each `pace`, or at full speed."""
    pace_ms = None if pace is None else parse_length("pace", pace)
    about = About.of(market)
    assert about is not None
    source = {"exchange": "replay", "symbol": about.source}
    with opened(out, strategy, about, source, observer) as run:
        replay(run, market, pace_ms, observer.clock)
    return run.trader
