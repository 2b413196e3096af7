"""Every bar so far, kept so that adding one costs the same however many there are."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings, TooLittleData
from aita_obs.market import Bars, Growing, Intake


class _Table:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.time = Growing(np.int64)
        self.block = Growing(np.float64, len(names))

    def extend(self, time: np.ndarray, block: np.ndarray) -> None:
        self.time.extend(time)
        self.block.extend(block)

    def named(self, block: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(self.names, block, strict=True))


class History:
    """Checked bars as they came, and those of them that a calendar leaves to trade."""

    def __init__(self, interval: str | timedelta | None, settings: Settings) -> None:
        self.intake = Intake(interval)
        self._settings = settings
        self._given = _Table([])
        self._place_afresh()

    def add(self, bars: Any) -> None:
        """Check a table or a row, and keep its good, new bars."""
        rows = self.intake.take(bars)
        if not len(self._given.time):
            self._given = _Table([*rows.columns])
        # Another interval can move every break and session end.
        if (
            not len(self._given.time)
            or self.intake.interval_ns != self.about.interval_ns
        ):
            self._place_afresh()
        if len(rows):
            block = np.array([rows.columns[name] for name in self._given.names])
            self._place(rows.time, block)
            self._given.extend(rows.time, block)

    def bars(self) -> Bars:
        """Return the bars to trade, and after them a stand-in for the next one.

        The stand-in repeats the last bar. With it the engine does not take the present
        for the end of the data, where it would close the position and charge for that.
        """
        time, block = self._kept.time, self._kept.block
        after_break, session_end = self._marks.followed_by(np.zeros((2, 1), np.bool_))
        return Bars(
            time=time.followed_by(time.values[-1:] + self.about.interval_ns),
            columns=self._kept.named(block.followed_by(block.values[:, -1:])),
            after_break=after_break,
            session_end=session_end,
            about=self.about,
        )

    def as_known(self, first: int, last: int) -> Iterator[Bars]:
        """Step from bar `first` to `last`, yielding all bars so far and one more.

        A session that stops early is known to have ended only once the next begins.
        Pausing there makes many bars at once give the events of one at a time.
        """
        bars = self.bars()
        for end in self._late_ends[bisect_left(self._late_ends, first) :]:
            if end < last:
                unknown = bars.session_end[: end + 2].copy()
                unknown[end] = False
                yield replace(bars[: end + 2], session_end=unknown)
                first = end + 1
        if first < last:
            yield bars[: last + 1]

    def __len__(self) -> int:
        return len(self._marks)

    def table(self) -> pd.DataFrame:
        """Return a copy of the bars as they came, as a bar table."""
        given = self._given
        if not len(given.time):
            raise TooLittleData("There is no bar yet. Pass some to update first.")
        index = pd.DatetimeIndex(
            given.time.values.astype("M8[ns]"), tz="UTC", name="time"
        )
        table = pd.DataFrame(given.named(given.block.values), index)
        return self.intake.about(given.time.values).attach(table)

    def _place_afresh(self) -> None:
        self.about, given = self.intake.about(), self._given
        self._kept = _Table(given.names) if self._settings.calendar else given
        self._marks = Growing(np.bool_, 2)
        self._late_ends: list[int] = []
        self._place(given.time.values, given.block.values)

    def _place(self, time: np.ndarray, block: np.ndarray) -> None:
        if not len(time):
            return
        # The bar before tells whether a break leads up to the first new one.
        before = self._kept.time.values[: len(self)][-1:]
        stamps = np.concatenate([before, time])
        placed, lead = self._marked(stamps), len(before)
        oldest = len(self) - lead
        for end in np.flatnonzero(placed.session_end[:-1]):
            if not self._marked(placed.time[end : end + 1]).session_end[0]:
                self._late_ends.append(oldest + int(end))
        marks = np.array([placed.after_break, placed.session_end])
        self._marks.values[1, oldest:] = placed.session_end[:lead]
        self._marks.extend(marks[:, lead:])
        if self._kept is not self._given:
            inside = np.searchsorted(time, placed.time[lead:])
            self._kept.extend(time[inside], block[:, inside])

    def _marked(self, time: np.ndarray) -> Bars:
        return Bars.from_arrays(time, {}, self.about, self._settings)
