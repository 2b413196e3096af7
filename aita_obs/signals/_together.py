"""Several models on the same bars, each as it would score alone."""

from collections.abc import Sequence

from aita_obs.core import Progress
from aita_obs.market import Bars
from aita_obs.signals._scorer import Scorer, Stretch
from aita_obs.signals._walk_forward import DetectorScorer, score_alike


def score_each(
    scorers: Sequence[Scorer], bars: Bars, first: int, progress: Progress
) -> list[list[Stretch] | Exception]:
    """Return each scorer's stretches, or the error that stopped it alone.

    Detectors with the same features and settings share the feature rows, their
    scaling, the neighbour search and the clustering.
    """
    outcomes: dict[int, list[Stretch] | Exception] = {}
    for at, scorer in enumerate(scorers):
        if at in outcomes:
            continue
        alike = _alike(scorer, scorers)
        try:
            if alike:
                found = score_alike(list(alike.values()), bars, first, progress)
                outcomes.update(zip(alike, found, strict=True))
            else:
                outcomes[at] = scorer.score(bars, first, progress)
        except Exception as error:
            outcomes.update(dict.fromkeys([at, *alike], error))
    return [outcomes[at] for at in range(len(scorers))]


def _alike(scorer: Scorer, scorers: Sequence[Scorer]) -> dict[int, DetectorScorer]:
    """Return by position the detectors that can share a job with `scorer`."""
    if not isinstance(scorer, DetectorScorer):
        return {}
    return {
        at: other
        for at, other in enumerate(scorers)
        if isinstance(other, DetectorScorer)
        and other.settings == scorer.settings
        and other.detector.thread_safe == scorer.detector.thread_safe
        and other.features == scorer.features
    }
