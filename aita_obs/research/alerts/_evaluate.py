"""How well alerts match events whose times are known."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Rule
from aita_obs.market import DAY_NS, load_events
from aita_obs.research.alerts._incidents import LONE_MARKET, Coverage

TOLERANCE_MINUTES = 5.0
TOLERANCE = Rule(
    float, "How far from an event a right alert may start.", least=0, most=10**7
)
_TIME = Rule(datetime, "An end of a period.")
_NONE = np.empty(0, np.int64)

Times = dict[str, np.ndarray]
"""Sorted stamps in nanoseconds, by instrument."""


class Match(NamedTuple):
    """Which alerts were right, and each event's delay in seconds; NaN if missed."""

    right: np.ndarray
    delays: np.ndarray


def evaluate(
    alerts: Any,
    events: Any,
    *,
    tolerance_minutes: float = TOLERANCE_MINUTES,
    periods: Any = None,
) -> pd.Series:
    """Count the events that alerts caught, and the alerts that were false.

    Parameters
    ----------
    alerts : DataFrame, or a mapping of names to them
        What `alerts` returns. Only `time` and `instrument` are read.
    events : DataFrame, path or list of times
        `time` and, for several instruments, `instrument`. Events at times or in
        instruments that were not watched are left out.
    tolerance_minutes : float
        An alert is right if it starts this near to an event, before it or after, or
        if its first bar holds the event.
    periods : (start, end), or a mapping of instruments to such pairs, optional
        Count only these times. By default, all that `alerts` watched.

    Returns
    -------
    Series
        `precision`, `recall`, `f1`, `false_alerts_per_day` (for one instrument) and
        `delay_seconds`, the median time from an event to its alert's `time`. Then the
        counts behind them: `events`, `caught`, `alerts`, `false_alerts` and `days`. An
        event is caught once, however many alerts it has. A ratio of nothing is NaN,
        and so are the days of a table that `alerts` did not make, without `periods`.
    """
    tolerance_ns = round(60e9 * TOLERANCE.check("tolerance_minutes", tolerance_minutes))
    raised, coverage = _raised(alerts)
    known = events_for(events, [*coverage.periods] or [*raised], coverage.source)
    watched = _periods(periods, coverage.periods, [*raised, *known])
    matches = []
    for name in [*watched] or sorted({*raised, *known}):
        start, end = watched.get(name, (-math.inf, math.inf))
        times = (found.get(name, _NONE) for found in (raised, known))
        starts, truth = (time[(time >= start) & (time < end)] for time in times)
        matches.append(match(starts, truth, tolerance_ns, coverage.interval_ns))
    days = sum(end - start for start, end in watched.values()) / DAY_NS
    return pd.Series(figures(matches, days or math.nan), dtype="float64")


def match(
    starts: np.ndarray, events: np.ndarray, tolerance_ns: int, interval_ns: int
) -> Match:
    """Match the sorted starts of one instrument's alerts with its sorted events."""
    ahead = max(tolerance_ns, interval_ns - 1)
    first = np.searchsorted(starts, events - ahead)
    caught = first < np.searchsorted(starts, events + tolerance_ns, "right")
    delays = np.full(len(events), np.nan)
    delays[caught] = (starts[first[caught]] - events[caught]) / 1e9
    earliest = np.searchsorted(events, starts - tolerance_ns)
    return Match(earliest < np.searchsorted(events, starts + ahead, "right"), delays)


def figures(matches: list[Match], days: float) -> dict[str, float]:
    """Pool the matches of several instruments, which were watched for `days` in all."""
    right = np.concatenate([_NONE, *(each.right for each in matches)])
    delays = np.concatenate([_NONE, *(each.delays for each in matches)])
    caught, false = int(np.isfinite(delays).sum()), int(len(right) - right.sum())
    # A second alert for an event adds nothing, nor does a second event for an alert.
    hits = min(caught, int(right.sum()))
    precision, recall = _ratio(hits, hits + false), _ratio(caught, len(delays))
    no_hit = _ratio(0, len(right) + len(delays))
    return {
        "precision": precision,
        "recall": recall,
        "f1": 2 * precision * recall / (precision + recall) if hits else no_hit,
        "false_alerts_per_day": _ratio(false, days),
        "delay_seconds": float(np.nanmedian(delays)) if caught else math.nan,
        "events": len(delays),
        "caught": caught,
        "alerts": len(right),
        "false_alerts": false,
        "days": days,
    }


def events_for(events: Any, names: list[str], source: str = "") -> Times:
    """Read events, under the names of the markets that they are to be matched with.

    A lone market has no name, so the file that it came from, `source`, stands for one.
    """
    known = {name: np.unique(time) for name, time in _times(events).items()}
    if not known or not names:
        return known
    if names == [LONE_MARKET] and len(known) > 1:
        if (stem := source.rpartition(".")[0]) not in known:
            raise InputError(
                f"The events are of {len(known):,} instruments, and the market has no "
                "name. Pass its own events, or name it: alerts({NAME: bars})."
            )
        return {LONE_MARKET: known[stem]}
    if LONE_MARKET in (*names, *known):
        if len(names) > 1:
            raise InputError(
                "There are several instruments, and the events name none. Give them a "
                "column `instrument`."
            )
        return {names[0]: np.unique(np.concatenate([*known.values()]))}
    if not known.keys() & names:
        raise InputError(
            f"The events are of instruments such as {next(iter(known))!r}, and the "
            f"markets have names such as {names[0]!r}. Name them alike."
        )
    return known


def _raised(alerts: Any) -> tuple[Times, Coverage]:
    """Return the alerts' starts, and what is known of the watch that raised them."""
    if isinstance(alerts, Mapping):
        periods: dict[str, tuple[int, int]] = {}
        raised, interval_ns = {}, 0
        for name, table in alerts.items():
            times, coverage = _raised(table)
            raised[str(name)] = np.sort(np.concatenate([_NONE, *times.values()]))
            periods |= {str(name): period for period in coverage.periods.values()}
            interval_ns = coverage.interval_ns
        whole = len(periods) == len(raised)
        return raised, Coverage(periods if whole else {}, interval_ns)
    raised, coverage = _times(alerts), Coverage.of(alerts)
    if raised.keys() <= coverage.periods.keys():
        return raised, coverage
    # The table was relabelled by hand, or made elsewhere.
    if len(raised) == len(coverage.periods) == 1:
        renamed = dict(zip(raised, coverage.periods.values(), strict=True))
        return raised, Coverage(renamed, coverage.interval_ns, coverage.source)
    return raised, Coverage({}, coverage.interval_ns)


def _times(source: Any) -> Times:
    times = pd.api.types.is_list_like(source) and not isinstance(source, pd.DataFrame)
    if times and all(isinstance(each, datetime | np.datetime64) for each in source):
        source = pd.DataFrame({"time": pd.to_datetime(list(source), utc=True)})
    table = load_events(source)
    stamps = pd.DatetimeIndex(table["time"]).as_unit("ns").asi8
    names = table["instrument"].fillna(LONE_MARKET)
    return {name: stamps[at] for name, at in names.groupby(names).indices.items()}


def _periods(
    given: Any, watched: Mapping[str, tuple[int, int]], names: list[str]
) -> dict[str, tuple[int, int]]:
    """Return the times to count: those that were asked for and, if known, watched."""
    if given is None:
        return dict(watched)
    if not isinstance(given, Mapping):
        given = dict.fromkeys(watched or names or [LONE_MARKET], given)
    periods = {}
    for name, pair in given.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"A period is a start and an end, got {pair!r}.")
        if watched and name not in watched:
            raise InputError(f"periods names {name!r}, which was not watched.")
        start, end = (pd.Timestamp(_TIME.check("a period", at)).value for at in pair)
        if start >= end:
            raise InputError(f"A period must start before it ends, got {pair!r}.")
        first, last = watched.get(name, (start, end))
        periods[name] = max(start, first), max(start, first, min(end, last))
    return periods


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
