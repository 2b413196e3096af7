"""`fetch`: download a market's history, or what a folder still lacks of it."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, no_progress
from aita_obs.exchange._candles import LATEST_ONLY, Candles
from aita_obs.exchange._client import SETTLE_MS, Client, Say, say_nothing
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._gaps import gap_table
from aita_obs.exchange._outcome import Fetched
from aita_obs.exchange._page import SAVE_MS, Page
from aita_obs.exchange._store import Store, Table, default_folder
from aita_obs.exchange._time import (
    HOUR,
    SECOND,
    Clock,
    as_times,
    parse_time,
    show_span,
    show_time,
)
from aita_obs.exchange._trades import trade_pages
from aita_obs.market import parse_interval
from aita_obs.market.stored import Span, spans_missing

_DEFAULT_CANDLES = 700
# No exchange is older than Bitcoin, and an earlier start only costs empty requests.
_EARLIEST_MS = 1_230_768_000_000


def fetch(
    exchange: str,
    symbol: str,
    start: str | date | timedelta | None = None,
    end: str | date | None = None,
    *,
    interval: str | timedelta | None = None,
    trades: bool = False,
    out: str | os.PathLike[str] | None = None,
    api_url: str | None = None,
    progress: Progress = no_progress,
    say: Say = say_nothing,
    clock: Clock | None = None,
) -> Fetched:
    """Download finished candles, or trades, that a folder does not hold yet.

    It saves every two seconds, so after an error or a kill the same call resumes.

    Parameters
    ----------
    exchange, symbol : str
        As ccxt names them, such as "binance" and "BTC/USDT".
    start, end : str or datetime
        UTC unless they name a zone; `end` is exclusive, and by default now. `start` may
        be a length of time before `end`, such as "7d". By default it is that of the
        folder's data, else 700 candles or an hour before `end`.
    interval : str or timedelta
        Length of a candle, by default a minute.
    out : path
        The folder, by default `data/EXCHANGE/SYMBOL/1m` or `.../trades`.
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
    client = Client(exchange, symbol, api_url=api_url, clock=clock, say=say)
    plan = _trades_plan(client) if trades else _candles_plan(client, interval or "1m")
    last = plan.present if last is None else min(plan.aligned(last), plan.present)
    if length_ms:
        first = last - max(length_ms, plan.step or 0)
    if first is not None and plan.aligned(first) >= last:
        raise InputError(
            f"No finished {plan.kind} can lie in that range: it is now "
            f"{show_time(client.now())} UTC at {client.name}. Choose an earlier start."
        )
    folder = out or default_folder(client.name, client.symbol, plan.folder)
    about = client.identity | {"kind": plan.kind}
    with Store(folder, **about, interval_ms=plan.step) as store:
        table = store["bars" if plan.step else "trades"]
        if first is None:
            first = last - (_DEFAULT_CANDLES * plan.step if plan.step else HOUR)
            if table.covered and table.covered[0][0] < last:
                first = table.covered[0][0]
        first = plan.aligned(max(first, _EARLIEST_MS))
        before = table.rows
        _download(client, plan, table, (first, last), progress)
        rows, gaps = _survey(table, first, last, plan.step)
        # An update must not fail for ever over a gap that is already in the folder.
        if start is not None or not rows:
            _refuse_shortfall(client, plan, table, (first, last), rows)
        return Fetched(
            **client.identity,
            kind=plan.kind,
            folder=store.folder,
            start=as_times([first])[0],
            end=as_times([last])[0],
            rows=rows,
            added=table.rows - before,
            gaps=gaps,
        )


def _parse_start(start: Any) -> tuple[int | None, int | None]:
    """Return the time that `start` names, or else the length that it does."""
    if start is None:
        return None, None
    with suppress(InputError):
        return None, max(1, parse_interval(start) // 10**6)
    try:
        return parse_time("start", start), None
    except InputError as error:
        raise InputError(f"{error} Or give a length of time, such as 7d.") from None


@dataclass(frozen=True)
class _Plan:
    """What differs between candles and trades. Trades have no `step`."""

    kind: str
    folder: str
    step: int | None
    present: int
    aligned: Callable[[int], int]
    pages: Callable[[int, int], Iterator[Page]]


def _candles_plan(client: Client, interval: str | timedelta) -> _Plan:
    candles = Candles(client, interval)
    return _Plan(
        kind="candles",
        folder=candles.timeframe,
        step=candles.interval_ms,
        present=candles.finished_until(),
        aligned=candles.aligned,
        pages=candles.pages,
    )


def _trades_plan(client: Client) -> _Plan:
    client.require("fetchTrades", "trades")
    return _Plan(
        kind="trades",
        folder="trades",
        step=None,
        present=client.now() - SETTLE_MS,
        aligned=int,
        pages=partial(trade_pages, client),
    )


def _download(
    client: Client, plan: _Plan, table: Table, wanted: Span, progress: Progress
) -> None:
    missing = spans_missing(table.covered, *wanted)
    total, done = sum(end - start for start, end in missing), 0
    unit = plan.step or SECOND
    try:
        for start, end in missing:
            for pages in _in_batches(client, plan.pages(start, end)):
                table.append_pages(pages)
                reached = -(-(done + pages[-1].end - start) // unit)
                progress(
                    f"Saved {table.rows:,} {plan.kind}", reached, -(-total // unit)
                )
            done += end - start
    except ExchangeError as error:
        lacking = spans_missing(table.covered, *wanted) or [wanted[::-1]]
        raise error.reworded(
            f"{error.cause}. The download is incomplete from "
            f"{show_time(lacking[0][0])} UTC; {table.rows:,} {plan.kind} are saved in "
            f"{table.folder.parent}, and the same command resumes"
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


def _survey(
    table: Table, first: int, last: int, step: int | None
) -> tuple[int, pd.DataFrame]:
    """Return the number of rows in a range, and its gaps."""
    inside = (time[(time >= first) & (time < last)] for time in table.stamps())
    if step is None:
        parts = [(len(time), int(time.min())) for time in inside if len(time)]
        covered = table.covered
        earliest = min((time for _, time in parts), default=first)
        if earliest - first > HOUR:
            # No exchange tells a quiet start from the end of its history.
            covered = [(max(a, earliest), b) for a, b in covered if b > earliest]
        gaps = gap_table(spans_missing(covered, first, last))
        return sum(count for count, _ in parts), gaps
    opens = np.sort(np.concatenate([np.empty(0, np.int64), *inside]))
    starts, ends = np.append(first, opens + step), np.append(opens, last)
    # A range need not start on a candle's open, nor end on one: weeks do not.
    bars = np.append((ends - starts)[:-1] // step, -(-(last - starts[-1]) // step))
    gaps = gap_table(zip(starts[bars > 0], ends[bars > 0], strict=True))
    return len(opens), gaps.assign(bars=bars[bars > 0])


def _refuse_shortfall(
    client: Client, plan: _Plan, table: Table, wanted: Span, rows: int
) -> None:
    """Fail if the exchange served nothing, or is known to have withheld a part."""
    market = f"{client.name} {client.symbol}"
    served = plan.step and LATEST_ONLY.get(client.name)
    lacking = spans_missing(table.covered, *wanted)
    if served and plan.step and lacking:
        oldest = plan.present - (served - 1) * plan.step
        if lacking[0][0] < oldest:
            kept = f" The other {rows:,} are in {table.folder.parent}." if rows else ""
            span = show_span(lacking[0][0], min(lacking[0][1], oldest))
            raise ExchangeError(
                f"The candles of {market} from {span} are unavailable: it serves only "
                f"its latest {served}",
                f"Start later, choose a longer interval, or fetch --trades.{kept}",
            )
    if not rows:
        raise ExchangeError(
            f"The range {show_span(*wanted)} is unavailable: {market} served no "
            f"{plan.kind} in it",
            "Check when the market was listed, and how far back the exchange goes.",
        )
