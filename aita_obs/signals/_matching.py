"""Put a user's own values on the bars at whose close they are known."""

import numpy as np
import pandas as pd

from aita_obs.core import InputError, TooLittleData
from aita_obs.market import Bars, from_wall_clock, show_interval

# As for bars, the first stamps fix the period, so later ones cannot change it.
_STAMPS_FOR_PERIOD = 300
# Fewer steps between stamps often share a divisor by chance.
_STEPS_FOR_GRID = 8


class Supplied:
    """A table of the user's numbers, indexed by time. It serves as `Features`.

    A row serves one bar, the first that closes once it is known, and is never carried
    forward. Of several in a bar, the latest counts. Only a weight holds until the next.

    Parameters
    ----------
    stamps : {"known", "open", "bar"} or None
        The `score_stamps` setting. None means "bar", but only where that is plain.
    what : str
        "scores", "weights", "labels" or "features".
    """

    def __init__(
        self, table: pd.DataFrame, bars: Bars, stamps: str | None, what: str
    ) -> None:
        self.names = tuple(map(str, table.columns))
        self._stamps, self._what = stamps, what
        self._time, self._values = _unwrap(table, bars, what)
        self._step = wait = bars.metadata.interval_ns
        if stamps == "open":
            wait = _commonest(np.diff(np.unique(self._time)[:_STAMPS_FOR_PERIOD]), wait)
        elif stamps == "known":
            wait = 0
        else:
            _refuse_conflicts(self._time, self._values, what)
        self._known_at = self._time + wait

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Supplied)
            and (self.names, self._stamps) == (other.names, other._stamps)
            and np.array_equal(self._known_at, other._known_at)
            and np.array_equal(self._values, other._values, equal_nan=True)
        )

    def rows(self, bars: Bars, first: int, last: int) -> np.ndarray:
        """Return each bar's row; NaN where it has none.

        A score or a feature that follows a break is NaN too, as it may rest on a
        return across the gap. A wanted position holds whenever it is stated.
        """
        row, found = self._find(bars, first, last)
        values = self._values.take(row, axis=0)
        if self._what == "weights":
            values[row < 0] = np.nan
        else:
            values[~found | bars.after_break[first:last]] = np.nan
        values[np.isinf(values)] = np.nan
        return np.asarray(values)

    def columns(self, bars: Bars) -> dict[str, np.ndarray]:
        """Return each column by name, with a value for each bar."""
        return dict(zip(self.names, self.rows(bars, 0, len(bars)).T, strict=True))

    def check(self, bars: Bars) -> list[str]:
        """Refuse stamps that are ambiguous or miss the bars, and note unused rows."""
        notes = []
        if self._stamps is None:
            notes = _check_stamps(self._time, bars, self._what)
        row, found = self._find(bars, 0, len(bars))
        used = int(found.sum())
        if not used and self._what == "weights" and row[0] >= 0:
            return [
                "No weight is stamped within the bars, so the last one before holds."
            ]
        if not used:
            raise TooLittleData(
                f"None of the {self._what} falls on a bar: they run from "
                f"{_span(self._time)}, and the bars from {_span(bars.time)}. "
                "Check the dates and the time zone."
            )
        ends = [bars.time[0], bars.time[-1] + self._step]
        unused = np.ptp(np.searchsorted(self._known_at, ends, side="right")) - used
        if unused and self._what != "weights":
            why = "in a gap, or not a bar's latest"
            notes.append(f"{unused:,} {self._what} were not used: {why}.")
        return notes

    def _find(self, bars: Bars, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the latest row known at each close, and whether it is that bar's."""
        close = bars.time[first:last] + self._step
        row = _latest(self._known_at, close)
        if self._stamps in (None, "bar"):
            return row, self._known_at[row] == close
        before = bars.time[first - 1] + self._step if first else bars.time[0]
        return row, (row >= 0) & (self._known_at[row] > np.append(before, close[:-1]))


def match_to_bars(
    table: pd.DataFrame, bars: Bars, stamps: str | None, what: str
) -> tuple[np.ndarray, list[str]]:
    """Return a row of `table` for every bar, by the rules of `Supplied`, and notes."""
    supplied = Supplied(table, bars, stamps, what)
    notes = supplied.check(bars)
    return supplied.rows(bars, 0, len(bars)), notes


def _unwrap(
    table: pd.DataFrame, bars: Bars, what: str
) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(table.index, pd.DatetimeIndex):
        raise InputError(
            f"The {what} are matched to bars by time, but their index holds no times. "
            "Give them the bars' index, as in pd.Series(values, index=market.index)."
        )
    try:
        values = table.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must all be numbers: {error}.") from None
    kept = np.flatnonzero(~np.isnan(values).all(axis=1) & table.index.notna())
    if not len(kept):
        raise InputError(f"The {what} are empty or all NaN. Supply some values.")
    time = _in_utc(table.index[kept].as_unit("ns"), bars, what)
    order = np.argsort(time, kind="stable")
    return time[order], values.take(kept[order], axis=0)


def _in_utc(stamps: pd.DatetimeIndex, bars: Bars, what: str) -> np.ndarray:
    """Return nanoseconds. Stamps without a zone are in UTC or in the market's zone."""
    if stamps.tz is not None:
        return np.asarray(stamps.asi8)
    readings = [stamps.asi8, from_wall_clock(stamps.asi8, bars.metadata.zone)]
    if not np.array_equal(readings[0], readings[1]):
        # The wrong reading would hand out values hours before they were known.
        readings = [time for time in readings if np.isin(time, bars.time).all()]
        if len(readings) != 1:
            zone = bars.metadata.timezone
            raise InputError(
                f"The stamps of the {what} have no time zone, and could be in UTC or "
                f"in the market's, {zone}. Say which, as with .tz_localize({zone!r})."
            )
    return np.asarray(readings[0])


def _check_stamps(time: np.ndarray, bars: Bars, what: str) -> list[str]:
    """Refuse stamps that do not plainly name bars, and note weights on a wider grid."""
    step = bars.metadata.interval_ns
    time = time[(time >= bars.time[0]) & (time < bars.time[-1] + step)]
    position = _latest(bars.time, time)
    into_bar = time - bars.time[position]
    if what == "weights":
        # Weights may be listed only where they change, but a day's weight that is
        # stamped at midnight would be traded in the session that it came from.
        grid = np.gcd.reduce(np.diff(time)) if len(time) > _STEPS_FOR_GRID else step
        sparse = grid > step and np.mean(into_bar > 0) > 0.5
    else:
        steps, grid = np.diff(position), step
        sparse = _commonest(steps[steps > 0], 1) > 1
    if ((into_bar > 0) & (into_bar < step)).any():
        problem = "fall between the bars' stamps"
    elif sparse:
        problem = "are further apart than the bars"
    elif grid > step:
        return [
            f"The weights are stamped every {show_interval(int(grid))}, and each is "
            "taken as known at the close of the bar that it names. If they come from "
            "longer bars, that is too early: pass score_stamps='open'."
        ]
    else:
        return []
    raise InputError(
        f"The stamps of the {what} {problem}, so it is not clear when each was known. "
        "Pass --score-stamps (score_stamps= in Python): 'known' if a stamp is when the "
        "value became known, 'open' if it opens the period that the value covers, or "
        "'bar' if it names the bar at whose close the value is known."
    )


def _refuse_conflicts(time: np.ndarray, values: np.ndarray, what: str) -> None:
    twice = np.flatnonzero(time[1:] == time[:-1])
    same = np.isclose(values[twice], values[twice + 1], rtol=0, atol=0, equal_nan=True)
    if len(conflicts := twice[~same.all(axis=1)]):
        raise InputError(
            f"The {what} have different values for {pd.Timestamp(time[conflicts[0]])}. "
            "Keep one row for each bar."
        )


def _latest(stamps: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the last of the sorted `stamps` at or before each time, or else -1."""
    # Most tables have a row for every bar, and comparing is far quicker than searching.
    first = int(np.searchsorted(stamps, times[0])) if len(times) else 0
    span = stamps[first : first + len(times) + 1]
    if np.array_equal(span[: len(times)], times) and (span[1:] > span[:-1]).all():
        return np.arange(first, first + len(times))
    return np.searchsorted(stamps, times, side="right") - 1


def _commonest(steps: np.ndarray, default: int) -> int:
    kinds, counts = np.unique(steps, return_counts=True)
    return int(kinds[counts.argmax()]) if len(kinds) else default


def _span(time: np.ndarray) -> str:
    return f"{pd.Timestamp(time[0])} to {pd.Timestamp(time[-1])} UTC"
