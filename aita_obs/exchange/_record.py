"""`record`: collect a market's book and trades."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from numbers import Integral

from aita_obs.core import InputError
from aita_obs.exchange._client import Client, Say, say_nothing
from aita_obs.exchange._outcome import Recorded
from aita_obs.exchange._recorder import Recorder
from aita_obs.exchange._store import Store, default_folder
from aita_obs.exchange._time import Clock, parse_length

_MOST_LEVELS = 100


def record(
    exchange: str,
    symbol: str,
    *,
    depth: int = 10,
    every: str | float | timedelta = "1s",
    duration: str | float | timedelta | None = None,
    out: str | os.PathLike[str] | None = None,
    api_url: str | None = None,
    say: Say = say_nothing,
    saved: Callable[[int, int], None] | None = None,
    clock: Clock | None = None,
) -> Recorded:
    """Record book snapshots and trades until `duration` has passed, or until Ctrl-C.

    Parameters
    ----------
    exchange, symbol : str
        As ccxt names them, such as "binance" and "BTC/USDT".
    depth : int
        Levels a side, at most 100.
    every : str, timedelta or seconds
        Time between snapshots. The exchange's rate limit may lengthen it.
    out : path
        The folder, by default `data/EXCHANGE/SYMBOL/recording`. A recording that is
        already there is continued.
    api_url : str
        Another base URL for the exchange, such as a mirror or a proxy.
    say : callable
        Told of outages and gaps, a sentence at a time.
    saved : callable
        Told how many snapshots and trades are safely on disk, after each saving.
    """
    whole = isinstance(depth, Integral) and not isinstance(depth, bool)
    if not whole or not 1 <= depth <= _MOST_LEVELS:
        raise InputError(
            f"depth must be a whole number of levels from 1 to {_MOST_LEVELS}, "
            f"got {depth!r}."
        )
    every_ms = parse_length("every", every)
    duration_ms = None if duration is None else parse_length("duration", duration)
    client = Client(exchange, symbol, api_url=api_url, clock=clock, say=say)
    client.require("fetchOrderBook", "order book")
    folder = out or default_folder(client.name, client.symbol, "recording")
    with Store(folder, **client.identity, kind="recording", depth=int(depth)) as store:
        recorder = Recorder(client, store, depth=int(depth), every_ms=every_ms)
        book, trades = store["book"], store["trades"]

        def report() -> None:
            if saved:
                saved(book.rows, trades.rows)

        say(f"Recording {client.name} {client.symbol} to {store.folder}")
        with suppress(KeyboardInterrupt):
            recorder.run(duration_ms, report)
        return Recorded(
            **client.identity,
            folder=store.folder,
            snapshots=book.rows,
            trades=trades.rows,
            gaps=recorder.gaps.table(),
        )
