"""Bars of another length among the rest. A longer one would show its future."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._interval import (
    BARS_TO_JUDGE_BY,
    MINUTE_NS,
    commonest_step,
    show_interval,
)
from aita_obs.market._rows import Rows
from aita_obs.market._wording import show_stamp

_FEW_BARS = 4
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
    clear = len(file.time) > _FEW_BARS or (share == 1 and not step % (60 * MINUTE_NS))
    regular = share > 0.5 and np.diff(file.time).min() > 0.7 * step
    return _Step(step, file.name, clear, regular)


def refuse_mixed_rows(bars: Rows) -> None:
    """Refuse sorted bars in which a stamp's second row sums up the bars after it."""
    repeated = np.flatnonzero(bars.time[1:] == bars.time[:-1])
    close = bars.columns["close"]
    repeated = repeated[close[repeated] != close[repeated + 1]]
    if len(repeated) < 3:
        return
    twice, ends = repeated[:-1], repeated[1:] - 1
    sums_up = (close[twice] == close[ends]) | (close[twice + 1] == close[ends])
    if np.mean(sums_up & (ends > twice + 1)) > 0.6:
        own, longer = (
            commonest_step(np.unique(t))[0] for t in (bars.time, bars.time[repeated])
        )
        raise InputError(
            f"Among bars of {show_interval(own)} are bars of {show_interval(longer)}, "
            f"such as the one at {show_stamp(bars.time[repeated[0]])}. {_REMEDY}"
        )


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
    return bars.take(np.arange(len(bars) - 1))
