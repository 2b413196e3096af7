"""What every kind of model hands to the threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from aita_obs.core import Progress
from aita_obs.market import Bars


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Consecutive bars whose scores share one scale, as those of one fit do.

    Attributes
    ----------
    first : int
        Position of the first bar.
    scores : array of shape (n_bars,)
        Each known at its bar's close; NaN where a bar has none.
    earlier : array
        The finite scores before `first` on the same scale, oldest first. Under the
        paper protocols there is one stretch, and this is empty.
    native : float
        Under `threshold="native"`, the level that the model's own rule sets.
    features : tuple of str
        What the scores were computed from.
    notes : tuple of str
        What a reader of the result should know about them.
    failure : str
        Why there are no scores, if a fit failed.
    """

    first: int
    scores: np.ndarray
    earlier: np.ndarray
    native: float = np.nan
    features: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    failure: str = ""


class Scorer(Protocol):
    """A model bound to its settings."""

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        """Score the bars from position `first`; leave out those still warming up.

        The result depends on the arguments alone. A scorer may keep its latest fit, so
        that a call with the same bars and a few more costs only those few.
        """


def join_scores(stretches: Sequence[Stretch], first: int, last: int) -> np.ndarray:
    """Return the score of each bar from `first` up to `last`, NaN where it has none."""
    scores = np.full(last - first, np.nan)
    for stretch in stretches:
        scores[stretch.first - first :][: len(stretch.scores)] = stretch.scores
    return scores


def stretch_from(
    first: int, scores: np.ndarray, before: np.ndarray, **facts: Any
) -> Stretch:
    """Make a stretch from the scores at and after `first`, and those before it."""
    earlier = before[~np.isnan(before)]
    return Stretch(first=first, scores=scores, earlier=earlier, **facts)
