"""Finished candles, page by page."""

from collections.abc import Iterator
from datetime import timedelta
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.exchange._client import SETTLE_MS, Client
from aita_obs.exchange._errors import ExchangeError
from aita_obs.exchange._history import Page, Retention
from aita_obs.exchange._time import DAY, MILLISECOND_NS, MINUTE, SECOND, as_times
from aita_obs.market import PRICES, parse_interval
from aita_obs.market.stored import KRAKEN_FORTNIGHT_MS

# These exchanges serve only so many of their newest candles.
_LATEST_ONLY = {"kraken": 720}
_COLUMNS = (*PRICES, "volume")
# What Binance sends beyond ccxt's six values, and where.
_BINANCE_EXTRAS = {"value": 7, "trade_count": 8, "buy_volume": 9}
# These answer for exactly the window asked, so an empty page clears all of it.
_WINDOWED = ("okx", "coinbase")
_SMALLEST_PAGE = 100
_COIN_M_WINDOW_MS = 200 * DAY
# A candle this young may be late rather than absent.
_LATE_MS = 15 * MINUTE
# A slow exchange still fills a candle after its close, unless the next has appeared.
_FILLING_MS = 15 * SECOND


class Candles:
    """A market's `History` of candles of one length, such as "1m" or "4h"."""

    kind = "candles"

    def __init__(self, client: Client, interval: str | timedelta = "1m") -> None:
        client.require("fetchOHLCV", "candles")
        self.client = client
        self.timeframe, self.interval_ms = self._timeframe(interval)
        features = (client.api.features or {}).get("spot") or {}
        self._limit = (features.get("fetchOHLCV") or {}).get("limit") or _SMALLEST_PAGE
        self._widest = 0
        # Binance's options come as objects, and its inverse contracts in other units.
        binance = client.family == "binance" and not client.market["option"]
        self._windowed = client.family in _WINDOWED
        if binance and client.market["inverse"]:
            self._limit = min(self._limit, _COIN_M_WINDOW_MS // self.interval_ms)
            self._windowed = True
        has_extras = binance and not client.market["inverse"]
        self._extras = _BINANCE_EXTRAS if has_extras else {}
        self._width = 1 + len(_COLUMNS) + len(self._extras)
        if binance or client.family == "okx":
            self._pick_columns()

    def aligned(self, time: int) -> int:
        # Weeks start on a day of the exchange's choosing.
        step = self.interval_ms if DAY % self.interval_ms == 0 else 1
        return -(-time // step) * step

    def finished_until(self) -> int:
        # Exactly the candles that opened before this are finished.
        return self.aligned(self.client.now() - SETTLE_MS - self.interval_ms + 1)

    def retention(self) -> Retention | None:
        if not (count := _LATEST_ONLY.get(self.client.family)):
            return None
        return Retention(
            self.client.now() - count * self.interval_ms + 1,
            f"its latest {count}",
            "Start later, choose a longer interval, or fetch --trades.",
        )

    def between(self, start: int, end: int) -> pd.DataFrame:
        """Return the finished candles that open from `start` up to `end`."""
        rows = [page.rows for page in self.pages(start, end)]
        return pd.concat(rows, ignore_index=True) if rows else self._table([])

    def pages(self, start: int, end: int) -> Iterator[Page]:
        """Yield the finished candles that open from `start` up to `end`, in order.

        No page covers a time for which the exchange may have candles that it withheld.
        """
        present, step = self.finished_until(), self.interval_ms
        start, end = self.aligned(start), min(self.aligned(end), present)
        if served := _LATEST_ONLY.get(self.client.family):
            start = max(start, present - served * step)
        cursor = covered = start
        while cursor < end:
            filling = self.client.now() - step - min(_FILLING_MS, 3 * step)
            rows = self._ask(cursor, max(end, cursor + _SMALLEST_PAGE * step))
            if len(rows) and filling < rows[-1, 0] < present:
                rows = rows[:-1]
            if not len(rows):
                cursor += self._cleared_by_empty_page() * step
                continue
            if not served:
                rows = np.vstack([*self._skipped(cursor, int(rows[0, 0])), rows])
            first, last = int(rows[0, 0]), int(rows[-1, 0])
            rows = rows[rows[:, 0] < end]
            if covered == start:
                if not len(rows):
                    return
                if first - start >= step and last >= present - 2 * step:
                    # An exchange that ignores the start would answer just like this.
                    covered = first
            cursor = min(last + step, end)
            yield Page(covered, cursor, self._table(rows))
            covered = cursor
        settled = min(end, self.aligned(present - _LATE_MS))
        if start < covered < settled:
            yield Page(covered, settled, self._table([]))

    def _skipped(self, start: int, first: int) -> list[np.ndarray]:
        """Ask for what precedes a page: one cut short may lack its oldest rows."""
        found: list[np.ndarray] = []
        while first - start >= self.interval_ms:
            rows = self._ask(start, first)
            if not len(rows := rows[rows[:, 0] < first]):
                break
            found.insert(0, rows)
            first = int(rows[0, 0])
        return found

    def _cleared_by_empty_page(self) -> int:
        if not self._widest and self._windowed:
            return int(self._limit)
        return int(min(self._limit, max(self._widest, _SMALLEST_PAGE)))

    def _ask(self, start: int, end: int) -> np.ndarray:
        """Return a page from `start` as sorted, distinct rows of time and values."""
        limit = min(self._limit, -(-(end - start) // self.interval_ms))
        rows = self.client.ask(lambda: self._request(start, limit))
        self._widest = max(self._widest, len(rows))
        return rows

    def _request(self, start: int, limit: int) -> np.ndarray:
        api = self.client.api
        # For Bybit, ccxt would round the start up to a Thursday, and skip a week.
        params = {"start": start} if self.client.family == "bybit" else {}
        page = api.fetch_ohlcv(self.client.symbol, self.timeframe, start, limit, params)
        rows = np.array([row[: self._width] for row in page], dtype=np.float64)
        rows = rows.reshape(len(page), self._width)
        rows[:, 5] *= self.client.units.per_volume
        if np.isnan(rows[:, [0, 4]]).any():
            raise ExchangeError(
                f"{self.client.name} sent candles without a time or a close",
                transient=True,
            )
        # Of candles with one time, the last is the latest word.
        rows = rows[rows[:, 0] >= start][::-1]
        return np.asarray(rows[np.unique(rows[:, 0], return_index=True)[1]])

    def _pick_columns(self) -> None:
        """Have ccxt hand over an answer's values as they are, the extras among them.

        Its own parser converts them one by one, which is most of a download's work.
        Given a row of positions, it tells where each value stands.
        """
        api = self.client.api
        places = api.parse_ohlcv(list(range(12)), self.client.market)
        pick = itemgetter(*map(int, places), *self._extras.values())
        api.parse_ohlcvs = lambda rows, *_: list(map(pick, rows))

    def _table(self, rows: np.ndarray | list[Any]) -> pd.DataFrame:
        names = [*_COLUMNS, *self._extras]
        values = np.reshape(rows, (-1, self._width))
        time = as_times(values[:, 0].astype(np.int64))
        return pd.DataFrame(
            {"time": time} | dict(zip(names, values.T[1:], strict=True))
        )

    def _timeframe(self, interval: str | timedelta) -> tuple[str, int]:
        """Return ccxt's name for candles of this length, and their true length."""
        api, wanted = self.client.api, parse_interval(interval) // MILLISECOND_NS
        # Months and years have no one length.
        lengths = {
            str(name): api.parse_timeframe(name) * SECOND
            for name in api.timeframes or ()
            if name[-1] in "smhdw"
        }
        if self.client.family == "kraken":
            if wanted == lengths["2w"]:
                self.client.say("The 2w candles of Kraken last 15 days.")
                wanted = KRAKEN_FORTNIGHT_MS
            lengths["2w"] = KRAKEN_FORTNIGHT_MS
        for name, length in lengths.items():
            if length == wanted:
                return name, length
        raise InputError(
            f"{self.client.name} has no candles of {interval}. "
            f"Choose from: {', '.join(lengths)}."
        )
