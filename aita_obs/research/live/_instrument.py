"""One instrument of a live run: its bars so far, its model, and what that decided."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aita_obs.core import Progress, Settings, TooLittleData
from aita_obs.engine import Instrument, signal_orders, weight_orders
from aita_obs.market import Bars, Growing, Pair
from aita_obs.research._curves import PackedFlags
from aita_obs.research._scored import Scored
from aita_obs.research._window import Window
from aita_obs.research.live._history import History
from aita_obs.signals import (
    BoundModel,
    Flags,
    FoldScores,
    Model,
    NoScorer,
    Positions,
    flag,
    sides,
    vetoed,
)


class LiveInstrument:
    """Scores each new bar once, and keeps its threshold and its decision.

    Attributes
    ----------
    first : int or None
        The position of the first traded bar, once there is one.
    wanted : Growing
        For each traded bar, its signal or the share of equity wanted.
    ended : bool
        Whether the user has said that no more bars will come.
    """

    def __init__(
        self, name: str, model: Model, history: History, settings: Settings
    ) -> None:
        self.name, self.model, self.history = name, model, history
        self.legs: tuple[History, ...] = ()
        self.hedge, self.ended = 1.0, False
        self.first: int | None = None
        self.wanted = Growing(np.float64)
        self._settings = settings
        self._bound: BoundModel | None = None
        self._flags = Growing(np.float64, 4)
        self._folds: dict[Any, FoldScores] = {}

    def __len__(self) -> int:
        """The bars that are scored or that only trained, up to `end`."""
        return 0 if self.first is None else self.first + len(self.wanted)

    def add(self, bars: Any, not_before: int | None) -> None:
        """Keep the good, new bars of a table, a row or a pair."""
        timing = self.history.timing
        if isinstance(bars, Pair):
            self.history.add(bars.ratio, not_before)
            self.legs = self.legs or (self.history.follower(), self.history.follower())
            self.hedge = bars.hedge
            for leg, table in zip(self.legs, bars.legs, strict=True):
                leg.follow(self.history, table)
        else:
            self.history.add(bars, not_before)
        if timing != self.history.timing:
            self._bound = None

    def decide(self, other: History | None, progress: Progress) -> None:
        """Score the bars that are new, and decide what is wanted at each close."""
        if not self.history:
            return
        bars, settings = self.history.bars(), self._settings
        try:
            window = Window.over(bars, settings)
        except TooLittleData:
            # Scoring a warm-up bar now shows up a faulty model before trading starts.
            self._score(bars, len(bars) - 1, other, progress)
            return
        bars, first = window.bars, max(len(self), window.first)
        if first >= len(bars):
            return
        folds = self._score(bars, first, other, progress)
        flags = flag(folds, first, len(bars), settings)
        wanted = self._wanted(bars, first, flags)
        self.first = window.first if self.first is None else self.first
        self.wanted.extend(wanted)
        self._flags.extend(np.array([flags.scores, flags.level, flags.low, flags.high]))
        for fold in folds:
            said = fold.features, fold.notes, fold.failure, fold.verified
            self._folds.setdefault(said, fold.without_scores())

    def flags(self, first: int, last: int) -> Flags:
        """Return the scores and thresholds of the bars from `first` up to `last`."""
        oldest = self.first or 0
        scores, level, low, high = self._flags.values[:, first - oldest : last - oldest]
        return Flags(scores, level, low, high, self._settings.direction == "sign")

    def decided(self, first: int, last: int) -> np.ndarray:
        """Return what was wanted at the traded bars from `first` up to `last`."""
        oldest = self.first or 0
        return self.wanted.values[max(first - oldest, 0) : max(last - oldest, 0)]

    def as_known(
        self, since: int | None, until: int | None = None
    ) -> tuple[Instrument, np.ndarray]:
        """Return the bars up to `until`, traded from `since`, and their orders."""
        opens = self.history.opens[: len(self)]
        last = len(opens) if until is None else int(opens.searchsorted(until, "right"))
        first = 0 if since is None else int(opens.searchsorted(since))
        first = min(max(first, self.first or 0), last)
        bars, *legs = (each.as_known(last) for each in (self.history, *self.legs))
        ended = self.ended and last == len(self)
        instrument = Instrument(bars, first, ended, tuple(legs), self.hedge)
        # One decision more than can still be waiting shows whether a weight changed.
        wanted = self.decided(first - 2 - self._settings.delay_bars, last)
        make = weight_orders if isinstance(self.model, Positions) else signal_orders
        return instrument, make(instrument, wanted, self._settings)

    def scored(self, window: Window) -> Scored:
        """Return the scores and the thresholds as they were when each bar came."""
        model = self._bound or BoundModel(self.model.name, NoScorer())
        flags = self.flags(window.first, len(window.bars))
        kept = replace(flags, scores=flags.scores.copy())
        return Scored(model, window, list(self._folds.values()), [PackedFlags(kept)])

    def _wanted(self, bars: Bars, first: int, flags: Flags) -> np.ndarray:
        settings, flagged = self._settings, flags.flagged
        weights = self._bound.scorer.weights(bars, first) if self._bound else None
        if weights is not None:
            # A flag on one of the bars before may still veto these.
            since = max(self.first or 0, first - settings.veto_bars)
            earlier = self.flags(since, first).flagged
            padded = np.append(np.zeros(len(earlier)), weights)
            every = vetoed(padded, np.append(earlier, flagged), settings.veto_bars)
            return every[len(earlier) :]
        if not flagged.any():
            return np.zeros(len(flagged))
        return np.asarray(sides(bars, first, settings, flags.scores) * flagged)

    def _score(
        self, bars: Bars, first: int, other: History | None, progress: Progress
    ) -> Sequence[FoldScores]:
        # No threshold comes sooner, and a user's function may need some bars to run.
        waits = not isinstance(self.model, Positions)
        if waits and len(bars) <= self._settings.scores_before_threshold:
            return []
        legs = [leg.bars() for leg in self.legs]
        try:
            if self._bound is None:
                model = self.model.with_inputs(
                    None, None if other is None else other.table()
                )
                model = model.for_pair(*legs) if legs else model
                self._bound = model.bind(bars, self._settings)
            if other:
                self._bound.scorer.update_other(other.bars())
            if legs:
                self._bound.scorer.update_legs(*legs)
            return self._bound.scorer.score(bars, first, progress)
        except TooLittleData:
            # Supplied scores or features may start later than the bars.
            return []
