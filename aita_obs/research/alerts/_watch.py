"""One instrument's incidents, found the same way in a whole file and bar by bar."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Rule, Settings
from aita_obs.features import WARM_UP_BARS
from aita_obs.market import DAY_NS, Bars, show_stamp
from aita_obs.research.alerts._budget import LEAST_PEAKS, Budget
from aita_obs.research.alerts._explain import Explainer
from aita_obs.research.alerts._incidents import (
    LONE_MARKET,
    MERGE,
    Coverage,
    Findings,
    Incident,
    merge_span_ns,
)
from aita_obs.signals import Learnt, Model, Positions, join_scores

_PER_DAY = Rule(
    float, "Incidents a day.", positive=True, remedy="For one a week, pass 0.14."
)
# Without a budget, one incident a day is allowed, or one in this many longer bars.
_BARS_AN_INCIDENT = 100
_NO_BREAKS = 10**14
_NOT_VERIFIED = "Nothing checks that the model was made without these bars' future."

Event = dict[str, Any]


@dataclass(frozen=True)
class AlertRule:
    """When scores become an incident: a fixed `level`, or else a budget."""

    settings: Settings
    level: float | None
    per_day: float | None
    merge_minutes: float

    @classmethod
    def of(
        cls,
        model: Model,
        per_day: float | None,
        merge_minutes: float,
        settings: Settings,
    ) -> "AlertRule":
        if not settings.causal:
            raise InputError(
                f"protocol={settings.protocol!r} uses the future, which an alert "
                "cannot. Leave protocol out."
            )
        if isinstance(model, Positions) and not model.has_veto:
            raise InputError("Positions have no score to raise alerts. Pass a model.")
        level = model.threshold if isinstance(model, Learnt) else None
        if isinstance(settings.threshold, Real) and per_day is None:
            level = float(settings.threshold)
        elif settings.threshold != Settings.threshold:
            raise InputError(
                "Alerts follow either a budget or a fixed level. Pass per_day "
                "(--per-day), or a number as threshold."
            )
        if settings.percentile != Settings.percentile:
            raise InputError(
                "percentile would be ignored: alerts follow a budget. Pass per_day "
                "(--per-day), the incidents that you want in a day."
            )
        if per_day is not None:
            level, per_day = None, _PER_DAY.check("per_day", per_day)
        if settings.break_intervals == Settings.break_intervals:
            # A backtest leaves the bar after a long silence unscored. On a thin market
            # that is the very bar on which a pump starts.
            settings = replace(settings, break_intervals=_NO_BREAKS)
        return cls(
            settings, level, per_day, MERGE.check("merge_minutes", merge_minutes)
        )

    def in_words(self, interval_ns: int) -> str:
        if self.level is not None:
            return f"with a threshold of {self.level:g}"
        return f"with a budget of {self.budget_per_day(interval_ns):g} a day"

    def budget_per_day(self, interval_ns: int) -> float:
        return self.per_day or min(1.0, DAY_NS / interval_ns / _BARS_AN_INCIDENT)


class Watch:
    """Scores the bars that it has not seen, and groups their flags.

    Attributes
    ----------
    armed_at : int or None
        The open of the first bar that had a threshold.
    """

    def __init__(self, model: Model, rule: AlertRule, bars: Bars) -> None:
        self._incidents: list[Incident] = []
        self.armed_at: int | None = None
        self._bound = model.bind(bars, rule.settings)
        self._notes = dict.fromkeys(self._bound.notes)
        if not self._bound.verified:
            self._notes[_NOT_VERIFIED] = None
        self._rule, self._explainer = rule, Explainer(self._bound.features)
        interval = bars.metadata.interval_ns
        self._merge_ns = merge_span_ns(rule.merge_minutes, interval)
        self._budget = Budget(rule.budget_per_day(interval), self._merge_ns, interval)
        self._open: Incident | None = None
        self._done = 0

    def advance(
        self, bars: Bars, reported_from: int, progress: Progress
    ) -> list[Event]:
        """Take all bars so far, and return the events of the new ones.

        Bars before position `reported_from` only teach the model and the budget.
        """
        first, time = self._done, bars.time
        if first == len(bars):
            return []
        scores = self._scores(bars, progress)
        if self._rule.level is None:
            levels = self._budget.levels(time[first:], scores)
        else:
            levels = np.where(np.isnan(scores), np.nan, self._rule.level)
        levels[: max(0, WARM_UP_BARS - first)] = np.nan
        self._done = len(bars)
        if self.armed_at is None and (armed := ~np.isnan(levels)).any():
            self.armed_at = int(time[first + armed.argmax()])
        events: list[Event] = []
        for bar in (first + np.flatnonzero(scores > levels)).tolist():
            if bar < reported_from:
                continue
            stamp, score = int(time[bar]), float(scores[bar - first])
            self._close_by(stamp, time, events)
            if self._open is None:
                level = float(levels[bar - first])
                kind, reason = self._explainer.explain(bars, bar, score, level)
                self._open = Incident(stamp, stamp, stamp, score, kind, reason)
                self._incidents.append(self._open)
                events.append(_start_event(self._open, level))
            self._open.extend(stamp, score)
        self._close_by(int(time[-1]), time, events)
        return events

    def findings(self, bars: Bars, reported_from: int) -> Findings:
        """Return the incidents so far, with what was watched and what was assumed."""
        interval = bars.metadata.interval_ns
        period = int(bars.time[reported_from]), int(bars.time[-1]) + interval
        notes = [*bars.metadata.notes, *self._notes]
        if self.armed_at is None:
            notes.append(
                f"No alert could be raised in these {len(bars):,} bars: the model must "
                f"warm up, and a budget needs {LEAST_PEAKS} earlier peaks of its "
                "score, which lie merge_minutes apart. Pass more bars or, for a file "
                "of a few hours, --merge-minutes 1 --per-day 20."
            )
        elif self.armed_at > period[0]:
            armed = show_stamp(self.armed_at)
            notes.append(f"Alerts could be raised from {armed} UTC.")
        coverage = Coverage({LONE_MARKET: period}, interval, bars.metadata.source)
        return Findings(self._incidents, coverage, notes)

    def _scores(self, bars: Bars, progress: Progress) -> np.ndarray:
        folds = self._bound.scorer.score(bars, self._done, progress)
        self._notes |= dict.fromkeys(note for fold in folds for note in fold.notes)
        scores = join_scores(folds, self._done, len(bars))
        scores[np.isinf(scores)] = np.nan
        return np.abs(scores) if self._rule.settings.direction == "sign" else scores

    def _close_by(self, now: int, time: np.ndarray, events: list[Event]) -> None:
        """End the open incident, on the first bar that was too late to join it."""
        if self._open and now - self._open.end > self._merge_ns:
            bar = time.searchsorted(self._open.end + self._merge_ns, "right")
            events.append(_end_event(self._open, int(time[bar])))
            self._open = None


def _start_event(incident: Incident, level: float) -> Event:
    return {
        "event": "alert",
        "time": pd.Timestamp(incident.time, tz="UTC"),
        "score": incident.score,
        "threshold": level,
        "kind": incident.kind,
        "reason": incident.reason,
    }


def _end_event(incident: Incident, now: int) -> Event:
    return {
        "event": "alert_end",
        "time": pd.Timestamp(now, tz="UTC"),
        "start": pd.Timestamp(incident.time, tz="UTC"),
        "end": pd.Timestamp(incident.end, tz="UTC"),
        "peak_time": pd.Timestamp(incident.peak_time, tz="UTC"),
        "score": incident.score,
        "kind": incident.kind,
        "reason": incident.reason,
    }
