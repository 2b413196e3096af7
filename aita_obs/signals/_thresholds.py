"""Min-max normalising and the threshold (order-book paper, equations 3 and 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aita_obs.core import Settings
from aita_obs.features import earlier_percentiles
from aita_obs.signals._scorer import Stretch, join_scores


@dataclass(frozen=True)
class Flags:
    """Raw scores, with the level each must exceed and the bounds of its scale."""

    scores: np.ndarray
    level: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        # Raw scores decide: rescaling cannot change the answer, but its rounding could.
        return np.asarray(self.scores > self.level)

    def normalise(self, values: np.ndarray) -> np.ndarray:
        """Put values on the min-max scale; where scores were constant, only shift."""
        span = self.high - self.low
        return np.asarray((values - self.low) / np.where(span > 0, span, 1.0))


def flag(
    stretches: Sequence[Stretch], first: int, last: int, settings: Settings
) -> Flags:
    """Set the threshold for each bar from position `first` up to `last`."""
    wanted = [settings.percentile, 0, 100]
    level, low, high = percentile_levels(stretches, first, last, wanted, settings)
    return Flags(join_scores(stretches, first, last), level, low, high)


def percentile_levels(
    stretches: Sequence[Stretch],
    first: int,
    last: int,
    percentiles: Sequence[float],
    settings: Settings,
) -> np.ndarray:
    """Return shape (n_percentiles, last - first), NaN on a bar without a score.

    Under `causal` the percentiles are of earlier scores, and otherwise of all.
    """
    wanted = np.array(percentiles, dtype=np.float64)
    levels = np.full((len(wanted), last - first), np.nan)
    for stretch in stretches:
        scored = np.flatnonzero(~np.isnan(stretch.scores))
        scores = stretch.scores[scored]
        if settings.causal:
            levels[:, stretch.first - first + scored] = earlier_percentiles(
                stretch.earlier,
                scores,
                wanted,
                settings.threshold_scores,
                settings.min_scores,
            )
        elif len(scores):
            levels[:, scored] = np.percentile(scores, wanted)[:, None]
    return levels
