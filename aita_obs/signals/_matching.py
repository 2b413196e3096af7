"""Put a user's own values on the bars at whose close they are known."""

import numpy as np
import pandas as pd

from aita_obs.core import InputError
from aita_obs.market import Bars

# As for bars, the first stamps fix the period, so later ones cannot change it.
_STAMPS_FOR_PERIOD = 300


def match_to_bars(
    table: pd.DataFrame, bars: Bars, stamps: str | None, what: str
) -> tuple[np.ndarray, list[str]]:
    """Match rows to bars by time.

    Parameters
    ----------
    table : DataFrame of numbers, indexed by time
    stamps : {"known", "open", "bar"} or None
        The `score_stamps` setting. None means "bar", but only where that is plain.
    what : str
        "scores" or "features", for messages.

    Returns
    -------
    values : array of shape (n_bars, n_columns)
        NaN on a bar that has no row, or that follows a break. A row serves one bar:
        it is never carried forward.
    notes : list of str
    """
    time, values = _unwrap(table, what)
    step = bars.about.interval_ns
    if stamps is None:
        _refuse_unless_on_bars(time, bars, what)
    if stamps == "open":
        known_at = time + _commonest(
            np.diff(np.unique(time)[:_STAMPS_FOR_PERIOD]), step
        )
    else:
        known_at = time if stamps == "known" else time + step
    # The first bar that closes once the value is known; the latest such value wins.
    position = np.searchsorted(bars.time + step, known_at)
    used = (position < len(bars)) & (known_at > bars.time[0])
    if stamps in (None, "bar"):
        used[used] = bars.time[position[used]] == time[used]
        _refuse_conflicts(time, values, what)
    if not used.any():
        raise InputError(
            f"None of the {what} falls on a bar: they run from {_span(time)}, and the "
            f"bars from {_span(bars.time)}. Check the dates and the time zone."
        )
    position, values = position[used], values[used]
    latest = np.append(position[1:] != position[:-1], True)
    matched = np.full((len(bars), values.shape[1]), np.nan)
    matched[position[latest]] = values[latest]
    matched[bars.after_break | np.isinf(matched).all(axis=1)] = np.nan
    within = (known_at > bars.time[0]) & (known_at <= bars.time[-1] + step)
    unused = int(within.sum() - latest.sum())
    note = f"{unused:,} of the {what} were not used: in a gap, or not a bar's latest."
    return matched, [note] if unused else []


def _unwrap(table: pd.DataFrame, what: str) -> tuple[np.ndarray, np.ndarray]:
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
    time = table.index.as_unit("ns").asi8
    kept = kept[np.argsort(time[kept], kind="stable")]
    return time[kept], values[kept]


def _refuse_unless_on_bars(time: np.ndarray, bars: Bars, what: str) -> None:
    time = time[
        (time >= bars.time[0]) & (time < bars.time[-1] + bars.about.interval_ns)
    ]
    position = np.searchsorted(bars.time, time, side="right") - 1
    into_bar = time - bars.time[position]
    if ((into_bar > 0) & (into_bar < bars.about.interval_ns)).any():
        problem = "fall between the bars' stamps"
    elif _commonest(np.diff(np.unique(position)), 1) > 1:
        problem = "are further apart than the bars"
    else:
        return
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


def _commonest(steps: np.ndarray, default: int) -> int:
    kinds, counts = np.unique(steps, return_counts=True)
    return int(kinds[counts.argmax()]) if len(kinds) else default


def _span(time: np.ndarray) -> str:
    return f"{pd.Timestamp(time[0])} to {pd.Timestamp(time[-1])} UTC"
