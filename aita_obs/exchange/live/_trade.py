"""`live`: paper-trade an exchange's markets, in a lasting folder."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from aita_obs.core import InputError, counted, user_path
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import Client, connect
from aita_obs.exchange._folders import default_folder, folder_name, settle_units
from aita_obs.exchange._names import UnknownMarket, letters_of
from aita_obs.exchange._time import MILLISECOND_NS, parse_length
from aita_obs.exchange.live._config import Markets, Observer, TraderConfig
from aita_obs.exchange.live._feed import MarketFeed
from aita_obs.exchange.live._follower import Follower
from aita_obs.exchange.live._journal import ALONE
from aita_obs.exchange.live._run import LiveRun, opened
from aita_obs.exchange.live._ticks import recording
from aita_obs.exchange.recording import EventLoop, checked_depth
from aita_obs.market import BarMetadata
from aita_obs.market.stored import MANIFEST, read_manifest
from aita_obs.reporting import safe_name
from aita_obs.research.live import PaperTrader


def trade_live(
    exchange: str,
    symbol: str | Sequence[str],
    config: TraderConfig,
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
    symbol : str or list of str
        A list is traded as a universe, in one account.
    warm_up : int
        Bars of history for a new run. By default, as many as the model trains on.
    depth, every
        With a depth, the book and the trades are recorded and joined to the candles.
    other_market : str
        A predictor's second listing, as EXCHANGE:SYMBOL.
    """
    several = not isinstance(symbol, str)
    if other_market is not None:
        _check_other_market(other_market, several)
        config = replace(config, other=pd.DataFrame())
    depth = None if depth is None else checked_depth(depth)
    if config.queue_fills and (several or not depth):
        raise InputError(
            "--queue-fills needs --record, and one symbol. Several fill on bars."
        )
    name = config.trader().name
    every_ms = parse_length("every", every)
    duration_ms = None if duration is None else parse_length("duration", duration)

    connecting = partial(
        connect, api_url=api_url, clock=observer.clock, say=observer.say
    )
    unlisted: dict[str, UnknownMarket] = {}
    clients = connecting(exchange, symbol, unlisted)
    _refuse_mixed_quotes(clients)
    candles = {
        folder_name(client.symbol) if several else ALONE: Candles(client, interval)
        for client in sorted(clients, key=lambda client: client.symbol)
    }
    other = None
    if other_market:
        other_exchange, other_symbol = other_market.split(":", 1)
        other = Candles(connecting(other_exchange, other_symbol)[0], interval)

    first = next(iter(candles.values()))
    kind = f"live-{first.timeframe}-{safe_name(name)}"
    only_symbol = None if several else first.client.symbol
    folder = out or default_folder(first.client.name, only_symbol, kind)
    symbols = sorted([*(c.symbol for c in clients), *_delisted(unlisted, folder)])
    markets = _markets(first, symbols, several)
    source = {
        "exchange": first.client.name,
        "symbol": " ".join(symbols),
        "other_market": other and f"{other.client.name}:{other.client.symbol}",
        "depth": depth,
    }
    with (
        opened(folder, config, markets, source, observer) as run,
        _feeds(run, candles, depth, every_ms) as feeds,
    ):
        follower = Follower(run, feeds, other)
        if not run.journal.state:
            bars = run.trader.warm_up_bars if warm_up is None else warm_up
            follower.warm_up(bars, observer.progress, config.queue_fills)
        recipe = shlex.quote(str(run.save_recipe()))
        observer.say(f"For a report, run: aita-obs backtest --strategy {recipe}")
        observer.say(
            f"Following {markets.metadata.source} after {counted(run.rows, 'bar')}, "
            f"with a new one every {first.timeframe}."
        )
        follower.follow(duration_ms)
    return run.trader


@contextmanager
def _feeds(
    run: LiveRun, candles: dict[str, Candles], depth: int | None, every_ms: int
) -> Iterator[dict[str, MarketFeed]]:
    """Yield each market's feed. With a depth, its ticks are recorded meanwhile."""
    with ExitStack() as stack:
        loop = stack.enter_context(EventLoop()) if depth else None
        feeds = {}
        for name, own in candles.items():
            store, ticks = run.journal.stores[name], None
            settle_units(own.client, store, "candles")
            if depth and loop:
                recorder = recording(store.folder, own, loop, depth, every_ms)
                ticks = stack.enter_context(recorder)
            feeds[name] = MarketFeed(own, ticks)
        yield feeds


def _check_other_market(other_market: str, several: bool) -> None:
    if not all(other_market.partition(":")):
        raise InputError(
            "Write the other market as EXCHANGE:SYMBOL, such as okx:BTC/USDT; "
            f"got {other_market!r}."
        )
    if several:
        raise InputError("--other-market is for a run on one symbol. Leave it out.")


def _delisted(unlisted: dict[str, UnknownMarket], folder: Path) -> list[str]:
    """Return the run's own names for symbols that are gone. Any other is a mistake."""
    folder = user_path(folder)
    manifest = read_manifest(folder) if (folder / MANIFEST).exists() else {}
    traded = {letters_of(name): name for name in manifest.get("symbol", "").split()}
    for name, error in unlisted.items():
        if letters_of(name) not in traded:
            raise error
    return [traded[letters_of(name)] for name in unlisted]


def _markets(candles: Candles, symbols: list[str], several: bool) -> Markets:
    def metadata(*names: str) -> BarMetadata:
        return BarMetadata(
            from_exchange=True,
            interval_ns=candles.interval_ms * MILLISECOND_NS,
            source=" ".join([candles.client.name, *names]),
            simulated=candles.client.simulated,
        )

    each = {folder_name(own) if several else ALONE: metadata(own) for own in symbols}
    return Markets(metadata=metadata(*symbols), each=each)


def _refuse_mixed_quotes(clients: list[Client]) -> None:
    if len(quotes := sorted({client.market["quote"] for client in clients})) > 1:
        raise InputError(
            f"One account has one currency, and these markets are quoted in "
            f"{' and '.join(quotes)}. Choose symbols that share one."
        )
