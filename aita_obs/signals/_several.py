"""Several models on the same bars."""

from collections.abc import Sequence

from aita_obs.core import Progress
from aita_obs.market import Bars
from aita_obs.signals._scorer import Scorer, Stretch


def score_each(
    scorers: Sequence[Scorer], bars: Bars, first: int, progress: Progress
) -> list[list[Stretch] | Exception]:
    """Return each scorer's stretches, or the error that stopped it alone."""
    found: list[list[Stretch] | Exception] = []
    for scorer in scorers:
        try:
            found.append(scorer.score(bars, first, progress))
        except Exception as error:
            found.append(error)
    return found
