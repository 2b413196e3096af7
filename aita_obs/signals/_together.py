"""Several detectors at once, each as it would score alone."""

from collections.abc import Sequence

from aita_obs.core import Progress
from aita_obs.market import Bars
from aita_obs.signals._scorer import Stretch
from aita_obs.signals._walk_forward import DetectorScorer, score_alike


def score_together(
    scorers: Sequence[DetectorScorer], bars: Bars, first: int, progress: Progress
) -> list[list[Stretch] | Exception]:
    """Return what each scorer's `score` would return, or the error it would raise.

    Scorers with the same features and settings share the feature rows, their scaling,
    the neighbour search and the clustering.
    """
    outcomes: dict[int, list[Stretch] | Exception] = {}
    while waiting := [at for at in range(len(scorers)) if at not in outcomes]:
        first_waiting, *others = waiting
        group = [first_waiting]
        group += [at for at in others if _alike(scorers[at], scorers[first_waiting])]
        try:
            found = score_alike([scorers[at] for at in group], bars, first, progress)
        except Exception as error:
            found = [error] * len(group)
        outcomes.update(zip(group, found, strict=True))
    return [outcomes[at] for at in range(len(scorers))]


def _alike(a: DetectorScorer, b: DetectorScorer) -> bool:
    return (
        a.settings == b.settings
        and a.detector.thread_safe == b.detector.thread_safe
        and a.features == b.features
    )
