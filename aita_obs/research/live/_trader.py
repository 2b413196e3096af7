"""A backtest that takes its bars as they finish."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData, no_progress
from aita_obs.market import Bars
from aita_obs.reporting import show
from aita_obs.research._backtest import backtest
from aita_obs.research._models import build_model
from aita_obs.research._result import Result
from aita_obs.research._window import Window
from aita_obs.research.live._account import Account
from aita_obs.research.live._events import Event, events_of
from aita_obs.research.live._history import History
from aita_obs.signals import BoundModel, FoldScores, Model, flag, sides


class PaperTrader:
    """Scores and trades each finished bar, exactly as `backtest` would.

    Parameters
    ----------
    model, features, other, settings, **changes
        As for `backtest`. Bars before `start` train the model and do not trade. `other`
        holds the second listing's bars so far, or may be empty; `update` adds to it.
    interval : str or timedelta, optional
        The length of a bar. By default it is found as `load` finds it.
    """

    def __init__(
        self,
        model: Any = "EC",
        *,
        features: Any = None,
        other: Any = None,
        interval: str | timedelta | None = None,
        settings: Settings | None = None,
        **changes: Any,
    ) -> None:
        self.settings = (settings or Settings()).updated(**changes)
        if not self.settings.causal:
            raise InputError(
                f"protocol={self.settings.protocol!r} uses the future, which a live "
                "run does not have. Leave protocol out, or use backtest."
            )
        self._model = build_model(model, features, other, self.settings)
        self.name = self._model.name
        self._history = History(interval, self.settings)
        self._other = None if other is None else History(interval, self.settings)
        if self._other is not None:
            self._other.add(self._model.other)
        self._bound: BoundModel | None = None
        self._account = Account(self.settings)
        self._done = 0
        self._unreported: list[Event] = []
        self._mark: Event = {"position": 0, "equity": self.settings.cash}

    @property
    def position(self) -> int:
        """-1, 0 or +1, at the last close."""
        return int(self._mark["position"])

    @property
    def equity(self) -> float:
        """At the last close. An open position has not yet paid for its exit."""
        return float(self._mark["equity"])

    @property
    def ruined(self) -> bool:
        """Whether equity ran out, which ends all trading."""
        return self._account.ruined

    @property
    def skipped(self) -> Mapping[str, int]:
        """How many bars were "bad", "repeated" (or out of order) and "padding"."""
        skipped = self._history.validator.skipped
        return {reason: skipped[reason] for reason in ("bad", "repeated", "padding")}

    @property
    def warm_up_bars(self) -> int:
        """How many bars fill the model's training window and the threshold's."""
        settings = self.settings
        first_threshold = self._model.warm_up(settings).bars
        return max(settings.train_bars, settings.threshold_scores, first_threshold)

    def update(
        self, finished_bars: Any, *, other: Any = None, progress: Progress = no_progress
    ) -> list[Event]:
        """Take one bar or many, and return the events that they caused, in order.

        Parameters
        ----------
        finished_bars : DataFrame, or one row as a Series or a mapping
            A bad bar, or one no later than the last, is counted and skipped. If the
            model raises an error the bars are kept, and the next call scores them.
        other : the same, optional
            New bars of the second listing. Pass each no later than this listing's bar
            of the same time.

        Returns
        -------
        list of dict
            `event` is "exit", "entry", "anomaly", "signal" or "mark", and `time` is
            the bar's open. Each bar from `start` on ends with a mark.
        """
        if other is not None:
            if self._other is None:
                raise InputError(
                    "This trader was made without a second listing. Make it with "
                    "other=, which may be an empty DataFrame."
                )
            self._other.add(other)
        timing = self._history.timing
        self._history.add(finished_bars)
        if timing != self._history.timing:
            self._bound = None
        if not self._history:
            return []
        with_next = self._history.bars()
        bars = with_next[:-1]
        try:
            window = Window.over(bars, self.settings)
        except TooLittleData:
            # Scoring a warm-up bar now shows up a faulty model before trading starts.
            self._score(bars, len(bars) - 1, progress)
            return []
        self._done = max(self._done, window.first)
        for ahead in self._history.as_known(with_next, self._done, len(window.bars)):
            self._unreported += self._advance(ahead, progress)
        events, self._unreported = self._unreported, []
        return events

    def market(self) -> pd.DataFrame:
        """Return a copy of every bar that was not skipped, as a bar table."""
        return self._history.table().copy()

    def result(self, progress: Progress = no_progress) -> Result:
        """Return the backtest of all bars so far; it closes an open position."""
        return backtest(
            self._history.table(),
            self._with_other(),
            settings=self.settings,
            progress=progress,
        )

    def __repr__(self) -> str:
        side = ("short", "flat", "long")[self.position + 1]
        return (
            f"<PaperTrader: {self.name}, {len(self._history):,} bars, {side}, "
            f"equity {show(self.equity)}>"
        )

    def _with_other(self) -> Model:
        """Return the model with the second listing's bars so far."""
        other = None if self._other is None else self._other.table()
        return self._model.with_inputs(None, other)

    def _advance(self, ahead: Bars, progress: Progress) -> list[Event]:
        """Score and trade the new bars of `ahead`, all but its last."""
        bars, first = ahead[:-1], self._done
        flags = flag(
            self._score(bars, first, progress), first, len(bars), self.settings
        )
        signals = np.zeros(len(bars) - first, np.int8)
        if flags.flagged.any():
            signals = sides(bars, first, self.settings, flags.scores) * flags.flagged
        events = events_of(bars, flags, signals, self._account.advance(ahead, signals))
        self._done, self._mark = len(bars), dict(events[-1])
        return events

    def _score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        # No threshold comes sooner.
        if len(bars) <= self.settings.scores_before_threshold:
            return []
        try:
            if self._bound is None:
                self._bound = self._with_other().bind(bars, self.settings)
            if self._other:
                self._bound.scorer.update_other(self._other.bars()[:-1])
            return self._bound.scorer.score(bars, first, progress)
        except TooLittleData:
            # Supplied scores or features may start later than the bars.
            return []
