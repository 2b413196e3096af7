"""The bars that the ETP paper's labels and features count."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aita_obs.core import Settings
from aita_obs.market import Bars

# Returns that cancel leave rounding of about 1e-16, which is no momentum.
NO_MOVE = 1e-13
MOMENTUM_BARS = 5


@dataclass(frozen=True)
class Moves:
    """Active bars that have a return. Every window counts these, and skips the rest.

    Attributes
    ----------
    bars : Bars
    active : int array
        Positions in `bars` of those with a trade.
    at : int array of shape (n_moves,)
        Positions of the active bars that follow another with no break between.
    previous_close, returns : arrays of shape (n_moves,)
        The close of the active bar before, and the log return from it.
    """

    bars: Bars
    settings: Settings
    active: np.ndarray
    at: np.ndarray
    previous_close: np.ndarray
    returns: np.ndarray

    @classmethod
    def of(
        cls, bars: Bars, settings: Settings, active: np.ndarray | None = None
    ) -> "Moves":
        """Find the moves between `active` bars: by default, those with volume."""
        if active is None:
            idle = bars.columns.get("volume", bars.close) == 0
            active = np.flatnonzero(~idle) if idle.any() else np.arange(len(bars))
        close, broken = bars.close, bars.after_break[1:]
        if len(active) < len(bars):
            close = close[active]
            intervals = np.diff(bars.time[active]) / bars.metadata.interval_ns
            broken = np.diff(np.cumsum(bars.after_break)[active]) > 0
            broken |= intervals > settings.break_intervals
        at, previous, close = active[1:], close[:-1], close[1:]
        if broken.any():
            at, previous, close = at[~broken], previous[~broken], close[~broken]
        returns = close / previous
        return cls(bars, settings, active, at, previous, np.log(returns, out=returns))

    def __len__(self) -> int:
        return len(self.at)

    def before(self, position: int) -> int:
        """Count the moves before the bar at `position`."""
        return int(np.searchsorted(self.at, position))

    def take(self, values: np.ndarray, first: int = 0) -> np.ndarray:
        """From a value for each bar, pick those of the moves from `first`."""
        at = self.at[first:]
        if len(at) and at[-1] - at[0] + 1 == len(at):
            return values[at[0] : at[-1] + 1]
        return np.asarray(values[at])

    def spans(self, by_session: bool, first: int = 0) -> list[tuple[int, int]]:
        """Cut the moves from `first` into sessions, or else leave them as one span."""
        ends = np.flatnonzero(np.diff(self.session[first:])) if by_session else ()
        return list(
            pairwise([first, *(first + int(end) + 1 for end in ends), len(self)])
        )

    @cached_property
    def time(self) -> np.ndarray:
        return self.take(self.bars.time)

    @cached_property
    def highest(self) -> np.ndarray:
        """Each move's highest price, the previous close among them."""
        return self._extreme("high", np.fmax)

    @cached_property
    def lowest(self) -> np.ndarray:
        return self._extreme("low", np.fmin)

    def _extreme(self, column: str, further: np.ufunc) -> np.ndarray:
        close = self.bars.close
        own = further(self.bars.columns.get(column, close), close)
        return np.asarray(further(self.take(own), self.previous_close))

    @cached_property
    def session(self) -> np.ndarray:
        """A number for each move's session.

        Without a calendar, a break ends a session, and so does the trading day.
        """
        if self.settings.calendar is not None:
            ends = self.bars.session_end
            return self.take(np.cumsum(ends) - ends)
        breaks = np.searchsorted(self.active, self.at) - np.arange(len(self))
        return np.asarray(breaks + self.take(self.bars.dates).astype(np.int64))
