"""Moves that are likelier a mistake or a split than a trade.

Only later bars tell a bad price from a crash, and they must not decide which bars are
traded. So nothing is dropped here: the data is refused until the user says which it is.
"""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import InputError, counted
from aita_obs.market._bars import PRICES
from aita_obs.market._interval import DAY_NS
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag
from aita_obs.market._zones import wall_clock
from aita_obs.market.loading._corrections import bar_name

LEAST_JUMP = 1.4  # Just under the step of a 3-for-2 split.
_IMPLAUSIBLE = np.log(30)
_FAR_OPEN = np.log(7.5)
_NEARBY_BARS = 30
_BARS_TO_LAST = 5
_BLOCK_BARS = 256
_MOST_NAMED = 20


class Jump(NamedTuple):
    """A move from `before` to `after`, which casts doubt on bars `first` to `last`.

    `split` is the new shares for each old one, if that would explain it.
    """

    first: int
    last: int
    before: float
    after: float
    split: float | None = None


def gaps(bars: Rows) -> np.ndarray:
    """Return each bar's open, or else its close, over the previous close."""
    close = bars.columns["close"]
    return np.append(1.0, bars.columns.get("open", close)[1:] / close[:-1])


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


def refuse_negative(bars: Rows, interval_ns: int, zone: tzinfo) -> None:
    """Refuse prices below zero. They can be real, and dropping them hides a loss."""
    prices = bars.present(("low",)) or bars.present(PRICES)
    if min(values.min() for values in prices) > 0:
        return
    rows = np.flatnonzero(np.min(prices, axis=0) < 0)[:_MOST_NAMED]
    names = [bar_name(stamp, interval_ns, zone) for stamp in bars.time[rows]]
    raise InputError(
        f"The price is below zero at {names[0]}, where returns have no meaning. If it "
        "really traded there, pass only the bars before or after; if it is a mistake, "
        f"pass {flag('bad_bars', ','.join(names))}."
    )


def refuse_jumps(
    bars: Rows, real: np.ndarray, interval_ns: int, zone: tzinfo, from_exchange: bool
) -> None:
    """Refuse doubtful jumps, but for those of the bars around the times `real`."""

    def is_real(jump: Jump) -> bool:
        # The first bar is doubted for its step to the second.
        last = jump.first or min(1, len(bars) - 1)
        start, end = bars.time[jump.first], bars.time[last] + interval_ns
        return bool(((start <= real) & (real < end)).any())

    found = find_jumps(bars, interval_ns, zone, within_bars=not from_exchange)
    jumps = [jump for jump in found if not is_real(jump)]
    if not jumps:
        return

    def name(position: int) -> str:
        return bar_name(bars.time[position], interval_ns, zone)

    first = jumps[0]
    alike = [j for j in jumps if bool(j.split) == bool(first.split)][:_MOST_NAMED]
    if first.split:
        pairs = (f"{name(j.first)}={_as_ratio(j.split or 1)}" for j in alike)
        cause = "a split or a change of unit"
        remedy = flag("splits", ",".join(pairs))
    else:
        ranges = ("/".join(dict.fromkeys(map(name, j[:2]))) for j in alike)
        cause = "a mistake, such as a slipped decimal point or a line cut short"
        remedy = f"{flag('bad_bars', ','.join(ranges))} to leave it out"
    more = f", and {counted(len(alike) - 1, 'time')} more" if alike[1:] else ""
    real_moves = flag("real_moves", ",".join(name(jump.first) for jump in alike))
    raise InputError(
        f"The price jumps from {first.before:.6g} to {first.after:.6g} at "
        f"{name(first.first)}{more}. If that is {cause}, pass {remedy}. If it really "
        f"traded so, pass {real_moves}."
    )


def large_moves(bars: Rows, interval_ns: int, zone: tzinfo) -> tuple[int, ...]:
    """Return the opens of the bars that would be in doubt, here or in a slice."""
    if _is_calm(bars):
        return ()
    close = bars.columns["close"]
    bodies = np.log(close / bars.columns.get("open", close))
    slipped = np.flatnonzero(_is_slip(bodies) | _slips_between(bars))
    rows = {*slipped, *(jump.first for jump in find_jumps(bars, interval_ns, zone))}
    return tuple(bars.time[sorted(rows)].tolist())


def find_jumps(
    bars: Rows, interval_ns: int, zone: tzinfo, within_bars: bool = True
) -> list[Jump]:
    """Return the doubtful jumps in order, one for each bar that starts any."""
    if _is_calm(bars):
        return []
    found = list(_within_bars(bars)) if within_bars else []
    found += _between_bars(bars, interval_ns, zone)
    return sorted({jump.first: jump for jump in found}.values())


def _is_calm(bars: Rows) -> bool:
    """Clear most markets quickly, by the range of each two blocks of bars in a row."""
    starts = np.arange(0, len(bars), _BLOCK_BARS)
    highs = [np.maximum.reduceat(p, starts) for p in _extremes(bars, "high")]
    lows = [np.minimum.reduceat(p, starts) for p in _extremes(bars, "low")]
    high, low = np.max(highs, axis=0), np.min(lows, axis=0)
    high[1:], low[1:] = np.maximum(high[1:], high[:-1]), np.minimum(low[1:], low[:-1])
    return bool((high < LEAST_JUMP * low).all())


def _extremes(bars: Rows, side: str) -> list[np.ndarray]:
    return bars.present((side,)) or bars.present(("open", "close"))


def _is_slip(steps: np.ndarray | float) -> np.ndarray:
    """Mark the log steps that are huge, or as large as a slipped decimal point."""
    sizes = np.abs(steps)
    return np.asarray((sizes > _IMPLAUSIBLE) | (np.abs(sizes - np.log(10)) < 0.1))


def _slips_between(bars: Rows) -> np.ndarray:
    """Mark the bars that slip from the last close. An open seldom strays from it."""
    steps = np.log(gaps(bars))
    return np.asarray(
        _is_slip(steps) | ("open" in bars.columns) & (np.abs(steps) > _FAR_OPEN)
    )


def _undoes(step: float, other: float) -> bool:
    return abs(step + other) < 0.15 * abs(step)


def _within_bars(bars: Rows) -> Iterator[Jump]:
    """Yield lone highs and lows, and closes that no later bar bears out."""
    close = bars.columns["close"]
    opens = bars.columns.get("open", close)
    for side, nearer in (("high", np.maximum), ("low", np.minimum)):
        end = nearer(opens, close)
        extreme = bars.columns.get(side, end)
        for at in np.flatnonzero(_is_slip(np.log(extreme / end))).tolist():
            yield Jump(at, at, end[at], extreme[at])
    bodies = np.log(close / opens)
    for at in np.flatnonzero(_is_slip(bodies)).tolist():
        last = at == len(bars) - 1
        if last or (abs(bodies[at]) > _IMPLAUSIBLE and _undoes(*bodies[at : at + 2])):
            yield Jump(at, at, opens[at], close[at])


def _between_bars(bars: Rows, interval_ns: int, zone: tzinfo) -> Iterator[Jump]:
    """Yield the doubtful steps from a close to the next open.

    A real crash or pump happens within bars, so the next one opens where it ended.
    """
    close, has_opens = bars.columns["close"], "open" in bars.columns
    opens = bars.columns.get("open", close)
    steps, bodies = np.log(gaps(bars)), np.log(close / opens)
    slips = _slips_between(bars)
    suspects = _suspect_steps(bars, steps, slips, interval_ns, zone)
    way_back = None
    for at, later in pairwise([*suspects, 0]):
        step, split, prices = steps[at], suspects[at], (close[at - 1], opens[at])
        slip, undone = slips[at], later > 0 and _undoes(step, steps[later])
        if at == way_back:
            continue
        if slip and _undoes(step, bodies[at - 1]):  # The previous close is wrong.
            yield Jump(at - 1, at - 1, opens[at - 1], close[at - 1])
        elif slip and _undoes(step, bodies[at]):  # This open is.
            yield Jump(at, at, *prices)
        elif undone and later - at <= _NEARBY_BARS:  # A few whole bars are.
            way_back = later
            # Closes alone may well double and halve again in a pump.
            if slip or has_opens:
                yield Jump(at, later - 1, *prices)
        elif _is_slip(step) and at in (
            1,
            len(bars) - 1,
        ):  # The first bar is, or the last.
            lone = at if at == len(bars) - 1 else 0
            yield Jump(lone, lone, *prices)
        elif abs(step) > _IMPLAUSIBLE or undone or (split and _lasts(close, at, step)):
            yield Jump(at, at, *prices, split or nearest_split(np.exp(-step), 1))


def _suspect_steps(
    bars: Rows, steps: np.ndarray, slips: np.ndarray, interval_ns: int, zone: tzinfo
) -> dict[int, float | None]:
    """Find the slips, and the overnight steps by a split's ratio with that ratio."""
    rows = np.flatnonzero(np.abs(steps) > np.log(LEAST_JUMP))
    overnight = _is_overnight(bars.time[rows - 1], bars.time[rows], interval_ns, zone)
    overnight &= len(bars) > _BARS_TO_LAST
    kept = overnight | slips[rows]
    if not kept.any():
        return {}
    usual_moves = _usual_moves(bars.columns["close"], rows[kept])
    found = {}
    for at, night, usual in zip(
        rows[kept].tolist(), overnight[kept], usual_moves, strict=True
    ):
        # Without an open, a step holds the bar's own move as well.
        noise = 0 if "open" in bars.columns else 2 * usual
        split = nearest_split(np.exp(-steps[at]), noise) if night else None
        # A coin that is quoted in one or two ticks doubles and halves all the time.
        if (split or slips[at]) and abs(steps[at]) > min(4 * usual, _FAR_OPEN):
            found[at] = split
    return found


def _usual_moves(close: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the median of the moves around each row, among those that are not zero."""
    moves = np.abs(np.diff(np.log(close), prepend=np.log(close[0])))
    around = rows[:, None] + np.arange(-_NEARBY_BARS, _NEARBY_BARS + 1)
    nearby = pd.DataFrame(np.append(moves, 0)[np.clip(around, 0, len(moves))])
    nearby = nearby.where(nearby > 0)
    overall = np.median(moves[moves > 0]) if np.count_nonzero(moves) > 4 else 0
    return np.where(nearby.count(axis=1) > 4, nearby.median(axis=1), overall)


def _is_overnight(
    earlier: np.ndarray, later: np.ndarray, interval_ns: int, zone: tzinfo
) -> np.ndarray:
    pause = later - earlier - interval_ns
    new_day = wall_clock(earlier, zone) // DAY_NS != wall_clock(later, zone) // DAY_NS
    # Over months without a bar, a price may well halve or double.
    return np.asarray((new_day | (pause >= DAY_NS / 6)) & (pause < 60 * DAY_NS))


def _lasts(close: np.ndarray, at: int, step: float) -> bool:
    before, after = close[:at][-_BARS_TO_LAST:], close[at:][:_BARS_TO_LAST]
    return bool(np.log(np.median(after) / np.median(before)) / step > 0.7)


def _as_ratio(split: float) -> str:
    return f"{split:g}" if split > 1 else f"1:{1 / split:g}"
