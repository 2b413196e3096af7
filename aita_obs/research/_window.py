"""The bars that a run sees, and those that it trades."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from aita_obs.core import Settings, TooLittleData
from aita_obs.engine import Period, Tape, Terms, buy_and_hold
from aita_obs.market import Bars, load

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Window:
    """Bars up to `end`. Those before position `first` only train the model."""

    bars: Bars
    first: int

    @classmethod
    def of(cls, market: Any, settings: Settings) -> "Window":
        """Check a bar table, or read a file, and cut it to `start` and `end`."""
        return cls.over(Bars.of(load(market), settings), settings)

    @classmethod
    def over(cls, bars: Bars, settings: Settings) -> "Window":
        """Cut checked bars to `start` and `end`."""
        settings = settings.in_zone(bars.about.zone)
        first = _bars_before(bars, settings.start) if settings.start else 0
        last = _bars_before(bars, settings.end) if settings.end else len(bars)
        if first >= last:
            oldest, newest = bars.index[[0, -1]].tz_convert(bars.about.zone)
            raise TooLittleData(
                "No bar lies between start and end: the data runs from "
                f"{oldest} to {newest}. Choose dates inside that range."
            )
        unseen = 0 if settings.causal else first
        return cls(bars[unseen:last], first - unseen)

    def __len__(self) -> int:
        return len(self.bars) - self.first

    @cached_property
    def traded(self) -> Bars:
        return self.bars[self.first :]

    @cached_property
    def tape(self) -> Tape:
        return Tape.of(self.bars, self.first)

    def held(self, period: Period, settings: Settings, size: float) -> np.ndarray:
        """Return buy-and-hold's equity, which the runs of a comparison share."""
        key = (period.first_bar, Terms.of(settings), settings.causal, size)
        if key not in self._held:
            self._held[key] = buy_and_hold(self.tape, period, settings, size)
        return self._held[key]

    @cached_property
    def _held(self) -> dict[Any, np.ndarray]:
        return {}


def _bars_before(bars: Bars, time: datetime) -> int:
    # Python's own integers hold any year, where 64-bit nanoseconds end in 2262.
    nanoseconds = (time - _EPOCH) // timedelta(microseconds=1) * 1000
    return bisect_left(bars.time, nanoseconds, key=int)
