"""Min-max normalising and the threshold (order-book paper, equations 3 and 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aita_obs.core import InputError, Settings
from aita_obs.features import earlier_percentiles, pareto_quantile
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
    """Set the threshold for each bar from position `first` up to `last`."""
    wanted = [settings.percentile]
    if settings.threshold == "percentile":
        levels = _levels(
            "percentile", stretches, first, last, [*wanted, 0, 100], settings
        )
    else:
        bounds = _levels("percentile", stretches, first, last, [0, 100], settings)
        levels = np.vstack(
            [threshold_levels(stretches, first, last, wanted, settings), bounds]
        )
    return Flags(join_scores(stretches, first, last), *levels)


def threshold_levels(
    stretches: Sequence[Stretch],
    first: int,
    last: int,
    percentiles: Sequence[float],
    settings: Settings,
) -> np.ndarray:
    """Return the level that `settings.threshold` sets for each of `percentiles`.

    The shape is (n_percentiles, last - first), with NaN on a bar that has no score or
    is warming up. Under `causal` a level rests on earlier scores, and otherwise on all.
    """
    return _levels(settings.threshold, stretches, first, last, percentiles, settings)


def _levels(
    rule: str,
    stretches: Sequence[Stretch],
    first: int,
    last: int,
    percentiles: Sequence[float],
    settings: Settings,
) -> np.ndarray:
    wanted = np.array(percentiles, dtype=np.float64)
    levels = np.full((len(wanted), last - first), np.nan)
    for stretch in stretches:
        known = ~np.isnan(stretch.scores)
        if known.any():
            span = levels[:, stretch.first - first :][:, : len(known)]
            found = _RULES[rule](stretch, stretch.scores[known], wanted, settings)
            for row, values in zip(span, found, strict=True):
                row[known] = values
    return levels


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
