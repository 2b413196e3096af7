"""Moves that are likelier a mistake or a split than a trade.

Only later bars tell a bad price from a crash, and they must not decide which bars are
traded. So nothing is dropped here: the data is refused until the user says which it is.
"""

from collections.abc import Iterator
from datetime import tzinfo
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aita_obs.core import InputError, counted
from aita_obs.market._bars import PRICES
from aita_obs.market._interval import DAY_NS
from aita_obs.market._rows import Rows
from aita_obs.market._wording import flag
from aita_obs.market.loading._corrections import bar_name
from aita_obs.market.loading._splits import (
    NEARBY_BARS,
    gaps,
    has_opens,
    is_overnight,
    likely_splits,
    nearest_split,
)

LEAST_JUMP = 1.4  # Just under the step of a 3-for-2 split.
_IMPLAUSIBLE = np.log(30)
_FAR = 9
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

    if not len(rows := _volatile_rows(bars)):
        return
    if from_exchange:
        found = list(_after_halts(bars, rows, interval_ns))
    else:
        found = list(_within_bars(bars, rows))
        found += _between_bars(bars, rows, interval_ns, zone)
    one_for_each_bar = {jump.first: jump for jump in found}.values()
    jumps = [jump for jump in sorted(one_for_each_bar) if not is_real(jump)]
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


def large_moves(bars: Rows, interval_ns: int, zone: tzinfo) -> set[int]:
    """Return the opens of the bars that could be in doubt, here or in a slice."""
    if not len(rows := _volatile_rows(bars)):
        return set()
    large = {
        *rows[_is_slip(_bodies(bars, rows))],
        *_slips_between(bars, rows),
        *_overnight_steps(bars, rows, interval_ns, zone),
        *(jump.first for jump in _within_bars(bars, rows)),
    }
    return {int(bars.time[at]) for at in large}


def _volatile_rows(bars: Rows) -> np.ndarray:
    """Return the positions of the only bars that can hold a jump.

    The range of each two blocks of bars in a row clears all the others quickly.
    """
    starts, ends = np.arange(0, len(bars), _BLOCK_BARS), bars.present(("open", "close"))
    highs, lows = (bars.present((side,)) or ends for side in ("high", "low"))
    high = np.maximum.reduceat(reduce(np.maximum, highs), starts)
    low = np.minimum.reduceat(reduce(np.minimum, lows), starts)
    high[1:], low[1:] = np.maximum(high[1:], high[:-1]), np.minimum(low[1:], low[:-1])
    rows = (starts[high >= LEAST_JUMP * low, None] + np.arange(_BLOCK_BARS)).ravel()
    return np.asarray(rows[rows < len(bars)])


def _bodies(bars: Rows, rows: np.ndarray | slice) -> np.ndarray:
    """Return the close of some bars over their open."""
    return np.asarray(bars.close[rows] / bars.open_or_close[rows])


def _moves_by(ratios: np.ndarray, factor: float) -> np.ndarray:
    return np.asarray((ratios > factor) | (ratios < 1 / factor))


def _is_slip(ratios: np.ndarray) -> np.ndarray:
    """Mark the ratios that are huge, or as large as a slipped decimal point."""
    sizes = np.abs(np.log(ratios))
    return np.asarray((sizes > _IMPLAUSIBLE) | (np.abs(sizes - np.log(10)) < 0.1))


def _slips_between(bars: Rows, rows: np.ndarray) -> list[int]:
    """Return the `rows` that slip from the last close. Opens seldom stray from it."""
    ratios = gaps(bars, rows)
    slips = _moves_by(ratios, _FAR) if "open" in bars.columns else _is_slip(ratios)
    return list(rows[slips].tolist())


def _overnight_steps(
    bars: Rows, rows: np.ndarray, interval_ns: int, zone: tzinfo
) -> np.ndarray:
    large = rows[_moves_by(gaps(bars, rows), LEAST_JUMP)]
    return np.asarray(large[is_overnight(bars.time, large, interval_ns, zone)])


def _undoes(step: float, other: float) -> bool:
    return abs(step + other) < 0.15 * abs(step)


def _within_bars(bars: Rows, rows: np.ndarray) -> Iterator[Jump]:
    """Yield lone highs and lows, and closes that no later bar bears out."""
    opens, close = bars.open_or_close, bars.close
    for side, nearer in (("high", np.maximum), ("low", np.minimum)):
        if (extreme := bars.columns.get(side)) is not None:
            slips = _is_slip(extreme[rows] / nearer(opens[rows], close[rows]))
            for at in rows[slips].tolist():
                yield Jump(at, at, nearer(opens[at], close[at]), extreme[at])
    for at in rows[_is_slip(_bodies(bars, rows))].tolist():
        last, bodies = at == len(bars) - 1, np.log(_bodies(bars, slice(at, at + 2)))
        if last or (abs(bodies[0]) > _IMPLAUSIBLE and _undoes(*bodies)):
            yield Jump(at, at, opens[at], close[at])


def _after_halts(bars: Rows, rows: np.ndarray, interval_ns: int) -> Iterator[Jump]:
    """Yield an exchange's changes of unit, for which it halts trading for days."""
    halted = bars.time[rows] - bars.time[rows - 1] >= interval_ns + DAY_NS
    for at in rows[halted & _is_slip(gaps(bars, rows))].tolist():
        before, after = bars.close[at - 1], bars.open_or_close[at]
        yield Jump(at, at, before, after, nearest_split(before / after, 1))


def _between_bars(
    bars: Rows, rows: np.ndarray, interval_ns: int, zone: tzinfo
) -> Iterator[Jump]:
    """Yield the doubtful steps from a close to the next open.

    A real crash or pump happens within bars, so the next one opens where it ended.
    """
    opens, close, opens_known = bars.open_or_close, bars.close, has_opens(bars)
    slips = dict.fromkeys(_slips_between(bars, rows))
    suspects: dict[int, float | None] = dict(slips)
    nights = _overnight_steps(bars, rows, interval_ns, zone)
    if len(nights) and len(bars) > _BARS_TO_LAST:
        suspects |= likely_splits(bars, nights, interval_ns, zone)
    way_back, last = None, len(bars) - 1
    for at, later in pairwise([*sorted(suspects), 0]):
        if at == way_back:
            continue
        step, later_step = np.log(gaps(bars, np.array([at, later])))
        body_before, body = np.log(_bodies(bars, slice(at - 1, at + 1)))
        split, prices = suspects[at], (close[at - 1], opens[at])
        slip, undone = at in slips, later > 0 and _undoes(step, later_step)
        if slip and _undoes(step, body_before):  # The previous close is wrong.
            yield Jump(at - 1, at - 1, opens[at - 1], close[at - 1])
        elif slip and _undoes(step, body):  # This open is.
            yield Jump(at, at, *prices)
        elif undone and later - at <= NEARBY_BARS:  # A few whole bars are.
            way_back = later
            # Closes alone may well double and halve again in a pump.
            if slip or opens_known:
                yield Jump(at, later - 1, *prices)
        elif at in (1, last) and _is_slip(np.exp(step)):  # The first or last is.
            lone = at if at == last else 0
            yield Jump(lone, lone, *prices)
        elif abs(step) > _IMPLAUSIBLE or undone or (split and _lasts(close, at, step)):
            yield Jump(at, at, *prices, split or nearest_split(np.exp(-step), 1))


def _lasts(close: np.ndarray, at: int, step: float) -> bool:
    before, after = close[:at][-_BARS_TO_LAST:], close[at:][:_BARS_TO_LAST]
    return bool(np.log(np.median(after) / np.median(before)) / step > 0.7)


def _as_ratio(split: float) -> str:
    return f"{split:g}" if split > 1 else f"1:{1 / split:g}"
