"""Bars of another length among the rest. A longer one would show its future."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._interval import (
    BARS_TO_JUDGE_BY,
    HOUR_NS,
    commonest_step,
    show_interval,
)
from aita_obs.market._rows import Rows
from aita_obs.market._wording import show_stamp

_FEW_BARS = 4
_MOST_JUDGED = 100
_LONGEST_SPAN = 50_000  # A month of minutes.
_REMEDY = "Pass bars of one length; --interval then merges them into longer ones."


class FileStamps(NamedTuple):
    """The stamps of a file's first batch, and its interval if it states one."""

    name: str
    time: np.ndarray
    interval_ns: int | None


def refuse_mixed_files(files: Sequence[FileStamps]) -> None:
    """Refuse files of which one has longer bars than another."""
    if len(files) < 2:
        return
    files = [
        file._replace(time=np.unique(file.time[:BARS_TO_JUDGE_BY])) for file in files
    ]
    steps = [_step_of(file) for file in files if len(file.time) > 1]
    # A quiet day of a thin market has long steps too, but few or irregular ones.
    shortest = min((step for step in steps if step.is_clear), default=None)
    longest = max(
        (step for step in steps if step.is_clear and step.is_regular), default=None
    )
    # Months differ in length, and so do days when the clocks change.
    if shortest and longest and longest.length_ns > 1.2 * shortest.length_ns:
        raise InputError(
            f"{shortest.file} has bars of {show_interval(shortest.length_ns)}, and "
            f"{longest.file} bars of {show_interval(longest.length_ns)}. {_REMEDY}"
        )


class _Step(NamedTuple):
    length_ns: int
    file: str
    is_clear: bool
    is_regular: bool


def _step_of(file: FileStamps) -> _Step:
    step, share = commonest_step(file.time)
    if file.interval_ns and (step < 1.2 * file.interval_ns or share < 1):
        return _Step(min(step, file.interval_ns), file.name, True, True)
    # A few bars may lie evenly apart by chance, though hardly at whole hours.
    clear = len(file.time) > _FEW_BARS or (share == 1 and not step % HOUR_NS)
    regular = share > 0.5 and np.diff(file.time).min() > 0.7 * step
    return _Step(step, file.name, clear, regular)


def refuse_mixed_rows(bars: Rows) -> None:
    """Refuse sorted bars in which a stamp's second row sums up the bars after it."""
    repeated = np.flatnonzero(bars.time[1:] == bars.time[:-1])
    close = bars.close
    repeated = repeated[close[repeated] != close[repeated + 1]]
    twice, ends = repeated[:-1], repeated[1:] - 1
    sums_up = (close[twice] == close[ends]) | (close[twice + 1] == close[ends])
    if len(twice) > 1 and np.mean(sums_up & (ends > twice + 1)) > 0.6:
        longer = show_interval(commonest_step(np.unique(bars.time[repeated]))[0])
        found = f"are bars of {longer}, such as the one"
    elif lone := [at for at in repeated[:_MOST_JUDGED] if _spans_later_bars(bars, at)]:
        found, repeated = "is a longer one,", np.array(lone)
    else:
        return
    own = show_interval(commonest_step(np.unique(bars.time))[0])
    stamp = show_stamp(bars.time[repeated[0]])
    raise InputError(f"Among bars of {own} {found} at {stamp}. {_REMEDY}")


def _spans_later_bars(bars: Rows, at: int) -> bool:
    """Return whether one of two rows at a stamp ends where a later bar does.

    A candle that was saved again when finished also spans its first copy, but it is
    the one that the next bar follows on from.
    """
    if not bars.columns.keys() >= {"high", "low"} or at + 2 == len(bars):
        return False
    high, low, close = bars.present(("high", "low", "close"))
    next_open = bars.open_or_close[at + 2]
    short, long = sorted((at, at + 1), key=lambda row: abs(close[row] - next_open))
    rows = np.append(short, np.arange(at + 2, min(at + _LONGEST_SPAN, len(bars))))
    inside = (high[rows] <= high[long]) & (low[rows] >= low[long])
    if "volume" in bars.columns:
        volume = bars.columns["volume"]
        inside &= ~(np.cumsum(volume[rows]) > volume[long] * (1 + 1e-6))
    spanned = rows[1:][np.logical_and.accumulate(inside)[1:]]
    # The shorter bars may end before the long one does.
    outlasts = len(spanned) == len(rows) - 1 > 10 and "volume" in bars.columns
    return bool(outlasts or close[long] in close[spanned])


def without_running_bar(bars: Rows, interval_ns: int, notes: list[str]) -> Rows:
    """Drop a last row that lies inside the bar before it, as Yahoo's last quote may."""
    # A holiday shifts a weekly stamp by a day, and a change of the clocks a daily one.
    least = 0.75 * interval_ns
    if len(bars) < 10 or bars.time[-1] - bars.time[-2] >= least:
        return bars
    if np.diff(bars.time[:-1]).min() < least:
        return bars
    notes.append(
        f"Dropped the last row, of {show_stamp(bars.time[-1])}, which lies inside the "
        "bar before it."
    )
    return bars.take(slice(-1))
