"""Whether a step in the prices looks like a split that nothing lists."""

from datetime import tzinfo

import numpy as np

from aita_obs.market._interval import DAY_NS, HOUR_NS
from aita_obs.market._rows import Rows
from aita_obs.market._trading_day import Schedule
from aita_obs.market._zones import wall_clock

NEARBY_BARS = 30
# News can halve a price, or double it. Larger steps are seldom anything but a split.
_LARGEST_ON_NEWS = np.log(2.5)


def gaps(bars: Rows, rows: np.ndarray | int) -> np.ndarray:
    """Return the open, or else the close, of some bars over the previous close."""
    return np.where(rows > 0, bars.open_or_close[rows] / bars.close[rows - 1], 1.0)


def has_opens(bars: Rows) -> bool:
    """Return whether the opens say anything that the closes do not."""
    return bool((bars.open_or_close != bars.close).any())


def nearest_split(ratio: float, noise: float = 0.0) -> float | None:
    """Return the usual split, such as 4 or 1/10, that a ratio is close to, if any."""
    size = max(ratio, 1 / ratio)
    # Bad news often costs a third, so 3 for 2 must match more closely.
    split, tolerance = (1.5, 0.02) if size < 1.75 else (float(round(size)), 0.05)
    if size > 9 and abs(np.log(size / (rounder := float(f"{size:.1g}")))) < tolerance:
        split = rounder
    if abs(np.log(size / split)) > tolerance + min(noise, tolerance):
        return None
    return split if ratio > 1 else 1 / split


def is_overnight(
    time: np.ndarray, rows: np.ndarray, interval_ns: int, zone: tzinfo
) -> np.ndarray:
    """Mark those of `rows` that open a day after a pause, when shares are split."""
    before, after = time[rows - 1], time[rows]
    pause = after - before - interval_ns
    new_day = wall_clock(after, zone) // DAY_NS > wall_clock(before, zone) // DAY_NS
    paused = (pause >= HOUR_NS) | (interval_ns > 4 * HOUR_NS)
    # Over months without a bar, a price may well halve or double.
    return np.asarray(
        (new_day & paused | (pause >= 4 * HOUR_NS)) & (pause < 60 * DAY_NS)
    )


def likely_splits(
    bars: Rows, rows: np.ndarray, interval_ns: int, zone: tzinfo
) -> dict[int, float]:
    """Return the split, at each of some overnight steps, that best explains it."""
    opens_known = has_opens(bars)
    of_shares = Schedule.of(bars.time, interval_ns, zone).closes_at_weekends
    found = {}
    for at, ratio in zip(rows.tolist(), 1 / gaps(bars, rows), strict=True):
        usual, size = _usual_move(bars.close, at), abs(np.log(ratio))
        modest = size < _LARGEST_ON_NEWS
        # Without an open, a step holds the bar's own move as well. That blurs a split,
        # and lets a crash pass for one unless the market is calm around it.
        noise = 0 if opens_known or (modest and not of_shares) else 2 * usual
        least = (15 if modest else 8) if not opens_known else 4
        split = nearest_split(ratio, noise)
        if split is None or size < least * usual:
            continue
        # Hardly any company merges three shares into two.
        unheard_of = 0.5 < split < 2 and (split < 1 or not (of_shares or opens_known))
        if not unheard_of and not (modest and _is_news(bars, at, split, interval_ns)):
            found[at] = split
    return found


def _usual_move(close: np.ndarray, at: int) -> float:
    """Return the median of the moves around a bar, among those that are not zero.

    A coin that is quoted in one or two ticks doubles and halves all the time.
    """
    for reach in (NEARBY_BARS, 100 * NEARBY_BARS):
        moves = np.abs(np.diff(np.log(close[max(at - reach, 0) : at + reach])))
        if np.count_nonzero(moves) > 4:
            return float(np.median(moves[moves > 0]))
    return 0.0


def _is_news(bars: Rows, at: int, split: float, interval_ns: int) -> bool:
    """Return whether a day's volume is far more than the new shares account for."""
    volume = bars.columns.get("volume")
    if volume is None or interval_ns < DAY_NS or at < 10:
        return False
    busiest = volume[:at][-NEARBY_BARS:].max()
    return bool(volume[at] > 2 * max(split, 1) * busiest > 0)
