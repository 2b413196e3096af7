"""The bars of one instrument that a run sees, and those that it trades."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from aita_obs.core import Settings, TooLittleData
from aita_obs.engine import Instrument
from aita_obs.market import Bars, load

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Window(Instrument):
    """Bars up to `end`. Those before position `first` only train the model."""

    name: str = ""

    @classmethod
    def of(cls, market: Any, settings: Settings) -> "Window":
        """Check a bar table, or read a file, and cut it to `start` and `end`."""
        return cls.over(Bars.of(load(market), settings), settings)

    @classmethod
    def over(
        cls, bars: Bars, settings: Settings, legs: tuple[Bars, ...] = (), **facts: Any
    ) -> "Window":
        """Cut checked bars, and a pair's `legs` with them, to `start` and `end`."""
        settings = settings.in_zone(bars.metadata.zone)
        first = _bars_before(bars, settings.start) if settings.start else 0
        last = _bars_before(bars, settings.end) if settings.end else len(bars)
        if first >= last:
            oldest, newest = bars.index[[0, -1]].tz_convert(bars.metadata.zone)
            raise TooLittleData(
                "No bar lies between start and end: the data runs from "
                f"{oldest} to {newest}. Choose dates inside that range."
            )
        unseen = 0 if settings.causal else first
        cut, *cut_legs = (each[unseen:last] for each in (bars, *legs))
        facts = {"name": bars.metadata.source} | facts
        return cls(cut, first - unseen, legs=tuple(cut_legs), **facts)

    def __len__(self) -> int:
        return len(self.bars) - self.first

    @cached_property
    def traded(self) -> Bars:
        return self.bars[self.first :]

    @property
    def traded_legs(self) -> list[Bars]:
        """The traded bars that orders fill on: a pair's two legs, or else its own."""
        return [leg[self.first :] for leg in self.legs] or [self.traded]


def _bars_before(bars: Bars, time: datetime) -> int:
    # Python's own integers hold any year, where 64-bit nanoseconds end in 2262.
    nanoseconds = (time - _EPOCH) // timedelta(microseconds=1) * 1000
    return bisect_left(bars.time, nanoseconds, key=int)
