"""The length of a bar: as given, as the stamps show it, and the gaps it leaves."""

import re
from datetime import timedelta

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._metadata import BarMetadata
from aita_obs.market._wording import flag, show_stamp

MINUTE_NS = 60 * 10**9
HOUR_NS = 60 * MINUTE_NS
DAY_NS = 24 * HOUR_NS
WEEK_NS = 7 * DAY_NS
GAPS_NOTE = "Gaps stay gaps: "
BARS_TO_JUDGE_BY = 300
# Fewer bars than this may all lie between gaps, so they disprove no shorter interval.
_BARS_TO_DISPROVE = 4
_UNITS = {
    "w wk week weeks": WEEK_NS,
    "d day days": DAY_NS,
    "h hr hour hours": HOUR_NS,
    "min m t mins minute minutes": MINUTE_NS,
    "s sec secs second seconds": 10**9,
    "ms": 10**6,
}
_UNIT_NS = {name: ns for names, ns in _UNITS.items() for name in names.split()}


def parse_interval(interval: str | timedelta) -> int:
    """Return an interval such as "5min", "1h" or a timedelta, in nanoseconds."""
    length = 0.0
    if isinstance(interval, timedelta | np.timedelta64):
        length = pd.Timedelta(interval).total_seconds() * 1e9
    # Exchanges write a month as 1M, and months have no one length.
    elif found := re.fullmatch(
        r"(\d*\.?\d+)? *(?!M$)([a-zA-Z]+)", str(interval).strip()
    ):
        length = float(found[1] or 1) * _UNIT_NS.get(found[2].lower(), 0)
    if not 1 <= length < 1e18:
        raise InputError(
            f"interval must be a fixed length of time with its unit, got {interval!r}. "
            "Write it as 30s, 5min, 1h or 1d."
        )
    return round(length)


def show_interval(interval_ns: int) -> str:
    """Write an interval as `parse_interval` reads it."""
    for names, unit in _UNITS.items():
        if interval_ns % unit == 0:
            return f"{interval_ns // unit}{names.split()[0]}"
    return f"{interval_ns / 1e6:g}ms"


def own_interval(
    time: np.ndarray, earlier: BarMetadata | None, wanted: int | None
) -> int:
    """Return the length of the bars as they are, before any merging."""
    if wanted and len(time) > 1:
        few = len(time) < _BARS_TO_DISPROVE and np.diff(time).min() >= wanted
        if few or fits(time, wanted):
            return wanted
    # pandas carries attrs through `resample`, so an attached interval can be stale.
    # It stands if the stamps fit it, or if they still have the very gaps it recorded.
    if earlier and (
        fits(time, earlier.interval_ns)
        or set(describe_gaps(time, earlier.interval_ns)) & set(earlier.notes)
    ):
        return earlier.interval_ns
    if len(time) > 1:
        return commonest_step(time)[0]
    if wanted is None:
        raise InputError(
            f"One bar does not show how long it is. Pass {flag('interval', '1min')}."
        )
    return wanted


def commonest_step(time: np.ndarray) -> tuple[int, float]:
    """Return the commonest step among the first stamps, and its share of the steps.

    Later stamps have no say, so more data never changes it. The shortest wins a tie.
    """
    steps, counts = np.unique(np.diff(time[:BARS_TO_JUDGE_BY]), return_counts=True)
    share = float(counts.max() / counts.sum())
    if share < 0.1 and (seconds := round(np.median(np.repeat(steps, counts)) / 1e9)):
        # A recorder's stamps jitter, so that hardly two of its steps are equal.
        return int(seconds) * 10**9, share
    return int(steps[counts.argmax()]), share


def fits(time: np.ndarray, interval_ns: int) -> bool:
    """Return whether sorted stamps can be bars of this length, and no longer."""
    steps = np.diff(time)
    if not steps.size or steps.min() == interval_ns:
        return True
    return bool(np.gcd.reduce(steps) == interval_ns)


def stamped_at_close(time: np.ndarray, interval_ns: int) -> bool:
    """Return whether the first stamps all lie in a last millisecond, as 00:59.999."""
    return bool(_short_of_second(time[:BARS_TO_JUDGE_BY], interval_ns).all())


def opens_before(closes: np.ndarray, interval_ns: int) -> np.ndarray:
    """Return the opens of bars that are stamped at their close, or just short of it."""
    return np.asarray(closes + _short_of_second(closes, interval_ns) - interval_ns)


def find_gaps(time: np.ndarray, interval_ns: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the position of the bar before each gap, and the bars missing in it."""
    steps = np.diff(time)
    # Rounded, because a day is an hour longer when the clocks change.
    before = np.flatnonzero(steps >= interval_ns + (interval_ns + 1) // 2)
    return before, (steps[before] + interval_ns // 2) // interval_ns - 1


def describe_gaps(time: np.ndarray, interval_ns: int) -> list[str]:
    """Return a sentence on missing bars, or none."""
    before, missing = find_gaps(time, interval_ns)
    if not before.size:
        return []
    longest = (
        f"gap of {counted(missing.max(), 'bar')} "
        f"follows {show_stamp(time[before[missing.argmax()]])}"
    )
    if before.size == 1:
        return [f"{GAPS_NOTE}a {longest}."]
    return [
        f"{GAPS_NOTE}{missing.sum():,} bars are missing in {before.size:,} gaps, "
        f"and the longest {longest}."
    ]


def _short_of_second(time: np.ndarray, interval_ns: int) -> np.ndarray:
    short = -time % 10**9
    return np.where((short <= 10**6) & (interval_ns >= 10**9), short, 0)
