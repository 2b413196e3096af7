"""The bars of all instruments on one clock, as the engine's kernel reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from aita_obs.engine._cost_tables import book_tables, funding_table, spread_table
from aita_obs.engine._inner import codes, inner
from aita_obs.engine.ticks._tables import TickTables
from aita_obs.market import Bars

# The bits of `MarketArrays.flags`.
HAS_BAR, AFTER_BREAK, ENDS_SESSION, ENDS_DATA = 1, 2, 4, 8
# The two moments of a bar at which a market order can fill.
OPEN, CLOSE = codes(2)
# The types of `open`, `close`, `flags` and `bar_at`.
_LAID_OUT = (np.float64, np.float64, np.uint8, np.int32)


@dataclass(frozen=True)
class Instrument:
    """The bars of one instrument, of which those from position `first` are traded.

    Attributes
    ----------
    ended : bool
        Whether the last bar is known to be the last. In a live run it is not.
    legs : tuple of Bars
        For a pair, whose `bars` are the ratio: the two instruments that are traded.
    hedge : float
        For a pair: the second leg's stake over the first's.
    """

    bars: Bars
    first: int = 0
    ended: bool = True
    legs: tuple[Bars, ...] = ()
    hedge: float = 1.0

    @property
    def stake_share(self) -> float:
        """The share of a stake that moves with `bars`: for a pair, the first leg's."""
        return 1 / (1 + self.hedge) if self.legs else 1.0


class MarketArrays(NamedTuple):
    """Prices and liquidity, with a row for each step and a column for each instrument.

    A step is a time at which some instrument has a bar. An instrument without one keeps
    its last close. A pair has a column for each leg. An array that the data gives no
    values for is empty.

    Attributes
    ----------
    time : int array of shape (n_steps,)
        Each step's open, in nanoseconds.
    open, close : arrays of shape (n_steps, n_instruments)
        Where the data has no opens, `open` is the previous close.
    high, low : arrays of shape (n_steps, n_instruments)
        The range that stops and targets watch, which includes the open and the close.
    has_open, has_range : bool arrays of shape (n_instruments,)
    all_have_opens : bool
    flags : array of shape (n_steps, n_instruments)
        `HAS_BAR` and the other bits.
    bar_at : int array of shape (n_steps, n_instruments)
        The position of the latest bar among the instrument's own.
    step_of, first_bar : int arrays
        The step of bar b of instrument i is `step_of[b - first_bar[i], i]`. It is
        `n_steps` for a bar that has not come, as it is in the whole last row.
    half_spread : array of shape (n_steps, n_instruments, 2)
        A fraction of the price, at the open and at the close.
    book_row : int array of shape (n_steps, n_instruments, 2)
        The snapshot in `book` that holds at the open and at the close, or -1.
    book : array of shape (2, n_levels, 2, n_snapshots)
        For the bids, then the asks: each level's distance from the best quote, as a
        fraction of the mid, and its size, which is 0 for a level that is missing.
    funding : array of shape (n_steps, n_instruments)
        The rate settled since the previous bar; NaN where it is not known.
    ratio : array of shape (n_steps, 2)
        A pair's own open and close.
    scheduled : int array
        The steps with funding or an end, which no run may skip, and then `n_steps`.
    lowest, highest : arrays of shape (n_instruments,)
        The extremes of all opens and closes.
    close_ranges : array of shape (3, n_steps, 2)
        For a sweep of one instrument: the lowest and the highest of the 1, 4 and 16
        closes from each step.
    ticks : TickTables, optional
        With these, orders fill on ticks. Without, the rules for that are not compiled.
    """

    time: np.ndarray
    interval_ns: int
    open: np.ndarray
    close: np.ndarray
    high: np.ndarray
    low: np.ndarray
    has_open: np.ndarray
    has_range: np.ndarray
    all_have_opens: bool
    flags: np.ndarray
    bar_at: np.ndarray
    step_of: np.ndarray
    first_bar: np.ndarray
    half_spread: np.ndarray
    book_row: np.ndarray
    book: np.ndarray
    funding: np.ndarray
    ratio: np.ndarray
    scheduled: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    close_ranges: np.ndarray = np.empty((0, 0, 2))
    ticks: TickTables | None = None

    @classmethod
    def of(
        cls, instruments: Sequence[Instrument], ranges: bool = True
    ) -> "MarketArrays":
        """Lay out the traded bars of several instruments, or of one pair.

        Without `ranges`, which only levels and limit orders read, `high` and `low` are
        empty. That saves two fifths of the memory.
        """
        columns = [leg for each in instruments for leg in _traded_legs(each)]
        time = clock_of([each.bars.time[each.first :] for each in instruments])
        shape, most_bars = (len(time), len(columns)), max(map(_count, columns))
        # Each instrument is written as a row, which is far quicker, and turned later.
        tables = [np.zeros(shape[::-1], dtype) for dtype in _LAID_OUT]
        step_of = np.full((most_bars + 1, len(columns)), len(time), np.int32)
        for place, column in enumerate(columns):
            steps, bar_at = _on_clock(column, time)
            step_of[: len(steps), place], tables[-1][place] = steps, bar_at
            if len(column.bars):
                _lay_out(column, steps, *(table[place] for table in tables))
        lowest = np.minimum(tables[0].min(axis=1), tables[1].min(axis=1))
        highest = np.maximum(tables[0].max(axis=1), tables[1].max(axis=1))
        open_, close, flags, bar_at = [
            np.ascontiguousarray(tables.pop(0).T) for _ in _LAID_OUT
        ]
        high, low = (
            _range_table(columns, step_of, side) if ranges else np.empty((0, 0))
            for side in (1, -1)
        )
        ratio = np.empty((0, 2))
        if instruments[0].legs:
            alone = cls.of([replace(instruments[0], legs=())], ranges)
            ratio = np.column_stack([alone.open, alone.close])
            high, low = (np.tile(each, 2) for each in (alone.high, alone.low))
        watched = [each.bars for each in instruments for _ in _traded_legs(each)]
        sources = [(column.bars, column.first) for column in columns]
        funding = funding_table(sources, step_of, shape)
        return cls(
            time,
            instruments[0].bars.metadata.interval_ns,
            open_,
            close,
            high,
            low,
            np.array(["open" in bars.columns for bars in watched]),
            np.array([_has_range(bars) for bars in watched]),
            all("open" in bars.columns for bars in watched),
            flags,
            bar_at,
            step_of,
            np.array([column.first for column in columns], np.int64),
            spread_table(sources, step_of, shape),
            *book_tables(sources, step_of, shape),
            funding,
            ratio,
            _scheduled(flags, funding),
            lowest,
            highest,
        )

    def under(self, rules: np.ndarray) -> "MarketArrays":
        """Return what the kernel needs for these runs. On ticks, it depends on them."""
        return self

    @property
    def is_pair(self) -> bool:
        return self.ratio.size > 0


@inner
def price_at(market: MarketArrays, step: int, instrument: int, moment: int) -> float:
    return float((market.close if moment == CLOSE else market.open)[step, instrument])


def clock_of(times: Sequence[np.ndarray]) -> np.ndarray:
    """Return the union of several instruments' times, in order."""
    # A copy is writable, and kernels compile again for an array that is not.
    clock = np.array(times[0])
    for time in times[1:]:
        if not np.array_equal(time, clock):
            clock = np.union1d(clock, time)
    return clock


def _traded_legs(instrument: Instrument) -> list[Instrument]:
    return [replace(instrument, bars=leg) for leg in instrument.legs] or [instrument]


def _count(column: Instrument) -> int:
    return len(column.bars) - column.first


def _has_range(bars: Bars) -> bool:
    return "high" in bars.columns and "low" in bars.columns


def _on_clock(column: Instrument, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the step of each traded bar, and the latest bar at each step."""
    if _count(column) == len(time):
        steps = np.arange(len(time))
        return steps, column.first + steps
    own = column.bars.time[column.first :]
    latest = column.first + np.searchsorted(own, time, "right") - 1
    return np.searchsorted(time, own), latest


def _lay_out(
    column: Instrument,
    steps: np.ndarray,
    open_: np.ndarray,
    close: np.ndarray,
    flags: np.ndarray,
    bar_at: np.ndarray,
) -> None:
    """Write one instrument's prices and flags at each step."""
    bars, first = column.bars, column.first
    gapless = len(steps) == len(close)
    own = slice(None) if gapless else steps
    # Before an instrument lists nothing of it is held, so any price will do.
    latest = slice(first, None) if gapless else np.maximum(bar_at, 0)
    close[:] = bars.close[latest]
    open_[0], open_[1:] = bars.close[max(first - 1, 0)], close[:-1]
    if "open" in bars.columns:
        open_[own] = bars.columns["open"][first:]

    # An end stays flagged until the next bar, since a live run may learn of it late.
    ends_data = column.ended & (bar_at == len(bars) - 1)
    bits = bars.session_end[latest] * np.uint8(ENDS_SESSION)
    bits |= ends_data * np.uint8(ENDS_DATA)
    bits[own] |= bars.after_break[first:] * np.uint8(AFTER_BREAK) | np.uint8(HAS_BAR)
    flags[:] = bits


def _range_table(
    columns: list[Instrument], step_of: np.ndarray, side: int
) -> np.ndarray:
    """Return `MarketArrays.high` for a `side` of +1, and `low` for -1."""
    name, further = ("high", np.maximum) if side > 0 else ("low", np.minimum)
    # A step without a bar reaches no level.
    rows = np.full((len(columns), step_of[-1, 0]), -side * np.inf)
    for row, column, steps in zip(rows, columns, step_of.T, strict=True):
        bars, count = column.bars, _count(column)
        if count:
            names = {"close", "open", name if _has_range(bars) else "close"}
            prices = (bars.columns[n][column.first :] for n in names & {*bars.columns})
            row[slice(None) if count == len(row) else steps[:count]] = reduce(
                further, prices
            )
    return np.ascontiguousarray(rows.T)


def _scheduled(flags: np.ndarray, funding: np.ndarray) -> np.ndarray:
    due = (flags >= ENDS_SESSION) & (flags & HAS_BAR > 0)
    if funding.size:
        due |= funding != 0
    steps = np.unique(np.flatnonzero(due) // flags.shape[1])
    return np.append(steps, len(flags))
