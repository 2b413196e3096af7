"""The threshold that keeps incidents to a budget, from earlier scores alone."""

import math
from bisect import bisect_left, insort
from collections import deque

import numpy as np

from aita_obs._jit import kernel
from aita_obs.market import DAY_NS

# The memory lasts this many days, or long enough to have held this many incidents.
_MEMORY_DAYS = 30
_MEMORY_INCIDENTS = 10
# So many of the highest peaks tell how far above them a rarer one would lie.
_TAIL_PEAKS = 10
# The first threshold needs this many, which half of a stock's session gives.
LEAST_PEAKS = 4
# A weekend is time like any other, but a longer hole in the data was not watched.
_LONGEST_PAUSE_NS = 4 * DAY_NS


class Budget:
    """Sets the level that earlier peaks passed `per_day` times a day.

    A peak is a score that no higher one follows within `merge_ns`, so a burst of flags
    counts once, as it does among incidents. A peak counts only once that time is up:
    a burst never raises the level that it has to pass.
    """

    def __init__(self, per_day: float, merge_ns: int, interval_ns: int) -> None:
        self._per_day, self._merge_ns = per_day, merge_ns
        self._longest_step = max(_LONGEST_PAUSE_NS, interval_ns)
        self._memory_days = max(_MEMORY_DAYS, _MEMORY_INCIDENTS / per_day)
        self._peaks: deque[tuple[float, float, bool]] = deque()
        self._ranked: list[float] = []
        self._level, self._spent = math.nan, 0
        self._last_time: int | None = None
        self._watched_ns = 0
        self._best_time, self._best_score = 0, -math.inf

    def levels(self, time: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return the threshold of each of the next bars; NaN if it has no score.

        It is NaN too until `LEAST_PEAKS` peaks have been seen.
        """
        levels = np.full(len(time), np.nan)
        scored = np.flatnonzero(~np.isnan(scores))
        if not len(scored):
            return levels
        time = time[scored]
        before = time[0] if self._last_time is None else self._last_time
        steps = np.minimum(np.diff(time, prepend=before), self._longest_step)
        watched = self._watched_ns + np.cumsum(steps)
        self._last_time, self._watched_ns = int(time[-1]), int(watched[-1])
        peaks, self._best_time, self._best_score = _confirmed_peaks(
            time, scores[scored], self._merge_ns, self._best_time, self._best_score
        )
        confirmed = ~np.isnan(peaks)
        days = watched[confirmed] / DAY_NS
        found = [self._level, *map(self._add, days.tolist(), peaks[confirmed].tolist())]
        levels[scored] = np.array(found)[np.cumsum(confirmed)]
        return levels

    def _add(self, day: float, peak: float) -> float:
        """Remember a peak and whether it passed the level, and return the new level."""
        peaks, ranked = self._peaks, self._ranked
        peaks.append((day, peak, peak > self._level))
        insort(ranked, peak)
        self._spent += peak > self._level
        # Long bars make few peaks, which are then remembered for longer.
        while len(peaks) > 10 * _TAIL_PEAKS and day - peaks[0][0] > self._memory_days:
            _, forgotten, passed = peaks.popleft()
            del ranked[bisect_left(ranked, forgotten)]
            self._spent -= passed
        if len(ranked) >= LEAST_PEAKS:
            days = min(day, max(self._memory_days, day - peaks[0][0]))
            self._level = self._level_for(self._per_day * days)
        return self._level

    def _level_for(self, allowed: float) -> float:
        """Return the level that so many of the remembered peaks would pass."""
        ranked = self._ranked
        if self._spent > allowed + 2 * math.sqrt(allowed) + 1:
            # This is more than chance: the scores have grown, as a refit can make them.
            # Until the budget catches up, only a new record raises an alert.
            allowed = min(allowed, 0.5)
        # Below the middle peak, incidents would run into one that never ends.
        allowed = min(allowed, len(ranked) / 2)
        if allowed < 1:
            # Not even the highest peak is rare enough, so follow an exponential tail.
            base, *tail = ranked[-_TAIL_PEAKS - 1 :]
            excess = sum(tail) / len(tail) - base
            return ranked[-1] - excess * math.log(allowed)
        rank, fraction = int(allowed), allowed % 1
        return ranked[-rank] - fraction * (ranked[-rank] - ranked[-rank - 1])


@kernel()
def _confirmed_peaks(
    time: np.ndarray,
    scores: np.ndarray,
    merge_ns: int,
    best_time: int,
    best_score: float,
) -> tuple[np.ndarray, int, float]:
    """Return the peak that each bar confirms, or NaN, and the best score since."""
    peaks = np.full(len(time), np.nan)
    for bar in range(len(time)):
        if best_score > -np.inf and time[bar] - best_time > merge_ns:
            peaks[bar], best_score = best_score, -np.inf
        if scores[bar] > best_score:
            best_time, best_score = time[bar], scores[bar]
    return peaks, best_time, best_score
