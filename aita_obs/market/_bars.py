"""The bar table's columns, and the table as arrays for use behind the pandas edge."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Settings, TooLittleData
from aita_obs.market._calendar import Hours
from aita_obs.market._funding import FUNDING_RATE, carried_forward
from aita_obs.market._interval import DAY_NS
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._trading_day import TradingDays, trading_days
from aita_obs.market._zones import utc_index

PRICES = ("open", "high", "low", "close")
TRADE_FLOW = ("buy_orders", "sell_orders", "buy_sweeps", "sell_sweeps")
ORDER_FLOW = (
    *("order_flow_imbalance", "bid_added", "ask_added", "bid_cancelled"),
    *("ask_cancelled", "fleeting_size", "message_count"),
)
TOTALS = ("volume", "value", "buy_volume", "trade_count", *TRADE_FLOW, *ORDER_FLOW)
TRADE_MEANS = ("effective_spread", "trade_gap")
QUOTES = ("bid", "ask", "bid_depth", "ask_depth", "imbalance")
BAR_COLUMNS = (*PRICES, *TOTALS, *QUOTES, *TRADE_MEANS)
_LEVEL = re.compile(r"(bid|ask)_(price|size)_([1-9]\d*)")


def level_names(depth: int) -> list[str]:
    """Return the columns of a book's best levels, in the bar table's order."""
    return [
        f"{side}_{measure}_{level}"
        for level in range(1, depth + 1)
        for side in ("bid", "ask")
        for measure in ("price", "size")
    ]


def is_book_column(name: str) -> bool:
    return name in QUOTES or _LEVEL.fullmatch(name) is not None


def is_price_column(name: str) -> bool:
    return name in (*PRICES, "bid", "ask") or (is_book_column(name) and "price" in name)


@lru_cache(maxsize=4096)
def column_rank(name: str) -> tuple[int, ...]:
    """Sort the table's own columns first, then levels from the best, then a user's."""
    if level := _LEVEL.fullmatch(name):
        return 1, int(level[3]), level[1] == "ask", level[2] == "size"
    return (0, BAR_COLUMNS.index(name)) if name in BAR_COLUMNS else (2,)


def is_users_column(name: str) -> bool:
    """Tell whether a column is none that a bar table defines."""
    return column_rank(name) == (2,)


def has_quotes(names: Collection[str]) -> bool:
    return all(side in names or f"{side}_price_1" in names for side in ("bid", "ask"))


def unwrapped(floats: pd.DataFrame) -> list[np.ndarray]:
    """Return each column as a contiguous float64 array, which must not be written."""
    # One conversion is far quicker than many, but copies a table that is in pieces.
    if len(floats) < 50_000:
        return list(np.ascontiguousarray(floats.to_numpy(np.float64).T))
    # pandas would give each column a deep copy of the table's attrs.
    plain = floats.copy(deep=False)
    plain.attrs = {}
    return [np.ascontiguousarray(values, np.float64) for _, values in plain.items()]


class _Owner:
    """Keeps a table alive, so that pandas copies its values before anyone's edit."""

    def __init__(self, table: pd.DataFrame | None = None) -> None:
        self.table = table

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Owner, ()  # Pickled arrays are copies, which no edit can reach.


@dataclass(frozen=True, kw_only=True)
class Bars:
    """Checked bars, oldest first. Slices are views, so they cost nothing.

    Attributes
    ----------
    time : int64 array of shape (n_bars,)
        Each bar's open, in nanoseconds since 1970 UTC.
    columns : mapping of str to float64 arrays of shape (n_bars,)
        The bar table's numeric columns.
    after_break : bool array of shape (n_bars,)
        Whether a break lies between the previous bar and this one.
    session_end : bool array of shape (n_bars,)
        Whether a calendar's session ends with this bar: no position outlasts it.
    metadata : BarMetadata
        The interval, the source and the notes.
    calendar : str or None
        The exchange to whose sessions the bars were cut.
    """

    time: np.ndarray
    columns: Mapping[str, np.ndarray]
    after_break: np.ndarray
    session_end: np.ndarray
    metadata: BarMetadata
    calendar: str | None = None
    _owner: _Owner | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, settings: Settings) -> "Bars":
        """Unwrap a table that `load` or `simulate` returned.

        With a calendar, only bars in its sessions are kept; if none is, that is
        `TooLittleData`.
        """
        metadata = BarMetadata.of_loaded(table)
        numbers = table.select_dtypes("number")
        columns = dict(zip(numbers.columns.tolist(), unwrapped(numbers), strict=True))
        # Converting copies the stamps even if their unit is right already.
        index = table.index if table.index.unit == "ns" else table.index.as_unit("ns")
        bars = cls.from_arrays(index.asi8, columns, metadata, settings)
        if len(table) and not len(bars):
            raise TooLittleData(
                f"None of the {len(table):,} bars, from {table.index[0]} to "
                f"{table.index[-1]}, lies in a session of {settings.calendar}. Check "
                "the calendar, and the timezone of stamps that name none."
            )
        # The columns may be views of the user's table; a calendar's are copies.
        return bars if settings.calendar else replace(bars, _owner=_Owner(numbers))

    @classmethod
    def from_arrays(
        cls,
        time: np.ndarray,
        columns: Mapping[str, np.ndarray],
        metadata: BarMetadata,
        settings: Settings,
    ) -> "Bars":
        """Mark the breaks among checked bars, and keep those in the calendar's hours.

        If a session's final interval has no bar, its last bar is marked as its end
        only once a bar of a later session follows.
        """
        after_break = np.zeros(len(time), dtype=np.bool_)
        after_break[1:] = (
            np.diff(time) > settings.break_intervals * metadata.interval_ns
        )
        bars = cls(
            time=time,
            columns=columns,
            after_break=after_break,
            session_end=np.zeros(len(time), dtype=np.bool_),
            metadata=metadata,
        )
        if settings.calendar is None or not len(bars):
            return bars
        return bars._within(Hours.covering(settings.calendar, time))

    def _within(self, hours: Hours) -> "Bars":
        interval = self.metadata.interval_ns
        if interval >= DAY_NS:
            raise InputError(
                "A calendar needs bars shorter than a day: each of these would be a "
                "whole session, with no return inside it. Leave calendar out."
            )
        period = hours.periods(self.time, interval)
        kept = np.flatnonzero(period >= 0)
        if not len(kept):
            return self[:0]
        notes = self.metadata.notes
        if dropped := len(self) - len(kept):
            notes += (
                f"Dropped {dropped:,} of {len(self):,} bars outside the continuous "
                f"sessions of {hours.name}.",
            )
        time, period = self.time[kept], period[kept]
        reopenings, closes = hours.reopenings[period], hours.session_closes[period]
        reopened = np.diff(reopenings, prepend=reopenings[0]) > 0
        after_break = self.after_break[kept] | reopened
        after_break[0] = False
        columns = {name: values[kept] for name, values in self.columns.items()}
        if FUNDING_RATE in columns:
            columns[FUNDING_RATE] = carried_forward(self.columns[FUNDING_RATE], kept)
        return Bars(
            time=time,
            columns=columns,
            after_break=after_break,
            # More bars of the last session may yet come, unless its time is up.
            session_end=np.append(
                closes[1:] != closes[:-1], time[-1] + interval >= closes[-1]
            ),
            metadata=replace(self.metadata, notes=notes),
            calendar=hours.name,
        )

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, span: slice) -> "Bars":
        return replace(
            self,
            time=self.time[span],
            columns={name: values[span] for name, values in self.columns.items()},
            after_break=self.after_break[span],
            session_end=self.session_end[span],
        )

    @property
    def close(self) -> np.ndarray:
        return self.columns["close"]

    @property
    def open_or_close(self) -> np.ndarray:
        """The price at which a market order fills: the open, if the data has one."""
        return self.columns.get("open", self.close)

    @cached_property
    def returns(self) -> np.ndarray:
        """Log return from the previous close; NaN on the first bar and over a break."""
        returns = np.full(len(self), np.nan)
        returns[1:] = np.log(self.close[1:] / self.close[:-1])
        returns[self.after_break] = np.nan
        return returns

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        return utc_index(self.time)

    @cached_property
    def days(self) -> TradingDays:
        return trading_days(self.time, self.metadata, self.calendar)

    @property
    def dates(self) -> np.ndarray:
        """The trading date of each bar, as datetime64[D]."""
        return np.repeat(self.days.dates, np.diff(self.days.ends, prepend=-1))

    def levels(self, side: str, field: str) -> list[np.ndarray]:
        """Return the book's columns for "bid" or "ask" and "price" or "size"."""
        found: list[np.ndarray] = []
        while (name := f"{side}_{field}_{len(found) + 1}") in self.columns:
            found.append(self.columns[name])
        return found

    def table(self) -> pd.DataFrame:
        """Return a copy as a bar table."""
        return self.metadata.attach(pd.DataFrame(dict(self.columns), index=self.index))
