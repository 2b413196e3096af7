"""Min-max normalising and the threshold (order-book paper, equations 3 and 4)."""

from collections.abc import Callable, Iterator, Sequence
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
from aita_obs.signals._scorer import FoldScores, join_scores

_EVT_REFIT_SCORES = 240
_EVT_LEAST_TAIL = 0.1


@dataclass(frozen=True)
class Flags:
    """Raw scores, with the level each must exceed and the bounds of its scale.

    With `by_size`, as under `direction="sign"`, the level and the bounds are those of
    the scores' absolute values.
    """

    scores: np.ndarray
    level: np.ndarray
    low: np.ndarray
    high: np.ndarray
    by_size: bool = False

    @classmethod
    def joined(cls, parts: Sequence["Flags"]) -> "Flags":
        """Put the flags of consecutive spans of bars together."""
        arrays = zip(*((p.scores, p.level, p.low, p.high) for p in parts), strict=True)
        scores, level, low, high = map(np.concatenate, arrays)
        return cls(scores, level, low, high, parts[0].by_size)

    @property
    def compared(self) -> np.ndarray:
        """What is set against the level."""
        return np.abs(self.scores) if self.by_size else self.scores

    @property
    def flagged(self) -> np.ndarray:
        # Raw scores decide: rescaling cannot change the answer, but its rounding could.
        return np.asarray(self.compared > self.level)

    def normalise(self, values: np.ndarray) -> np.ndarray:
        """Put values on the min-max scale; where scores were constant, only shift."""
        span = self.high - self.low
        return np.asarray((values - self.low) / np.where(span > 0, span, 1.0))


def flag(
    folds: Sequence[FoldScores], first: int, last: int, settings: Settings
) -> Flags:
    """Set the threshold for each bar from position `first` up to `last`.

    It is NaN on a bar that has no score or is warming up. Under `causal` it rests on
    earlier scores, and otherwise on all.
    """
    rule, wanted = _rule(settings), np.array([settings.percentile])
    level, low, high = (np.full(last - first, np.nan) for _ in range(3))
    for fold, scores, bars in _scored(folds, first, settings):
        level[bars] = rule(fold, scores, wanted, settings)[0]
        low[bars], high[bars] = _bounds(fold, scores, settings)
    by_size = settings.direction == "sign"
    return Flags(join_scores(folds, first, last), level, low, high, by_size)


def percentile_buckets(
    folds: Sequence[FoldScores],
    first: int,
    last: int,
    percentiles: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Count, for each bar, how many of the rising `percentiles` would flag it.

    A bar without a score or a threshold has `NO_LEVEL`.
    """
    buckets = np.full(last - first, NO_LEVEL, np.int32)
    window, least = settings.threshold_scores, settings.min_scores
    for fold, scores, bars in _scored(folds, first, settings):
        if settings.threshold != "percentile":
            levels = _rule(settings)(fold, scores, percentiles, settings)
            exceeded = (scores > levels.reshape(len(percentiles), -1)).sum(axis=0)
            buckets[bars] = np.where(np.isnan(levels[0]), NO_LEVEL, exceeded)
        elif settings.causal:
            earlier = _earlier(fold, settings)
            buckets[bars] = percentiles_exceeded(
                earlier, scores, percentiles, window, least
            )
        else:
            buckets[bars] = np.searchsorted(np.percentile(scores, percentiles), scores)
    return buckets


def _scored(
    folds: Sequence[FoldScores], first: int, settings: Settings
) -> Iterator[tuple[FoldScores, np.ndarray, slice | np.ndarray]]:
    """Yield each fold with scores, those scores, and their bars from `first`."""
    for fold in folds:
        start, scores = fold.first - first, fold.scores
        if settings.direction == "sign":
            scores = np.abs(scores)
        (known,) = (~np.isnan(scores)).nonzero()
        if 0 < len(known) == len(scores):
            yield fold, scores, slice(start, start + len(scores))
        elif len(known):
            yield fold, scores[known], start + known


def _earlier(fold: FoldScores, settings: Settings, more: int = 0) -> np.ndarray:
    """Return the earlier scores behind a threshold, and `more` before them."""
    earlier = fold.earlier[-(settings.threshold_scores + more) :]
    return np.abs(earlier) if settings.direction == "sign" else earlier


def _bounds(fold: FoldScores, scores: np.ndarray, settings: Settings) -> np.ndarray:
    if not settings.causal:
        return np.array([scores.min(), scores.max()])
    window, least = settings.threshold_scores, settings.min_scores
    if not isinstance(settings.threshold, str):
        # A fixed level needs no scale, so the scores keep their own.
        return np.array([0.0, 1.0])
    return earlier_range(_earlier(fold, settings), scores, window, least)


def _percentile(
    fold: FoldScores, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if not settings.causal:
        return np.asarray(np.percentile(scores, wanted))
    window, least = settings.threshold_scores, settings.min_scores
    return earlier_percentiles(_earlier(fold, settings), scores, wanted, window, least)


def _evt(
    fold: FoldScores, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if not settings.causal:
        return _tail_levels(scores, wanted)
    earlier, every = _earlier(fold, settings, _EVT_REFIT_SCORES), _EVT_REFIT_SCORES
    values, n_earlier = np.concatenate([earlier, scores]), len(fold.earlier)
    levels = np.full((len(wanted), len(scores)), np.nan)
    # Fits fall on fixed counts of scores, so they do not depend on where a call begins.
    passed = max(0, n_earlier - settings.min_scores) // every * every
    # `at` counts from the fold's first score, so an earlier fit is at a negative place.
    for at in range(settings.min_scores + passed - n_earlier, len(scores), every):
        sample = values[: len(earlier) + at][-settings.threshold_scores :]
        levels[:, max(0, at) : at + every] = _tail_levels(sample, wanted)[:, None]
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
    fold: FoldScores, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    if np.isnan(fold.native):
        raise InputError(
            "threshold='native' needs a model with an outlier rule of its own, and "
            "this one has none. Use threshold='percentile' or 'evt'."
        )
    levels = np.full((len(wanted), len(scores)), fold.native)
    if settings.causal:
        levels[:, : max(0, settings.min_scores - len(fold.earlier))] = np.nan
    return levels


def _fixed(
    fold: FoldScores, scores: np.ndarray, wanted: np.ndarray, settings: Settings
) -> np.ndarray:
    return np.full((len(wanted), len(scores)), settings.threshold)


def _rule(settings: Settings) -> Callable[..., np.ndarray]:
    """Return what gives a fold's levels, a row for each of the `wanted` percentiles."""
    rules: dict[object, Callable[..., np.ndarray]]
    rules = {"percentile": _percentile, "evt": _evt, "native": _native}
    return rules.get(settings.threshold, _fixed)
