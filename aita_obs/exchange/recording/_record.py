"""`record`: collect a market's book and trades."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from numbers import Integral

from aita_obs.core import InputError
from aita_obs.exchange._client import Say, connect, say_nothing
from aita_obs.exchange._folders import Out, market_folders, market_store
from aita_obs.exchange._outcome import Recorded, Several
from aita_obs.exchange._time import SECOND, Clock, parse_length
from aita_obs.exchange.recording._recorder import Recorder
from aita_obs.exchange.recording._stream import EventLoop

_KIND = "recording"
_MOST_LEVELS = 100


def record(
    exchange: str,
    symbol: str | Sequence[str],
    *,
    depth: int = 10,
    every: str | float | timedelta = "1s",
    duration: str | float | timedelta | None = None,
    out: Out = None,
    api_url: str | None = None,
    say: Say = say_nothing,
    saved: Callable[[int, int], None] | None = None,
    clock: Clock | None = None,
) -> Recorded | Several[Recorded]:
    """Record the book and the trades until `duration` has passed, or until Ctrl-C.

    Parameters
    ----------
    exchange, symbol : str
        As ccxt names them, such as "binance" and "BTC/USDT". A list of symbols gives a
        folder with a subfolder for each.
    depth : int
        Levels a side in the snapshots, at most 100. Updates are kept at every depth.
    every : str, timedelta or seconds
        Time between snapshots.
    out : path
        The folder, by default `data/EXCHANGE/SYMBOL/recording`. For a list,
        `universe` takes the place of the symbol. A recording there is continued.
    api_url : str
        Another base URL for the exchange and its streams, such as a mirror or a proxy.
    say : callable
        Told of outages and gaps, a sentence at a time.
    saved : callable
        Told how many snapshots and trades are safely on disk, after each saving.
    """
    depth = checked_depth(depth)
    every_ms = parse_length("every", every)
    duration_ms = None if duration is None else parse_length("duration", duration)
    clients = connect(exchange, symbol, api_url=api_url, clock=clock, say=say)
    several = not isinstance(symbol, str)
    root, folders = market_folders(clients, several, _KIND, out)
    recorders: list[Recorder] = []

    def report() -> None:
        if saved:
            stores = [recorder.store for recorder in recorders]
            saved(*(sum(s[name].rows for s in stores) for name in ("book", "trades")))

    with ExitStack() as stack:
        loop = stack.enter_context(EventLoop())
        for client, folder in zip(clients, folders, strict=True):
            client.require("fetchOrderBook", "order book")
            store = stack.enter_context(
                market_store(client, folder, _KIND, depth=depth)
            )
            recorders.append(
                Recorder(client, store, loop, depth=depth, every_ms=every_ms)
            )
            say(f"Recording {client.name} {client.symbol} to {store.folder}")
        with suppress(KeyboardInterrupt), ExitStack() as closing:
            closing.callback(report)
            for recorder in recorders:
                closing.callback(recorder.close)
            _run(recorders, duration_ms, report)
        markets = {each.client.symbol: _outcome(each) for each in recorders}
    return Several(root, markets) if several else markets[client.symbol]


def checked_depth(depth: int) -> int:
    whole = isinstance(depth, Integral) and not isinstance(depth, bool)
    if not whole or not 1 <= depth <= _MOST_LEVELS:
        raise InputError(
            f"depth must be a whole number of levels from 1 to {_MOST_LEVELS}, "
            f"got {depth!r}."
        )
    return int(depth)


def _run(
    recorders: list[Recorder], duration_ms: int | None, report: Callable[[], None]
) -> None:
    """Poll for so long after the first connections, or for ever."""
    client, end, reported = recorders[0].client, None, 0
    while end is None or client.now() < end:
        wait_ms = min([recorder.poll() for recorder in recorders])
        if (savings := sum(recorder.savings for recorder in recorders)) > reported:
            reported = savings
            report()
        if duration_ms is not None:
            end = end or client.now() + duration_ms
            wait_ms = min(wait_ms, end - client.now())
        client.clock.sleep(max(wait_ms, 0) / SECOND)


def _outcome(recorder: Recorder) -> Recorded:
    store = recorder.store
    return Recorded(
        **recorder.client.identity,
        folder=store.folder,
        size_unit=store.manifest["size_unit"],
        snapshots=store["book"].rows,
        updates=store["updates"].rows,
        trades=store["trades"].rows,
        gaps=recorder.gaps.table(),
    )
