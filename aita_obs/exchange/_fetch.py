"""`fetch`: download a market's history, or what a folder still lacks of it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from aita_obs.core import InputError, Progress, no_progress
from aita_obs.exchange._candles import Candles
from aita_obs.exchange._client import Client, Say, connect, say_nothing
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._folders import Out, market_folders, market_store
from aita_obs.exchange._funding import download_funding, require_funding
from aita_obs.exchange._history import SAVE_MS, History, Page
from aita_obs.exchange._outcome import Fetched, Several
from aita_obs.exchange._shortfall import (
    Shortfall,
    refuse_late_funding,
    refuse_shortfall,
    rows_and_gaps,
)
from aita_obs.exchange._store import Table
from aita_obs.exchange._time import (
    HOUR,
    MILLISECOND_NS,
    SECOND,
    Clock,
    as_times,
    parse_time,
    show_time,
)
from aita_obs.exchange._trade_pages import Trades
from aita_obs.market import parse_interval
from aita_obs.market.stored import Span, spans_missing

_DEFAULT_CANDLES = 700
# No exchange is older than Bitcoin, and an earlier start only costs empty requests.
_EARLIEST_MS = 1_230_768_000_000


def fetch(
    exchange: str,
    symbol: str | Sequence[str],
    start: str | date | timedelta | None = None,
    end: str | date | None = None,
    *,
    interval: str | timedelta | None = None,
    trades: bool = False,
    funding: bool = False,
    out: Out = None,
    api_url: str | None = None,
    progress: Progress = no_progress,
    say: Say = say_nothing,
    clock: Clock | None = None,
) -> Fetched | Several[Fetched]:
    """Download finished candles, or trades, that a folder does not hold yet.

    It saves every two seconds, so after an error or a kill the same call resumes.

    Parameters
    ----------
    exchange, symbol : str
        As ccxt names them, such as "binance" and "BTC/USDT". A list of symbols gives a
        folder with a subfolder for each, which `universe` reads.
    start, end : str or datetime
        UTC unless they name a zone; `end` is exclusive, and by default now. `start` may
        be a length of time before `end`, such as "7d". By default it is that of the
        folder's data, else 700 candles or an hour before `end`.
    interval : str or timedelta
        Length of a candle, by default a minute.
    funding : bool
        Also download a perpetual's funding rates, which `load` then finds by itself.
        A folder that has some is always kept up to date.
    out : path
        The folder, by default `data/EXCHANGE/SYMBOL/1m` or `.../trades`. For a list,
        `universe` takes the place of the symbol.
    api_url : str
        Another base URL for the exchange, such as a mirror or a proxy.
    say : callable
        Told of each wait before a retry.
    """
    first, length_ms = _parse_start(start)
    last = None if end is None else parse_time("end", end)
    if first is not None and last is not None and first >= last:
        raise InputError(
            f"start must be before end, which is exclusive, got {start} and {end}. "
            "For one whole day, end on the next."
        )
    if trades and interval is not None:
        raise InputError("Trades have no interval. Leave it out, and give it to load.")
    clients = connect(exchange, symbol, api_url=api_url, clock=clock, say=say)
    if funding:
        for client in clients:
            require_funding(client)
    sources: list[History] = [
        Trades(client) if trades else Candles(client, interval or "1m")
        for client in clients
    ]
    client, source = clients[0], sources[0]
    present = source.finished_until()
    last = present if last is None else min(source.aligned(last), present)
    if length_ms:
        first = last - max(length_ms, source.interval_ms or 0)
    if first is not None and source.aligned(first) >= last:
        raise InputError(
            f"No finished {source.kind} can lie in that range: it is now "
            f"{show_time(client.now())} UTC at {client.name}. Choose an earlier start."
        )
    several = not isinstance(symbol, str)
    root, folders = market_folders(clients, several, source.timeframe, out)
    markets, shortfalls = {}, []
    for source, folder in zip(sources, folders, strict=True):
        try:
            fetched = _fetch_one(source, folder, first, last, funding, progress)
            markets[fetched.symbol] = fetched
        except Shortfall as shortfall:
            if not several:
                raise
            shortfalls.append(shortfall)
    if shortfalls:
        causes = ". ".join(shortfall.cause for shortfall in shortfalls)
        raise shortfalls[0].reworded(f"{causes}. All that was served is in {root}")
    return Several(root, markets) if several else fetched


def _fetch_one(
    source: History,
    folder: Path,
    first: int | None,
    last: int,
    funding: bool,
    progress: Progress,
) -> Fetched:
    client, step, start_given = source.client, source.interval_ms, first is not None
    with market_store(client, folder, source.kind, interval_ms=step) as store:
        table, rates = store["bars" if step else "trades"], store["funding"]
        if first is None:
            first = last - (_DEFAULT_CANDLES * step if step else HOUR)
            if table.covered and table.covered[0][0] < last:
                first = table.covered[0][0]
        first = source.aligned(max(first, _EARLIEST_MS))
        before = table.rows
        _download(source, table, (first, last), progress)
        rows, gaps = rows_and_gaps(table, first, last, step)
        if funding := funding or bool(rates.rows):
            download_funding(client, rates, first, last)
        # An update must not fail for ever over a gap that is already in the folder.
        if start_given or not rows:
            refuse_shortfall(source, table, (first, last), rows)
            if funding:
                refuse_late_funding(client, rates, table, (first, last))
        return Fetched(
            **client.identity,
            kind=source.kind,
            folder=store.folder,
            size_unit=store.manifest["size_unit"],
            start=as_times([first])[0],
            end=as_times([last])[0],
            rows=rows,
            added=table.rows - before,
            funding_rates=rates.rows if funding else None,
            gaps=gaps,
        )


def _parse_start(start: Any) -> tuple[int | None, int | None]:
    """Return the time that `start` names, or else the length that it does."""
    if start is None:
        return None, None
    with suppress(InputError):
        return None, max(1, parse_interval(start) // MILLISECOND_NS)
    try:
        return parse_time("start", start), None
    except InputError as error:
        raise InputError(f"{error} Or give a length of time, such as 7d.") from None


def _download(source: History, table: Table, wanted: Span, progress: Progress) -> None:
    missing = spans_missing(table.covered, *wanted)
    total, done = sum(end - start for start, end in missing), 0
    unit = source.interval_ms or SECOND
    try:
        for start, end in missing:
            for pages in _in_batches(source.client, source.pages(start, end)):
                table.append_pages(pages)
                reached = -(-(done + pages[-1].end - start) // unit)
                progress(
                    f"Saved {table.rows:,} {source.kind}", reached, -(-total // unit)
                )
            done += end - start
    except ExchangeError as error:
        lacking = spans_missing(table.covered, *wanted) or [wanted[::-1]]
        raise error.reworded(
            f"{error.cause}. The download is incomplete from "
            f"{show_time(lacking[0][0])} UTC; {table.rows:,} {source.kind} are saved "
            f"in {table.folder.parent}, and the same command resumes"
        ) from error


def _in_batches(client: Client, pages: Iterator[Page]) -> Iterator[list[Page]]:
    """Yield the first page, then those of each `SAVE_MS`, since a saving is slow.

    What has arrived is also yielded before an error or Ctrl-C is passed on.
    """
    batch, saved = [], 0
    try:
        for page in pages:
            batch.append(page)
            if abs(client.local_time() - saved) >= SAVE_MS:
                full, batch, saved = batch, [], client.local_time()
                yield full
    finally:
        if batch:
            yield batch
