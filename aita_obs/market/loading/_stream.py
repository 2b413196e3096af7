"""The checks of `load`, for bars that arrive a few at a time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._bars import PRICES
from aita_obs.market._growing import Growing
from aita_obs.market._interval import (
    BARS_TO_JUDGE_BY,
    GAPS_NOTE,
    MINUTE_NS,
    commonest_step,
    describe_gaps,
    opens_before,
    own_interval,
    parse_interval,
    show_interval,
    stamped_at_close,
)
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._rows import NO_STAMP, Rows, in_order, superseded
from aita_obs.market.loading._book import checked_book
from aita_obs.market.loading._clean import (
    bar_faults,
    padding_of,
    with_close,
    without_impossible_totals,
)
from aita_obs.market.loading._jumps import LEAST_JUMP, refuse_jumps, refuse_negative
from aita_obs.market.loading._unpaid import UnpaidFunding
from aita_obs.market.reading import Hints, Table

_SKIPS = {
    "bad": "bad bar",
    "repeated": "repeated or out-of-order bar",
    "padding": "flat zero-volume bar",
}


class StreamValidator:
    """Lets through the bars that `load` would keep, and counts the others.

    A bar cannot be taken back, so one that is no later than the last is skipped, and
    no share of bad bars is an error. A price that `load` would refuse is one.

    Attributes
    ----------
    interval_ns : int
        Unless it was given, it is provisional during the first 300 bars.
    skipped : Counter
        How many bars were "bad", "repeated" or "padding".
    at_close : bool
        Whether the first 300 bars are stamped in their last millisecond.
    """

    def __init__(self, interval: str | timedelta | None = None) -> None:
        self._given = None if interval is None else parse_interval(interval)
        self.interval_ns = self._given or MINUTE_NS
        self.skipped: Counter[str] = Counter()
        self.at_close = False
        self._origin: BarMetadata | None = None
        self._simulated = False
        self._names: list[str] = []
        self._own_headers: list[str] = []
        self._stamps = Growing(np.int64)
        self._last_close = np.nan
        self._unpaid = UnpaidFunding()
        self._shortest_step = self._common_factor = 0

    def take(self, bars: Any, not_before: int | None = None) -> Rows:
        """Return the good, new bars of a table or a row. An error changes nothing.

        Bars that open before `not_before` come too late, and count as repeated.
        """
        rows, origin, simulated = self._read(bars)
        if not len(rows):
            return rows
        rows = self._with_known_columns(rows)
        bad = reduce(np.logical_or, bar_faults(rows).values(), rows.time == NO_STAMP)
        good = in_order([rows.without(bad)], [])
        latest = self._stamps.values[-1] if len(self._stamps) else NO_STAMP
        repeated = superseded(good.time) | (good.time <= latest)
        new = without_impossible_totals(good.without(repeated), [])
        if len(new):
            self._refuse_doubtful(new, bars)
            self._judge_interval(new.time, self._origin if self._names else origin)
            if not self._names:
                self._origin, self._names = origin, list(rows.columns)
            self._simulated |= simulated
            self._stamps.extend(new.time)
            if len(self._stamps) - len(new) < BARS_TO_JUDGE_BY:
                self.at_close = stamped_at_close(self._stamps.values, self.interval_ns)
        if len(new) < len(rows):
            self.skipped += Counter(bad=int(bad.sum()), repeated=int(repeated.sum()))
            self._unpaid.add(rows, bad & (rows.time > latest), faulty=True)
        if not len(new):
            return checked_book(new, [])
        dropped = self._padding(new)
        if not_before is not None:
            late = (self.opens(new.time) < not_before) & ~dropped
            self.skipped += Counter(repeated=int(late.sum()))
            dropped |= late
        return checked_book(self._unpaid.without(new, dropped), [])

    def opens(self, time: np.ndarray) -> np.ndarray:
        """Return the opens of bars that were taken, which keep their own stamps."""
        return opens_before(time, self.interval_ns) if self.at_close else time

    def metadata(self, time: np.ndarray | None = None) -> BarMetadata:
        """Describe the bars; given their stamps, their gaps too."""
        origin = self._origin or BarMetadata(interval_ns=self.interval_ns)
        notes = [note for note in origin.notes if not note.startswith(GAPS_NOTE)]
        notes += [
            f"Skipped {counted(count, _SKIPS[reason])} on arrival."
            for reason, count in self.skipped.items()
        ]
        if time is not None:
            notes += describe_gaps(time, self.interval_ns)
        return replace(
            origin,
            interval_ns=self.interval_ns,
            simulated=origin.simulated or self._simulated,
            notes=tuple(notes),
        )

    def _read(self, bars: Any) -> tuple[Rows, BarMetadata | None, bool]:
        if rows := self._read_quickly(bars):
            return rows, None, False
        if isinstance(bars, pd.Series):
            row = pd.DataFrame([bars.to_dict()], None if _lone(bars) else [bars.name])
            row.attrs = bars.attrs
            bars = row
        elif isinstance(bars, Mapping):
            bars = pd.DataFrame([bars])
        if not isinstance(bars, pd.DataFrame):
            raise InputError(
                f"A {type(bars).__name__} is not a bar. Pass a DataFrame of bars, or "
                "one row of it, such as market.iloc[-1]."
            )
        if not len(bars):
            return Rows(np.empty(0, np.int64), {}), None, False
        table = next(Table.each(bars, Hints(), "whole"))
        rows = with_close(table.rows.without(table.ignored), [])
        if "close" not in rows.columns:
            raise table.raw.lacks(
                "no close",
                "To make bars from trades or a book, pass them through load first.",
            )
        if list(rows.columns) == bars.columns.tolist():
            self._own_headers = list(rows.columns)
        return rows, BarMetadata.of(bars), table.simulated

    def _read_quickly(self, bars: Any) -> Rows | None:
        """Unwrap a row of floats whose headers proved to need no translating."""
        if not self._names:
            return None
        if isinstance(bars, pd.Series):
            headers, stamp = bars.index, bars.name
        elif isinstance(bars, pd.DataFrame) and len(bars) == 1:
            headers, stamp = bars.columns, bars.index[0]
        else:
            return None
        if not isinstance(stamp, pd.Timestamp) or headers.tolist() != self._own_headers:
            return None
        values = bars.to_numpy()
        if values.dtype != np.float64:
            return None
        columns = dict(zip(self._own_headers, values.reshape(-1, 1), strict=True))
        return Rows(np.array([stamp.value]), columns)

    def _with_known_columns(self, rows: Rows) -> Rows:
        names = self._names
        if not names or list(rows.columns) == names:
            return rows
        lost = [name for name in PRICES if name in names and name not in rows.columns]
        if odd := [*lost, *(name for name in rows.columns if name not in names)]:
            raise InputError(
                f"These bars differ from the first ones in having or lacking "
                f"{', '.join(odd)}. Give every bar the same columns, with NaN where a "
                "value is unknown."
            )
        blank = np.full(len(rows), np.nan)
        return Rows(rows.time, {name: rows.columns.get(name, blank) for name in names})

    def _judge_interval(self, time: np.ndarray, origin: BarMetadata | None) -> None:
        earlier = self._stamps.values
        steps = np.diff(np.concatenate([earlier[-1:], time]))
        shortest, factor = self._shortest_step, self._common_factor
        if len(steps):
            shortest = int(min(steps.min(), shortest or steps[0]))
            factor = int(np.gcd.reduce(steps, initial=factor))
        # Past the first stamps, only these two can make `load` change its mind.
        changed = (shortest, factor) != (self._shortest_step, self._common_factor)
        if changed or len(earlier) < BARS_TO_JUDGE_BY:
            stamps = np.concatenate([earlier, time])
            if self._given:
                _refuse_shorter_bars(stamps, self._given)
            elif origin or len(stamps) > 1:
                self.interval_ns = own_interval(stamps, origin, None)
        self._shortest_step, self._common_factor = shortest, factor

    def _refuse_doubtful(self, rows: Rows, given: Any) -> None:
        """Refuse what `load` would of these bars, after the last close."""
        prices = {name: rows.columns[name] for name in PRICES if name in rows.columns}
        # Live, nearly every call has one calm bar, which plain floats clear quickest.
        if len(rows) == 1 and len(self._stamps):
            seen = [self._last_close, *(values[0] for values in prices.values())]
            if max(seen) < LEAST_JUMP * min(seen):
                return
        led = Rows(rows.time, prices)
        if len(self._stamps):
            prices = {n: np.append(self._last_close, p) for n, p in prices.items()}
            led = Rows(np.append(self._stamps.values[-1], rows.time), prices)
        own = BarMetadata.of(given) if hasattr(given, "attrs") else None
        origin = own or self._origin or BarMetadata(interval_ns=self.interval_ns)
        real = np.array(origin.real_moves, dtype=np.int64)
        try:
            refuse_negative(led, origin.interval_ns, origin.zone)
            refuse_jumps(
                led, real, origin.interval_ns, origin.zone, origin.from_exchange
            )
        except InputError as error:
            if origin.from_exchange:
                raise InputError(
                    f"{str(error).partition('. If ')[0]}. No run can cross that. "
                    "Start a new one, whose --warm-up begins after it."
                ) from None
            raise InputError(
                f"{error} These are arguments of load: pass the bars through it first."
            ) from None

    def _padding(self, rows: Rows) -> np.ndarray:
        padding = padding_of(rows, self._last_close)
        self._last_close = rows.close[-1]
        if count := np.count_nonzero(padding):
            self.skipped["padding"] += int(count)
        return padding


def _lone(row: pd.Series) -> bool:
    """Return whether a row's name is no stamp, but a position or nothing."""
    return row.name is None or isinstance(row.name, int | np.integer)


def _refuse_shorter_bars(stamps: np.ndarray, interval_ns: int) -> None:
    # A day is an hour shorter when the clocks change, and stamps may jitter.
    if len(stamps) > 1 and 2 * (step := commonest_step(stamps)[0]) <= interval_ns:
        raise InputError(
            f"These bars are {show_interval(step)} apart, but interval is "
            f"{show_interval(interval_ns)}. Leave interval out, or merge the bars "
            "first with load(bars, interval=...) and pass only finished ones."
        )
