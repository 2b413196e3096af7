"""`fetch`: download a market's history, or what a folder still lacks of it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, no_progress
from aita_obs.exchange._candles import LATEST_ONLY, Candles
from aita_obs.exchange._client import SETTLE_MS, Client, Say, say_nothing
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._gaps import gap_table
from aita_obs.exchange._page import Page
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
from aita_obs.market.stored import Span, spans_missing

_DEFAULT_CANDLES = 700
_GAPS_SHOWN = 5
# No exchange is older than Bitcoin, and an earlier start only costs empty requests.
_EARLIEST_MS = 1_230_768_000_000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Fetched:
    """What a folder holds of a range. `load` takes this in place of its path.

    Attributes
    ----------
    kind : {"candles", "trades"}
    start, end : Timestamp
        The range, cut to what had finished. `end` is exclusive.
    rows, added : int
        Rows in the range, and how many of them this call downloaded.
    gaps : DataFrame
        `start` and `end` of each stretch that the exchange did not serve and, for
        candles, how many `bars` it lacks.
    """

    exchange: str
    symbol: str
    kind: str
    folder: Path
    start: pd.Timestamp
    end: pd.Timestamp
    rows: int
    added: int
    gaps: pd.DataFrame

    @property
    def summary(self) -> dict[str, Any]:
        return vars(self) | {
            "folder": str(self.folder),
            "gaps": self.gaps.to_dict("records"),
        }

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        lines = [
            f"{self.folder} holds {self.rows:,} {self.kind} of {self.exchange} "
            f"{self.symbol} from {_shown(self.start, self.end)}, "
            f"{self.added:,} of them new."
        ]
        if self.gaps.empty:
            return f"{lines[0]} No gaps."
        lines.append(f"Gaps, which {self.exchange} did not serve: {len(self.gaps):,}")
        length = self.gaps["end"] - self.gaps["start"]
        longest = self.gaps.loc[length.nlargest(_GAPS_SHOWN).index].sort_index()
        for gap in longest.to_dict("records"):
            bars = f" ({gap['bars']:,} missing)" if "bars" in gap else ""
            lines.append(f"  {_shown(gap['start'], gap['end'])}{bars}")
        if more := len(self.gaps) - len(longest):
            lines.append(f"  and {more:,} no longer than these")
        return "\n".join(lines)


def fetch(
    exchange: str,
    symbol: str,
    start: str | date | None = None,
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

    Each page is saved as it arrives, so after an error or a kill the same call resumes.

    Parameters
    ----------
    exchange, symbol : str
        As ccxt names them, such as "binance" and "BTC/USDT".
    start, end : str or datetime
        UTC unless they name a zone; `end` is exclusive, and by default now. `start` is
        by default that of the folder's data, else 700 candles or an hour before `end`.
    interval : str or timedelta
        Length of a candle, by default a minute.
    out : path
        The folder, by default `data/EXCHANGE/SYMBOL/1m` or `.../trades`.
    api_url : str
        Another base URL for the exchange, such as a mirror or a proxy.
    say : callable
        Told of each wait before a retry.
    """
    first = None if start is None else parse_time("start", start)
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
    if first is not None and plan.aligned(first) >= last:
        raise InputError(
            f"No finished {plan.kind} can lie in that range: it is now "
            f"{show_time(client.now())} UTC at {client.name}. Choose an earlier start."
        )
    folder = out or default_folder(client.name, client.symbol, plan.folder)
    about = {"exchange": client.name, "symbol": client.symbol, "kind": plan.kind}
    with Store(folder, **about, interval_ms=plan.step) as store:
        table = store["bars" if plan.step else "trades"]
        if first is None:
            first = last - (_DEFAULT_CANDLES * plan.step if plan.step else HOUR)
            if table.covered and table.covered[0][0] < last:
                first = table.covered[0][0]
        first = plan.aligned(max(first, _EARLIEST_MS))
        before = table.rows
        _download(plan, table, first, last, progress)
        rows, gaps = _survey(table, first, last, plan.step)
        # An update must not fail for ever over a gap that is already in the folder.
        if start is not None or not rows:
            _refuse_shortfall(client, plan, table, (first, last), rows)
        return Fetched(
            exchange=client.name,
            symbol=client.symbol,
            kind=plan.kind,
            folder=store.folder,
            start=as_times([first])[0],
            end=as_times([last])[0],
            rows=rows,
            added=table.rows - before,
            gaps=gaps,
        )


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
    plan: _Plan, table: Table, first: int, last: int, progress: Progress
) -> None:
    missing = spans_missing(table.covered, first, last)
    total, done = sum(end - start for start, end in missing), 0
    unit = plan.step or SECOND
    try:
        for start, end in missing:
            for page in plan.pages(start, end):
                table.append(page.rows, [(page.start, page.end)])
                reached = -(-(done + page.end - start) // unit)
                progress(
                    f"Saved {table.rows:,} {plan.kind}", reached, -(-total // unit)
                )
            done += end - start
    except ExchangeError as error:
        lacking = spans_missing(table.covered, first, last) or [(last, last)]
        raise error.reworded(
            f"{error.cause}. The download is incomplete from "
            f"{show_time(lacking[0][0])} UTC; {table.rows:,} {plan.kind} are saved in "
            f"{table.folder.parent}, and the same command resumes"
        ) from error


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


def _shown(start: pd.Timestamp, end: pd.Timestamp) -> str:
    return show_span(start.value // 10**6, end.value // 10**6)
