"""Several models, of any kind, on the same bars."""

from collections.abc import Sequence

from aita_obs.core import Progress
from aita_obs.market import Bars
from aita_obs.signals._scorer import Scorer, Stretch
from aita_obs.signals._together import score_together
from aita_obs.signals._walk_forward import DetectorScorer


def score_each(
    scorers: Sequence[Scorer], bars: Bars, first: int, progress: Progress
) -> list[list[Stretch] | Exception]:
    """Return each scorer's stretches, or the error that stopped it alone."""
    detectors = [scorer for scorer in scorers if isinstance(scorer, DetectorScorer)]
    shared = iter(score_together(detectors, bars, first, progress) if detectors else [])
    found: list[list[Stretch] | Exception] = []
    for scorer in scorers:
        try:
            alone = not isinstance(scorer, DetectorScorer)
            found.append(scorer.score(bars, first, progress) if alone else next(shared))
        except Exception as error:
            found.append(error)
    return found
