"""Alerts on bars that arrive one at a time."""

from datetime import timedelta
from typing import Any

import pandas as pd

from aita_obs.core import Progress, Settings, TooLittleData, no_progress
from aita_obs.features import WARM_UP_BARS
from aita_obs.research._models import build_model
from aita_obs.research._window import Window
from aita_obs.research.alerts._incidents import (
    LONE_MARKET,
    MERGE_MINUTES,
    Coverage,
    Findings,
    incident_table,
)
from aita_obs.research.alerts._watch import AlertRule, Event, Watch
from aita_obs.research.live._history import History
from aita_obs.signals import Bursts, Learnt


class Watcher:
    """Raises, as each bar closes, the alerts that `alerts` finds in the same bars.

    Parameters
    ----------
    model, per_day, merge_minutes, features, settings, **changes
        As for `alerts`. Bars before `start` teach the model and the budget.
    interval : str or timedelta, optional
        The length of a bar. By default it is a learnt model's, or else is found as
        `load` finds it.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        per_day: float | None = None,
        merge_minutes: float = MERGE_MINUTES,
        features: Any = None,
        interval: str | timedelta | None = None,
        settings: Settings | None = None,
        **changes: Any,
    ) -> None:
        settings = (settings or Settings()).updated(**changes)
        model = Bursts() if model is None else model
        self._model = build_model(model, features, None, settings)
        self._rule = AlertRule.of(self._model, per_day, merge_minutes, settings)
        if interval is None and isinstance(self._model, Learnt):
            interval = pd.Timedelta(self._model.interval_ns)
        self._history = History(interval, self._rule.settings)
        self._watch: Watch | None = None
        self._window: Window | None = None
        self._reported_until: pd.Timestamp | None = None

    def update(
        self, finished_bars: Any, *, progress: Progress = no_progress
    ) -> list[Event]:
        """Take one bar or many, as `PaperTrader.update` does, and return their events.

        Returns
        -------
        list of dict
            `event` is "alert" on an incident's first bar, and "alert_end" on the first
            bar that is too late to join it. `time` is that bar's open. The events are
            the same however the bars are batched.
        """
        timing = self._history.timing
        self._history.add(finished_bars)
        if timing != self._history.timing:
            # The first bars can change the interval, on which every score depends.
            self._watch = None
        # No alert comes sooner, and a user's function may need some bars to run.
        if len(self._history) < WARM_UP_BARS:
            return []
        try:
            window = Window.over(self._history.bars(), self._rule.settings)
            watch = self._watch or Watch(self._model, self._rule, window.bars)
            events = watch.advance(window.bars, window.first, progress)
        except TooLittleData:
            # `start` has not come yet, or supplied scores begin later than the bars.
            return []
        self._watch, self._window = watch, window
        if (until := self._reported_until) is not None:
            events = [event for event in events if event["time"] > until]
        self._reported_until = events[-1]["time"] if events else until
        return events

    @property
    def incidents(self) -> pd.DataFrame:
        """The table that `alerts` gives for the bars so far."""
        findings = Findings([], Coverage({}), [])
        if self._watch and self._window:
            findings = self._watch.findings(self._window.bars, self._window.first)
        return incident_table({LONE_MARKET: findings})
