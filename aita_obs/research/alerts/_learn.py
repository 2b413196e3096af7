"""Train a model on events that are known in some instruments, to use it on others."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aita_obs.core import InputError, Settings, TooLittleData, counted
from aita_obs.features import CLOCK_FEATURES, TradeFlow, clock_features
from aita_obs.market import DAY_NS, Bars, load, show_interval
from aita_obs.research.alerts._evaluate import (
    TOLERANCE,
    TOLERANCE_MINUTES,
    events_for,
    figures,
    match,
)
from aita_obs.research.alerts._incidents import (
    MERGE,
    MERGE_MINUTES,
    incident_starts,
    merge_span_ns,
)
from aita_obs.signals import Learnt, burst_scores

_FOLDS = 5
# A feature is used if every market has it on this share of its scored bars.
_KNOWN_SHARE = 0.5
# The fit sees the strongest of the ordinary bars, and one in so many of the rest.
_STRONGEST_SHARE = 0.01
_ONE_IN = 100
# An event starts on the first bar whose burst is within this share of its strongest.
_ONSET_SHARE = 0.25
_ONSET_BARS = 3
# The hour after an event is neither its start nor ordinary.
_AFTERMATH_NS = DAY_NS // 24
# The inverse strength of the ridge penalty, on standardised features.
_PENALTY_C = 0.3
# Known events crowd into a few times of day, and a plain fit would see none at others.
# So no time lowers the log-odds by more than this, against a usual event's time.
_MOST_FOR_THE_CLOCK = 3.5
# Thresholds are tried in steps of log-odds, and F1 is averaged over neighbouring ones:
# with a hundred events, its single highest value is mostly luck.
_THRESHOLDS = np.linspace(-6, 6, 121)
_NEIGHBOURS = np.bartlett(15)


@dataclass(frozen=True)
class _Examples:
    """One market's scored bars. `labels` are 1, 0, or -1 for bars that no fit sees."""

    time: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    events: np.ndarray
    days: float


def learn(
    markets: Any,
    events: Any,
    *,
    groups: Mapping[str, Any] | Sequence[Any] | Callable[[str], Any] | None = None,
    tolerance_minutes: float = TOLERANCE_MINUTES,
    merge_minutes: float = MERGE_MINUTES,
) -> Learnt:
    """Learn what the start of an event looks like in the trade flow and on the clock.

    The model is a logistic regression. Its threshold has the best F1 on groups of
    instruments that were held out of the fit, and `validation` has those figures.

    Parameters
    ----------
    markets : mapping of names to bar tables or paths, or a universe
        All of one interval.
    events : DataFrame or path
        `instrument` and `time`. Each event is moved to the start of the strongest burst
        within `tolerance_minutes`, so its time need not be exact.
    groups : mapping, list or function, optional
        Each instrument's group, which is held out whole. By default its name up to
        the first `_`, so that overlapping files of one coin stay together.
    tolerance_minutes, merge_minutes : float
        As for `evaluate` and `alerts`.
    """
    tolerance_ns = round(60e9 * TOLERANCE.check("tolerance_minutes", tolerance_minutes))
    merge_minutes = MERGE.check("merge_minutes", merge_minutes)
    if not isinstance(markets, Mapping) or not markets:
        raise InputError(
            "learn needs several markets by name. Pass {NAME: bars, ...}, or what "
            "universe returns."
        )
    markets = {str(name): market for name, market in markets.items()}
    group_of = _groups(groups, list(markets))
    known = events_for(events, list(markets))
    examples, intervals = {}, set()
    for name in sorted(markets):
        bars = Bars.of(load(markets[name]), Settings())
        intervals.add(bars.metadata.interval_ns)
        own = known.get(name, np.empty(0, np.int64))
        examples[name] = _examples(bars, own, tolerance_ns)
    if len(intervals) > 1:
        raise InputError(
            f"The markets have bars of {' and '.join(map(show_interval, intervals))}. "
            "Load them all with one interval."
        )
    (interval_ns,) = intervals
    fold_of = _folds(examples, group_of)
    blank = Learnt.blank(_shared_features(examples), interval_ns)
    held_out = {}
    for fold in set(fold_of.values()):
        model = _fitted(blank, [examples[n] for n in examples if fold_of[n] != fold])
        for name in (name for name in examples if fold_of[name] == fold):
            held_out[name] = model.log_odds(examples[name].rows)
    merge_ns = merge_span_ns(merge_minutes, interval_ns)

    def figures_at(threshold: float) -> dict[str, float]:
        matches = []
        for name, market in examples.items():
            starts = incident_starts(market.time[held_out[name] > threshold], merge_ns)
            matches.append(match(starts, market.events, tolerance_ns, interval_ns))
        return figures(matches, sum(market.days for market in examples.values()))

    tried = [figures_at(threshold) for threshold in _THRESHOLDS]
    best = np.convolve([found["f1"] for found in tried], _NEIGHBOURS, "same").argmax()
    return replace(
        _fitted(blank, list(examples.values())),
        threshold=round(float(_THRESHOLDS[best]), 6),
        validation=tried[best],
    )


def _groups(groups: Any, names: list[str]) -> dict[str, str]:
    if groups is None:
        return {name: name.partition("_")[0] for name in names}
    if callable(groups):
        return {name: str(groups(name)) for name in names}
    if hasattr(groups, "keys"):
        given = {str(name): str(group) for name, group in groups.items()}
        if lacking := [name for name in names if name not in given]:
            raise InputError(f"groups has no group for {lacking[0]}. Give each one.")
        return given
    if np.ndim(groups) != 1 or len(groups) != len(names):
        raise InputError(
            f"groups must have one group for each of the {len(names):,} markets. Pass "
            "a list in their order, a mapping from their names, or a function."
        )
    return dict(zip(names, map(str, groups), strict=True))


def _examples(bars: Bars, events: np.ndarray, tolerance_ns: int) -> _Examples:
    interval = bars.metadata.interval_ns
    start, end = int(bars.time[0]), int(bars.time[-1]) + interval
    events = events[(events >= start) & (events < end)]
    flow = TradeFlow().rows(bars, 0, len(bars))
    bursts = burst_scores(flow)
    scored = ~np.isnan(bursts)
    time, bursts = bars.time[scored], bursts[scored]
    rows = np.column_stack([flow[scored], clock_features(time, interval)])
    labels = np.full(len(time), -1)
    labels[::_ONE_IN] = 0
    labels[np.argsort(-bursts, kind="stable")[: int(_STRONGEST_SHARE * len(time))]] = 0
    firsts = np.searchsorted(time, events - max(tolerance_ns, interval - 1))
    lasts = np.searchsorted(time, events + tolerance_ns, "right")
    for first, event in zip(firsts, events, strict=True):
        labels[first : time.searchsorted(event + tolerance_ns + _AFTERMATH_NS)] = -1
    for first, last in zip(firsts, lasts, strict=True):
        if first < last:
            near = bursts[first:last]
            strong = first + np.flatnonzero(
                near >= near.max() - _ONSET_SHARE * abs(near.max())
            )
            labels[strong[time[strong] < time[strong[0]] + _ONSET_BARS * interval]] = 1
    return _Examples(time, rows, labels, events, (end - start) / DAY_NS)


def _folds(
    examples: Mapping[str, _Examples], group_of: Mapping[str, str]
) -> dict[str, int]:
    """Deal the groups out, those with most events first, so each fold has some."""
    events = Counter[str]()
    for name, market in examples.items():
        if (market.labels == 1).any():
            events[group_of[name]] += len(market.events)
    if len(events) < 2:
        raise TooLittleData(
            f"Events lie among the scored bars of {counted(len(events), 'group')}, and "
            "choosing a threshold needs at least two. Check the events' names and "
            "times, add markets, or split them with groups=."
        )
    order = sorted({group_of[n] for n in examples}, key=lambda g: (-events[g], g))
    fold = {
        group: place % min(_FOLDS, len(events)) for place, group in enumerate(order)
    }
    return {name: fold[group_of[name]] for name in examples}


def _shared_features(examples: Mapping[str, _Examples]) -> list[str]:
    """Name the clock's features, and the sided ones that every market has."""
    known = [~np.isnan(each.rows) for each in examples.values() if len(each.rows)]
    shares = np.min([each.mean(axis=0) for each in known], axis=0)
    return [
        name
        for name, share in zip(Learnt.INPUTS, shares, strict=True)
        if share >= _KNOWN_SHARE and name != "trade_burst"
    ]


def _fitted(blank: Learnt, markets: list[_Examples]) -> Learnt:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    seen = np.concatenate([m.rows[m.labels >= 0] for m in markets])
    rows = blank.inputs(seen)
    labels = np.concatenate([m.labels[m.labels >= 0] for m in markets])
    if labels.all():
        raise TooLittleData(
            "Every bar lies near an event, so none shows what is ordinary. Pass more "
            "bars around the events."
        )
    scaler = StandardScaler().fit(rows)
    fit = LogisticRegression(C=_PENALTY_C, solver="newton-cholesky")
    fit.fit(scaler.transform(rows), labels)
    weights = fit.coef_[0] / scaler.scale_
    model = replace(
        blank,
        weights=dict(zip(blank.weights, weights.tolist(), strict=True)),
        intercept=float(fit.intercept_[0] - weights @ scaler.mean_),
    )
    usual_clock = np.median(model.part(CLOCK_FEATURES, seen[labels == 1]))
    return replace(model, clock_floor=float(usual_clock) - _MOST_FOR_THE_CLOCK)
