"""Every bar so far, kept so that adding one costs the same however many there are."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import Settings, TooLittleData
from aita_obs.market import (
    FUNDING_RATE,
    Bars,
    Growing,
    StreamValidator,
    carried_forward,
    utc_index,
)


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

    def add(self, bars: Any, not_before: int | None = None) -> None:
        """Check a table or a row, and keep its good, new bars.

        Those that open before `not_before` come too late to trade, and are skipped.
        """
        rows = self.validator.take(bars, not_before)
        self._keep(rows.time, rows.columns)

    def follower(self) -> "History":
        """Return an empty history for a pair's leg, whose bars are checked already."""
        follower = History(None, self._settings)
        follower.validator = self.validator
        return follower

    def follow(self, leader: "History", table: pd.DataFrame) -> None:
        """Take the rows of `table` at the times that `leader` has gained."""
        stamps = leader._stamps.values[len(self._stamps) :]
        rows = table.iloc[np.searchsorted(table.index.as_unit("ns").asi8, stamps)]
        numbers = rows.select_dtypes("number")
        self._keep(stamps, {name: numbers[name].to_numpy() for name in numbers})

    @property
    def opens(self) -> np.ndarray:
        return self._opens.values

    def bars(self) -> Bars:
        """Return the bars to trade."""
        after_break, session_end = self._marks.values
        return Bars(
            time=self.opens,
            columns=dict(zip(self._names, self._kept.values, strict=True)),
            after_break=after_break,
            session_end=session_end,
            metadata=self.metadata,
        )

    def as_known(self, count: int) -> Bars:
        """Return the first `count` bars, as they were known when the last of them came.

        A session that stops early is known to have ended only once the next begins.
        """
        bars = self.bars() if count == len(self) else self.bars()[:count]
        if count and self.late_ends(bars.time[-1])[:1] == [bars.time[-1]]:
            bars = replace(bars, session_end=np.append(bars.session_end[:-1], False))
        return bars

    def late_ends(self, since: int) -> list[int]:
        """Return the opens, from `since`, of the bars where a session stopped early."""
        return self._late_ends[bisect_left(self._late_ends, since) :]

    def __len__(self) -> int:
        return len(self._marks)

    def table(self) -> pd.DataFrame:
        """Return every bar as a bar table, which shares their memory."""
        if not len(self._stamps):
            raise TooLittleData("There is no bar yet. Pass some to update first.")
        opens = self.validator.opens(self._stamps.values)
        index = utc_index(opens.copy())
        values = self._given.values.T
        values.flags.writeable = False
        table = pd.DataFrame(values, index, self._names, copy=False)
        return self.validator.metadata(opens).attach(table)

    def _keep(self, stamps: np.ndarray, columns: Mapping[str, np.ndarray]) -> None:
        if not len(self._stamps):
            self._names, self.timing = [*columns], None
            self._given = Growing(np.float64, len(self._names))
        timing = self.validator.interval_ns, self.validator.at_close
        if self.timing != timing:
            self.timing = timing
            self._place_afresh()
        if len(stamps):
            self._stamps.extend(stamps)
            self._given.extend(np.array([columns[name] for name in self._names]))
            self._place(len(self._stamps) - len(stamps))

    def _place_afresh(self) -> None:
        self.metadata, self._kept = self.validator.metadata(), self._given
        if self._settings.calendar:
            self._kept = Growing(np.float64, len(self._names))
        self._opens, self._marks = Growing(np.int64), Growing(np.bool_, 2)
        self._late_ends: list[int] = []
        self._unkept_from = 0
        self._place(0)

    def _place(self, first: int) -> None:
        """Mark the bars that came from position `first`, and keep those to trade."""
        if not len(stamps := self._stamps.values[first:]):
            return
        # The bar before tells whether a break leads up to the first new one.
        before, opens = self._opens.values[-1:], self.validator.opens(stamps)
        placed, lead = self._marked(np.concatenate([before, opens])), len(before)
        oldest = len(self) - lead
        for end in np.flatnonzero(placed.session_end[:-1]):
            if not self._marked(placed.time[end : end + 1]).session_end[0]:
                self._late_ends.append(int(placed.time[end]))
        marks = np.array([placed.after_break, placed.session_end])
        self._marks.values[1, oldest:] = placed.session_end[:lead]
        self._marks.extend(marks[:, lead:])
        self._opens.extend(placed.time[lead:])
        if self._kept is not self._given and len(placed) > lead:
            self._take(first + np.searchsorted(opens, placed.time[lead:]))

    def _take(self, kept: np.ndarray) -> None:
        """Keep some of the bars as they came, with the funding of those in between."""
        block = self._given.values[:, kept]
        if FUNDING_RATE in self._names:
            row, since = self._names.index(FUNDING_RATE), self._unkept_from
            # Starting from the last bar that was kept adds up the rates since then.
            lead = np.append(since - 1, kept) if since else kept
            block[row] = carried_forward(self._given.values[row], lead)[-len(kept) :]
        self._unkept_from = int(kept[-1]) + 1
        self._kept.extend(block)

    def _marked(self, time: np.ndarray) -> Bars:
        return Bars.from_arrays(time, {}, self.metadata, self._settings)
