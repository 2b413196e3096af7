"""Several models on the same bars, each as it would score alone."""

from collections.abc import Sequence

from aita_obs.core import Progress
from aita_obs.market import Bars
from aita_obs.signals._detector import DetectorGroup, DetectorScorer, Outcome
from aita_obs.signals._scorer import Scorer


class ScorerSet:
    """Scorers, of which the detectors with equal features and settings share work."""

    def __init__(self, scorers: Sequence[Scorer]) -> None:
        self._others: dict[int, Scorer] = {}
        self._groups: list[tuple[list[int], DetectorGroup]] = []
        detectors: dict[int, DetectorScorer] = {}
        for number, scorer in enumerate(scorers):
            if isinstance(scorer, DetectorScorer):
                detectors[number] = scorer
            else:
                self._others[number] = scorer
        while detectors:
            leader = next(iter(detectors.values()))
            numbers = [n for n, other in detectors.items() if _alike(leader, other)]
            members = [detectors.pop(number).detector for number in numbers]
            group = DetectorGroup(members, leader.features, leader.settings)
            self._groups.append((numbers, group))

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Outcome]:
        """Return each scorer's folds, or the error that stopped it alone."""
        outcomes: dict[int, Outcome] = {}
        for numbers, group in self._groups:
            try:
                found = group.score(bars, first, progress)
            except Exception as error:
                found = [error] * len(numbers)
            outcomes.update(zip(numbers, found, strict=True))
        for number, scorer in self._others.items():
            try:
                outcomes[number] = scorer.score(bars, first, progress)
            except Exception as error:
                outcomes[number] = error
        return [outcomes[number] for number in sorted(outcomes)]


def _alike(one: DetectorScorer, other: DetectorScorer) -> bool:
    return one is other or (
        one.settings == other.settings
        and one.detector.thread_safe == other.detector.thread_safe
        and one.features == other.features
    )
