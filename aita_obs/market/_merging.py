"""Longer bars from shorter ones, on the market's trading day."""

from datetime import tzinfo

import numpy as np

from aita_obs.core import InputError
from aita_obs.market._bars import PRICES, TOTALS, TRADE_MEANS
from aita_obs.market._funding import FUNDING_RATE, carried_forward
from aita_obs.market._interval import DAY_NS, HOUR_NS, WEEK_NS, show_interval
from aita_obs.market._rows import Rows, bar_opens, runs
from aita_obs.market._trading_day import Schedule
from aita_obs.market._wording import flag

_QUARTER_NS = HOUR_NS // 4


def building_interval(wanted_ns: int, zone: tzinfo) -> int:
    """Return the length of the bars to build from ticks, and to merge afterwards.

    The trading day shows only once all the ticks are read. In every zone it starts on
    a quarter of an hour, so bars of that length never straddle two days.
    """
    if wanted_ns % _QUARTER_NS or (wanted_ns <= HOUR_NS and str(zone) == "UTC"):
        return wanted_ns
    return _QUARTER_NS


def resampled(
    bars: Rows, from_ns: int, to_ns: int, notes: list[str], zone: tzinfo
) -> Rows:
    """Merge bars into longer ones. Columns with no rule take their last value."""
    lengths = show_interval(from_ns), show_interval(to_ns)
    if to_ns % from_ns:
        raise InputError(
            f"Bars of {lengths[0]} cannot be made into bars of {lengths[1]}. "
            f"Pass a multiple of {lengths[0]}, or {flag('interval', lengths[0])}."
        )
    notes.append(f"Merged bars of {lengths[0]} into bars of {lengths[1]}.")
    opens = _longer_opens(bars.time, from_ns, to_ns, zone)
    first, last = runs(opens)
    weights = bars.columns.get("trade_count", np.ones(len(bars)))
    merged = {}
    for name, values in bars.columns.items():
        if name in PRICES:
            merged[name] = merged_price(name, values, first, last)
        elif name in (*TOTALS, "tick_volume"):
            merged[name] = np.add.reduceat(values, first)
        elif name == FUNDING_RATE:
            merged[name] = carried_forward(values, first)
        elif name in TRADE_MEANS:
            merged[name] = _mean_of_runs(values, first, weights)
        else:
            merged[name] = values[last]
    return Rows(opens[first], merged)


def merged_price(
    name: str, values: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """Return the open, high, low or close of each run of bars, `first` to `last`."""
    if name in ("high", "low"):
        extreme = np.maximum if name == "high" else np.minimum
        return np.asarray(extreme.reduceat(values, first))
    return np.asarray(values[first if name == "open" else last])


def _longer_opens(
    time: np.ndarray, from_ns: int, to_ns: int, zone: tzinfo
) -> np.ndarray:
    """Return the open of the longer bar to which each bar belongs."""
    if DAY_NS % to_ns and to_ns % DAY_NS:
        # Such bars cannot keep step with any day.
        return bar_opens(time + from_ns // 2, to_ns, int(time[0] % from_ns))
    schedule = Schedule.of(time, from_ns, zone)
    dates, ends = schedule.split(time, from_ns)
    counts, days_in = np.diff(ends, prepend=-1), np.zeros(len(dates), np.int64)
    if to_ns > DAY_NS:
        first_date = schedule.first_weekday(dates) if to_ns % WEEK_NS == 0 else 0
        # Weekly bars that open on a Friday must not straddle the new bars' closes.
        first_date = dates[0] if from_ns > DAY_NS else first_date
        days_in = (dates - first_date) % (to_ns // DAY_NS)
    if from_ns >= DAY_NS:
        # Daily bars show when their days start, even in a zone that is not known.
        first, last = runs(np.repeat(dates - days_in, counts))
        opens = time[first] - np.repeat(days_in, counts)[first] * DAY_NS
        return np.repeat(opens, last + 1 - first)
    starts = np.repeat(schedule.starts(dates - days_in), counts)
    # Hourly bars that open at half past must not straddle the new bars' closes.
    offset = (time[0] - starts[0]) % from_ns
    if to_ns >= DAY_NS:
        straddles = (time[ends] + from_ns > starts[ends] + to_ns).any()
        return np.asarray(starts + offset * straddles)
    # Going by a bar's middle allows for stamps that jitter.
    since_start = time + from_ns // 2 - starts - offset
    return np.asarray(starts + offset + since_start // to_ns * to_ns)


def _mean_of_runs(
    values: np.ndarray, first: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Average the known values of each run; NaN where it has none."""
    weighted = values * weights
    known = ~np.isnan(weighted)
    totals = np.add.reduceat(np.where(known, weighted, 0.0), first)
    with np.errstate(invalid="ignore"):
        return np.asarray(
            totals / np.add.reduceat(np.where(known, weights, 0.0), first)
        )
