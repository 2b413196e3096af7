"""Paging through trades, which every exchange does in its own way."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from aita_obs.exchange._client import SETTLE_MS, Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._history import Page, Retention
from aita_obs.exchange._time import HOUR, MILLISECOND_NS, MINUTE, SECOND
from aita_obs.exchange._trades import Trade, in_order, parse_trades, trade_table
from aita_obs.market.stored import Span

# Exchanges may send fewer rows than asked, but none cuts a page shorter than this.
_SMALLEST_PAGE = 100
_LARGEST_PAGE = 1000
_OKX_LATEST = 500
_TRADES_PER_WINDOW = 5000
_BINANCE_TOO_OLD = "-4166"
_REMEDY = "Start later, fetch candles, or collect trades with `aita-obs record`."


class TradeRange(NamedTuple):
    """Every trade from `start` up to `end`, oldest first."""

    start: int
    end: int
    trades: list[Trade]


class Trades:
    """A market's `History` of trades."""

    kind = timeframe = "trades"
    interval_ms = None

    def __init__(self, client: Client) -> None:
        client.require("fetchTrades", "trades")
        self.client = client

    def aligned(self, time: int) -> int:
        return time

    def finished_until(self) -> int:
        return self.client.now() - SETTLE_MS

    def retention(self) -> Retention | None:
        if self.client.family == "bybit":
            count = 60 if self.client.market["spot"] else _LARGEST_PAGE
            return Retention(self.client.now(), f"its latest {count:,}", _REMEDY)
        return _binance_retention(self.client)

    def pages(self, start: int, end: int) -> Iterator[Page]:
        for each in trade_ranges(self.client, start, min(end, self.finished_until())):
            yield Page(each.start, each.end, trade_table(each.trades))


def _binance_retention(client: Client) -> Retention | None:
    """Binance serves its derivatives' trades for a fixed time."""
    market = client.market
    if client.family != "binance" or not (market["swap"] or market["future"]):
        return None
    hours = 24 if market["inverse"] else 48
    # The minute allows for the time that the request takes.
    oldest = client.now() - hours * HOUR + MINUTE
    return Retention(oldest, f"the last {hours} hours", _REMEDY)


def trade_ranges(client: Client, start: int, end: int) -> Iterator[TradeRange]:
    """Yield ranges in order, leaving out the times that the exchange did not serve."""
    if retention := _binance_retention(client):
        start = max(start, retention.oldest)
    if client.family == "bybit":
        return iter(latest_range(client, start, end))
    if client.family == "binance":
        return _forwards(client, start, end, _BinancePager(client, end))
    if client.family == "kraken":
        return _forwards(client, start, end, _KrakenPager(client, end))
    if client.family in ("okx", "coinbase"):
        return _in_windows(client, start, end)
    return _forwards(client, start, end, _Pager(client, end))


def latest_range(client: Client, start: int, end: int) -> list[TradeRange]:
    """Return what the exchange's newest trades show of a range, if anything."""
    trades = _ask(client, None, _LARGEST_PAGE if client.family == "bybit" else None)
    if trades and trades[0].time >= start:
        # The page may have been cut inside its first millisecond.
        start = trades[0].time + 1
    inside = [trade for trade in trades if start <= trade.time < end]
    return [TradeRange(start, end, inside)] if start < end else []


def pages_by_time(client: Client) -> bool:
    """Return whether the exchange is known to honour the start of a range."""
    return client.family in ("binance", "kraken", "okx", "coinbase")


class _Pager:
    """Pages by ccxt's `since`, which some exchanges ignore."""

    def __init__(self, client: Client, end: int) -> None:
        self.client, self.end = client, end

    def page(self, since: int, last: Trade | None) -> tuple[list[Trade], int]:
        """Return trades from `since`, and the time up to which none were left out."""
        trades = _ask(self.client, since)
        if trades and (last is None or trades[-1].time > since):
            return trades, trades[-1].time
        return trades, since + 1 if trades else since + HOUR


class _BinancePager(_Pager):
    def page(self, since: int, last: Trade | None) -> tuple[list[Trade], int]:
        if last:
            # Ids run on through a millisecond that holds more than a page.
            trades, until = self._from_id(int(last.id) + 1), self.end
        else:
            until = min(since + HOUR, self.end)
            trades = self._first_page(since, until)
        return trades, until if len(trades) < _SMALLEST_PAGE else trades[-1].time

    def _first_page(self, since: int, until: int) -> list[Trade]:
        params = {"startTime": since, "endTime": until - 1}
        trades = _ask(self.client, None, _LARGEST_PAGE, params)
        # ccxt warns that a full page is the end of the range, not its start.
        while len(trades) == _LARGEST_PAGE and trades[0].time >= since:
            try:
                earlier = self._from_id(max(0, int(trades[0].id) - _LARGEST_PAGE + 1))
            except ExchangeError as error:
                if _BINANCE_TOO_OLD not in error.cause:
                    raise
                break
            if not earlier or int(earlier[0].id) >= int(trades[0].id):
                break
            trades = earlier
        return trades

    def _from_id(self, first: int) -> list[Trade]:
        return _ask(self.client, None, _LARGEST_PAGE, {"fromId": first})


class _KrakenPager(_Pager):
    def page(self, since: int, last: Trade | None) -> tuple[list[Trade], int]:
        # Its cursor is exclusive, in nanoseconds, and can fall inside one order's
        # fills. Starting a millisecond early repeats those, and loses none.
        params = {"since": str((since - 1) * MILLISECOND_NS)}
        trades = _ask(self.client, None, _LARGEST_PAGE, params)
        while len(trades) >= _SMALLEST_PAGE and trades[-1].time <= since:
            params = {"since": self.client.answer["result"]["last"]}
            known = {trade.id for trade in trades}
            more = _ask(self.client, None, _LARGEST_PAGE, params)
            if not (more := [trade for trade in more if trade.id not in known]):
                return trades, self.end
            trades += more
        return trades, self.end if len(trades) < _SMALLEST_PAGE else trades[-1].time


def _forwards(
    client: Client, start: int, end: int, pager: _Pager
) -> Iterator[TradeRange]:
    # The trades of a page's last millisecond wait here, as the next page may add more.
    waiting: dict[str, Trade] = {}
    trusted = pages_by_time(client)
    while start < end:
        last = next(reversed(waiting.values()), None)
        page, until = pager.page(start, last)
        if not trusted and not any(trade.id in waiting for trade in page):
            # Unless a page overlaps the last, such an exchange may have skipped trades.
            start, waiting = max(start, page[0].time) if page else until, {}
        waiting |= {t.id: t for t in page if t.time >= start and t.id not in waiting}
        if (until := min(until, end)) > start:
            yield TradeRange(
                start, until, [t for t in waiting.values() if t.time < until]
            )
            waiting = {key: t for key, t in waiting.items() if t.time >= until}
            start = until
        elif last is not None and last is next(reversed(waiting.values()), None):
            # The exchange repeats itself, so the rest cannot be had.
            return


def _in_windows(client: Client, start: int, end: int) -> Iterator[TradeRange]:
    """Walk forwards in windows over an exchange that pages only backwards."""
    read = _okx_window if client.family == "okx" else _coinbase_window
    width = 2 * MINUTE
    while start < end:
        until = min(start + width, end)
        trades, lost = read(client, start, until)
        for first, last in [*sorted(lost), (until, until)]:
            if start < (stop := min(first, until)):
                yield TradeRange(
                    start, stop, [t for t in trades if start <= t.time < stop]
                )
            start = max(start, min(last, until))
        busy = len(trades) > _TRADES_PER_WINDOW
        width = max(width // 2, SECOND) if busy else min(width * 2, 24 * HOUR)


def _okx_window(client: Client, start: int, end: int) -> tuple[list[Trade], list[Span]]:
    """Return the trades of a window, and the parts of it that could not be read."""
    history = {"method": "publicGetMarketHistoryTrades"}
    page = _ask(client, None, _OKX_LATEST) if end > client.now() - MINUTE else []
    if not page or page[0].time >= end:
        page = _ask(client, None, _SMALLEST_PAGE, history | {"type": "2", "after": end})
    found: dict[str, Trade] = {}
    while page and page[0].id not in found:
        found |= {trade.id: trade for trade in page}
        if page[0].time < start:
            return in_order(found.values()), []
        older = {"type": "1", "after": page[0].id}
        page = _ask(client, None, _SMALLEST_PAGE, history | older)
    # Its history ends here: it keeps about three months.
    trades = in_order(found.values())
    return trades, [(start, trades[0].time if trades else end)]


def _coinbase_window(
    client: Client, start: int, end: int
) -> tuple[list[Trade], list[Span]]:
    """Return the trades of a window, and the parts of it that could not be read."""
    found: dict[str, Trade] = {}
    lost = []
    # Its ranges are in whole seconds, and its docs do not say which end of a range a
    # full page comes from. So the seconds on both sides of one are asked for again.
    ranges, widest = [(start // SECOND, -(-end // SECOND))], _SMALLEST_PAGE
    while ranges:
        low, high = ranges.pop()
        page = _coinbase_page(client, low, high)
        found |= {trade.id: trade for trade in page}
        widest = max(widest, len(page))
        if len(page) < widest:
            continue
        first = min(max(page[0].time // SECOND, low), high - 1)
        last = min(max(page[-1].time // SECOND, low), high - 1)
        if first < last:
            ranges += [(low, first + 1), (last, high)]
        elif high - low > 1:
            thirds = (low, first), (first, first + 1), (first + 1, high)
            ranges += [third for third in thirds if third[0] < third[1]]
        elif len(_coinbase_page(client, low - HOUR // SECOND, high)) <= len(page):
            # One second fills a page, and a longer range shows that none is larger.
            lost.append((low * SECOND, high * SECOND))
    return in_order(found.values()), lost


def _coinbase_page(client: Client, low: int, high: int) -> list[Trade]:
    params = {"start": str(low), "until": high * SECOND}
    return _ask(client, None, _LARGEST_PAGE, params)


def _ask(
    client: Client,
    since: int | None = None,
    limit: int | None = None,
    params: dict[str, Any] | None = None,
) -> list[Trade]:
    def request() -> list[Trade]:
        page = client.api.fetch_trades(client.symbol, since, limit, dict(params or {}))
        trades = parse_trades(client, page, client.local_time())
        return in_order({trade.id: trade for trade in trades}.values())

    return client.ask(request)
