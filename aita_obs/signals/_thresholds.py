"""Min-max normalising and the threshold (order-book paper, equations 3 and 4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aita_obs.core import InputError, Settings
from aita_obs.features import (
    NO_LEVEL,
    earlier_percentiles,
    earlier_range,
    pareto_quantile,
    percentiles_exceeded,
)
from aita_obs.signals._scorer import Stretch, join_scores

_EVT_REFIT_SCORES = 240
_EVT_LEAST_TAIL = 0.1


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
    """Set the threshold for each bar from position `first` up to `last`.

    It is NaN on a bar that has no score or is warming up. Under `causal` it rests on
    earlier scores, and otherwise on all.
    """
    rule, wanted = _RULES[settings.threshold], np.array([settings.percentile])
    level, low, high = (np.full(last - first, np.nan) for _ in range(3))
    for stretch, scores, bars in _scored(stretches, first):
        level[bars] = rule(stretch, scores, wanted, settings)[0]
        low[bars], high[bars] = _bounds(stretch, scores, settings)
    return Flags(join_scores(stretches, first, last), level, low, high)


def grade(
    stretches: Sequence[Stretch],
    first: int,
    last: int,
    percentiles: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Count, for each bar, how many of the rising `percentiles` would flag it.

    A bar without a score or a threshold has `NO_LEVEL`.
    """
    grades = np.full(last - first, NO_LEVEL, np.int32)
    window, least = settings.threshold_scores, settings.min_scores
    for stretch, scores, bars in _scored(stretches, first):
        if settings.threshold != "percentile":
            levels = _RULES[settings.threshold](stretch, scores, percentiles, settings)
            exceeded = (scores > levels.reshape(len(percentiles), -1)).sum(axis=0)
            grades[bars] = np.where(np.isnan(levels[0]), NO_LEVEL, exceeded)
        elif settings.causal:
            earlier = stretch.earlier
            grades[bars] = percentiles_exceeded(
                earlier, scores, percentiles, window, least
            )
        else:
            grades[bars] = np.searchsorted(np.percentile(scores, percentiles), scores)
    return grades


def _scored(
    stretches: Sequence[Stretch], first: int
) -> Iterator[tuple[Stretch, np.ndarray, slice | np.ndarray]]:
    """Yield each stretch with scores, those scores, and their bars from `first`."""
    for stretch in stretches:
        start, scores = stretch.first - first, stretch.scores
        (known,) = (~np.isnan(scores)).nonzero()
        if 0 < len(known) == len(scores):
            yield stretch, scores, slice(start, start + len(scores))
        elif len(known):
            yield stretch, scores[known], start + known


def _bounds(stretch: Stretch, scores: np.ndarray, settings: Settings) -> np.ndarray:
    if not settings.causal:
        return np.array([scores.min(), scores.max()])
    window, least = settings.threshold_scores, settings.min_scores
    return earlier_range(stretch.earlier, scores, window, least)


def _percentile(
    stretch: Stretch, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if not settings.causal:
        return np.asarray(np.percentile(scores, wanted))
    return earlier_percentiles(
        stretch.earlier, scores, wanted, settings.threshold_scores, settings.min_scores
    )


def _evt(
    stretch: Stretch, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if not settings.causal:
        return _tail_levels(scores, wanted)
    lead, values = len(stretch.earlier), np.concatenate([stretch.earlier, scores])
    levels = np.full((len(wanted), len(scores)), np.nan)
    # Fits fall on fixed counts of scores, so they do not depend on where a call begins.
    passed = max(0, lead - settings.min_scores) // _EVT_REFIT_SCORES * _EVT_REFIT_SCORES
    for at in range(settings.min_scores + passed, len(values), _EVT_REFIT_SCORES):
        fitted = _tail_levels(values[:at][-settings.threshold_scores :], wanted)
        levels[:, max(0, at - lead) : at + _EVT_REFIT_SCORES - lead] = fitted[:, None]
    return levels


def _tail_levels(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if not ((wanted > 50) & (wanted < 100)).all():
        raise InputError(
            "threshold='evt' fits the upper tail, so percentile must lie between 50 "
            "and 100, both left out. Change one of the two."
        )
    shares = 1 - wanted / 100
    # The tail must reach below the level, or the fit would only return its own start.
    return np.array(
        [pareto_quantile(scores, p, max(_EVT_LEAST_TAIL, 2 * p)) for p in shares]
    )


def _native(
    stretch: Stretch, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if np.isnan(stretch.native):
        raise InputError(
            "threshold='native' needs a model with an outlier rule of its own, and "
            "this one has none. Use threshold='percentile' or 'evt'."
        )
    levels = np.full((len(wanted), len(scores)), stretch.native)
    if settings.causal:
        levels[:, : max(0, settings.min_scores - len(stretch.earlier))] = np.nan
    return levels


_RULES = {"percentile": _percentile, "evt": _evt, "native": _native}
