"""The score that needs no detector."""

import numpy as np

from aita_obs.core import Progress, no_progress
from aita_obs.market import Bars
from aita_obs.research._market import Market
from aita_obs.research._scored import Scored
from aita_obs.research._scored_market import ScoredMarket
from aita_obs.signals import BoundModel, FoldScores, Scorer

BASELINE = "largest moves"


class _LargestMoves(Scorer):
    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        # The first bar has no return, and would put the warm-up one bar behind others.
        sizes = np.append(0, np.abs(bars.returns[1:]))
        return [FoldScores.of(first, sizes[first:], sizes[:first])]


def largest_moves(market: Market) -> ScoredMarket:
    """Score each bar by the size of its own return."""
    model = BoundModel(
        BASELINE, _LargestMoves(), recipe={"python_only": ["the baseline"]}
    )
    scored = [Scored.of(model, window, no_progress) for window in market.windows]
    return ScoredMarket(market, scored)
