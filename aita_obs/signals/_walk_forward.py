"""The walk-forward driver: fit on earlier bars, and score the bars that follow."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from aita_obs.market import Bars
from aita_obs.signals._scorer import FoldScores

Fitted = TypeVar("Fitted")
State = TypeVar("State")


class Fold(NamedTuple):
    """A fit on bars before `fitted_at`, which scores those from `first` to `last`."""

    fitted_at: int
    first: int
    last: int


@dataclass(frozen=True)
class FitState(Generic[Fitted]):
    """A fit, and its scores of the bars just before `scored_to`.

    They reach back before the fit was made, since they also set its first thresholds.
    """

    fit: Fitted
    scores: np.ndarray
    scored_to: int

    def extended(self, scores: np.ndarray) -> Self:
        """Add the scores of the next bars."""
        joined = np.concatenate([self.scores, scores])
        return replace(self, scores=joined, scored_to=self.scored_to + len(scores))

    def fold_scores(self, first: int, **facts: Any) -> FoldScores:
        """Return the scores from bar `first` on, with the others as earlier ones."""
        before, scores = np.split(self.scores, [first - self.scored_to])
        return FoldScores.of(first, scores.copy(), before, **facts)


class WalkForward(ABC, Generic[State]):
    """Divides bars into folds, fits each one once, and resumes the latest.

    A subclass says when fits are made, how to make them, and how to score more bars
    with one. Its `State` is a fit with its scores so far.
    """

    # Features are computed for so many fits at once, which bounds their memory.
    folds_at_once = 16
    _latest: tuple[Fold, State] | None = None

    @abstractmethod
    def fit_span(self, position: int) -> tuple[int, int]:
        """Return where the fit that scores a bar is made, and where the next one is.

        The first is 0 for a bar that comes before any fit.
        """

    @abstractmethod
    def fit(
        self, bars: Bars, folds: Sequence[Fold], previous: State | None
    ) -> Iterator[State]:
        """Fit and score consecutive folds, which end where `bars` do.

        `previous` is the state at the end of the fold before, if that is at hand.
        """

    @abstractmethod
    def extend(self, state: State, bars: Bars, first: int) -> State:
        """Score the bars from position `first`, which have come since."""

    def walk(self, bars: Bars, first: int) -> Iterator[tuple[Fold, State]]:
        """Yield each fold that scores a bar from position `first`, with its state."""
        folds = self._folds(first, len(bars))
        while batch := list(islice(folds, self.folds_at_once)):
            if (resumed := self._resume(bars, batch[0])) is not None:
                self._latest = batch.pop(0), resumed
                yield self._latest
            if batch:
                previous = self._ending_at(batch[0].fitted_at)
                states = self.fit(bars[: batch[-1].last], batch, previous)
                for self._latest in zip(batch, states, strict=True):
                    yield self._latest

    def _folds(self, position: int, last: int) -> Iterator[Fold]:
        while position < last:
            fitted_at, next_fit = self.fit_span(position)
            if fitted_at:
                yield Fold(fitted_at, position, min(next_fit, last))
            position = next_fit

    def _resume(self, bars: Bars, fold: Fold) -> State | None:
        """Bring the latest state to the end of `fold`, if it holds that fold's fit."""
        if self._latest is None:
            return None
        done, state = self._latest
        if done.fitted_at != fold.fitted_at or done.last > fold.last:
            return None
        if done.last == fold.last:
            return state
        return self.extend(state, bars[: fold.last], done.last)

    def _ending_at(self, position: int) -> State | None:
        latest = self._latest
        return latest[1] if latest and latest[0].last == position else None


def regular_fit_span(position: int, every: int) -> tuple[int, int]:
    """Return the `fit_span` of a model that fits at each multiple of `every` bars."""
    fitted_at = position // every * every
    return fitted_at, fitted_at + every
