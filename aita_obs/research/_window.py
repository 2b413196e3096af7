"""The bars that a run sees, and those that it trades."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from aita_obs.core import InputError, Settings
from aita_obs.engine import Tape
from aita_obs.market import Bars, load


@dataclass(frozen=True)
class Window:
    """Bars up to `end`. Those before position `first` only train the model."""

    bars: Bars
    first: int

    @classmethod
    def of(cls, market: Any, settings: Settings) -> "Window":
        """Check a bar table, or read a file, and cut it to `start` and `end`."""
        table = load(market)
        index = table.index
        first = int((index < settings.start).sum()) if settings.start else 0
        last = int((index < settings.end).sum()) if settings.end else len(index)
        if first >= last:
            raise InputError(
                f"No bar lies between start and end: the data runs from {index[0]} to "
                f"{index[-1]}. Choose dates inside that range."
            )
        unseen = 0 if settings.causal else first
        return cls(Bars.of(table.iloc[unseen:last], settings), first - unseen)

    def __len__(self) -> int:
        return len(self.bars) - self.first

    @cached_property
    def traded(self) -> Bars:
        return self.bars[self.first :]

    @cached_property
    def tape(self) -> Tape:
        return Tape.of(self.bars, self.first)
