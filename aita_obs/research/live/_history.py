"""Every bar so far, kept so that adding one costs the same however many there are."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings, TooLittleData
from aita_obs.market import Bars, Growing, StreamValidator

# Bounds the working memory of a long update.
_BARS_AT_ONCE = 50_000


class History:
    """Checked bars as they came, and those of them that a calendar leaves to trade.

    Attributes
    ----------
    timing : tuple
        The interval, and whether stamps are closes. The first bars can change either,
        which can move every open, break and session end.
    """

    def __init__(self, interval: str | timedelta | None, settings: Settings) -> None:
        self.validator = StreamValidator(interval)
        self.timing: tuple[int, bool] | None = None
        self._settings = settings
        self._names: list[str] = []
        self._stamps, self._given = Growing(np.int64), Growing(np.float64, 0)
        self._place_afresh()

    def add(self, bars: Any) -> None:
        """Check a table or a row, and keep its good, new bars."""
        rows = self.validator.take(bars)
        if not len(self._stamps):
            self._names, self.timing = [*rows.columns], None
            self._given = Growing(np.float64, len(self._names))
        if self.timing != (
            timing := (self.validator.interval_ns, self.validator.at_close)
        ):
            self.timing = timing
            self._place_afresh()
        if len(rows):
            block = np.array([rows.columns[name] for name in self._names])
            self._place(rows.time, block)
            self._stamps.extend(rows.time)
            self._given.extend(block)

    def bars(self) -> Bars:
        """Return the bars to trade, and after them a stand-in for the next one.

        The stand-in repeats the last bar. With it the engine does not take the present
        for the end of the data, where it would close the position and charge for that.
        """
        time, block = self._opens, self._kept
        values = block.followed_by(block.values[:, -1:])
        after_break, session_end = self._marks.followed_by(np.zeros((2, 1), np.bool_))
        return Bars(
            time=time.followed_by(time.values[-1:] + self.about.interval_ns),
            columns=dict(zip(self._names, values, strict=True)),
            after_break=after_break,
            session_end=session_end,
            about=self.about,
        )

    def as_known(self, bars: Bars, first: int, last: int) -> Iterator[Bars]:
        """Step through `bars()` from `first` to `last`, yielding all up to one more.

        A session that stops early is known to have ended only once the next begins.
        Pausing there makes many bars at once give the events of one at a time.
        """
        late = {
            end + 1 for end in self._late_ends[bisect_left(self._late_ends, first) :]
        }
        for stop in sorted({*late, *range(first, last, _BARS_AT_ONCE), last}):
            if first < stop <= last:
                known = bars[: stop + 1]
                if stop in late:
                    known = replace(known, session_end=known.session_end.copy())
                    known.session_end[stop - 1] = False
                yield known

    def __len__(self) -> int:
        return len(self._marks)

    def table(self) -> pd.DataFrame:
        """Return every bar as a bar table, which shares their memory."""
        if not len(self._stamps):
            raise TooLittleData("There is no bar yet. Pass some to update first.")
        opens = self.validator.opens(self._stamps.values)
        index = pd.DatetimeIndex(opens.astype("M8[ns]"), tz="UTC", name="time")
        values = self._given.values.T
        values.flags.writeable = False
        table = pd.DataFrame(values, index, self._names, copy=False)
        return self.validator.about(opens).attach(table)

    def _place_afresh(self) -> None:
        self.about, self._kept = self.validator.about(), self._given
        if self._settings.calendar:
            self._kept = Growing(np.float64, len(self._names))
        self._opens, self._marks = Growing(np.int64), Growing(np.bool_, 2)
        self._late_ends: list[int] = []
        self._place(self._stamps.values, self._given.values)

    def _place(self, stamps: np.ndarray, block: np.ndarray) -> None:
        if not len(stamps):
            return
        # The bar before tells whether a break leads up to the first new one.
        before, opens = self._opens.values[-1:], self.validator.opens(stamps)
        placed, lead = self._marked(np.concatenate([before, opens])), len(before)
        oldest = len(self) - lead
        for end in np.flatnonzero(placed.session_end[:-1]):
            if not self._marked(placed.time[end : end + 1]).session_end[0]:
                self._late_ends.append(oldest + int(end))
        marks = np.array([placed.after_break, placed.session_end])
        self._marks.values[1, oldest:] = placed.session_end[:lead]
        self._marks.extend(marks[:, lead:])
        self._opens.extend(placed.time[lead:])
        if self._kept is not self._given:
            self._kept.extend(block[:, np.searchsorted(opens, placed.time[lead:])])

    def _marked(self, time: np.ndarray) -> Bars:
        return Bars.from_arrays(time, {}, self.about, self._settings)
