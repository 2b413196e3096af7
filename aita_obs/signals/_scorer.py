"""What turns bars into scores, and what it hands to the threshold."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aita_obs.core import Progress
from aita_obs.features import Features
from aita_obs.market import Bars, Growing


@dataclass(frozen=True, kw_only=True)
class FoldScores:
    """Consecutive bars whose scores share one scale, as those of one fit do.

    Attributes
    ----------
    first : int
        Position of the first bar.
    scores : array of shape (n_bars,)
        Each known at its bar's close; NaN where a bar has none.
    earlier : array
        The finite scores before `first` on the same scale, oldest first. Under the
        paper protocols there is one fold, and this is empty.
    native : float
        Under `threshold="native"`, the level that the model's own rule sets.
    features : tuple of str
        What the scores were computed from.
    notes : tuple of str
        What a reader of the result should know about them.
    failure : str
        Why there are no scores, if a fit failed.
    verified : bool
        False if scoring showed that they rest on data which may hold the future.
    """

    first: int
    scores: np.ndarray
    earlier: np.ndarray
    native: float = np.nan
    features: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    failure: str = ""
    verified: bool = True

    @classmethod
    def of(
        cls, first: int, scores: np.ndarray, before: np.ndarray, **facts: Any
    ) -> "FoldScores":
        """Take the scores from bar `first` on, and those before it, NaN or not."""
        earlier = before[~np.isnan(before)]
        return cls(first=first, scores=scores, earlier=earlier, **facts)

    def without_scores(self) -> "FoldScores":
        """Keep only what is said about the scores, to free their memory."""
        return replace(self, scores=np.empty(0), earlier=np.empty(0))


class Scorer(ABC):
    """A model that is bound to one instrument and to its settings.

    Attributes
    ----------
    notes : tuple of str
        What was dropped or assumed in setting it up.
    features : Features or None
        What a detector scores, by which its flags are explained.
    members : sequence of Scorer
        The scorers that this one is made of, if any.
    """

    notes: tuple[str, ...] = ()
    features: Features | None = None
    members: Sequence["Scorer"] = ()

    @abstractmethod
    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        """Score the bars from position `first`; leave out those still warming up.

        The result depends on the arguments alone. A scorer may keep its latest fit, so
        that a call with the same bars and a few more costs only those few.
        """

    def weights(self, bars: Bars, first: int) -> np.ndarray | None:
        """Return the share of equity wanted at each close, if the model sets it."""
        return None

    def supplied_features(self, bars: Bars) -> dict[str, np.ndarray]:
        """Return each feature of the user's own by name, with a value for each bar."""
        each = (member.supplied_features(bars) for member in self.members)
        return {name: values for found in each for name, values in found.items()}

    def update_other(self, other: Bars) -> None:
        """Take the second listing's bars so far, as a live run receives them."""
        for member in self.members:
            member.update_other(other)

    def update_legs(self, first: Bars, second: Bars) -> None:
        """Take the bars so far of a pair's legs, as a live run receives them."""
        for member in self.members:
            member.update_legs(first, second)


class NoScorer(Scorer):
    """Takes a scorer's place where there are too few bars, or the scores are made."""

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        return []


class ScoreHistory:
    """Every score since the first bar, on one scale. Adding one takes constant time."""

    def __init__(self) -> None:
        self._scores, self._finite = Growing(np.float64), Growing(np.float64)

    def __len__(self) -> int:
        return len(self._scores)

    def extend(self, scores: np.ndarray) -> None:
        self._scores.extend(scores)
        self._finite.extend(scores[~np.isnan(scores)])

    def fold(self, first: int, last: int, **facts: Any) -> FoldScores:
        """Return the scores of the bars from `first` up to `last`."""
        scores = self._scores.values
        n_earlier = len(self._finite) - np.count_nonzero(~np.isnan(scores[first:]))
        earlier = self._finite.values[:n_earlier]
        return FoldScores(
            first=first, scores=scores[first:last], earlier=earlier, **facts
        )


def join_scores(folds: Sequence[FoldScores], first: int, last: int) -> np.ndarray:
    """Return the score of each bar from `first` up to `last`, NaN where it has none."""
    scores = np.full(last - first, np.nan)
    for fold in folds:
        scores[fold.first - first :][: len(fold.scores)] = fold.scores
    return scores
