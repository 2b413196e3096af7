"""From bars to scores, from scores to flags, and from flags to sides."""

from aita_obs.signals._direction import sides
from aita_obs.signals._function import FunctionScorer
from aita_obs.signals._matching import match_to_bars
from aita_obs.signals._scorer import Scorer, Stretch, join_scores, stretch_from
from aita_obs.signals._supplied import SuppliedScorer
from aita_obs.signals._thresholds import Flags, flag, percentile_levels
from aita_obs.signals._walk_forward import DetectorScorer

__all__ = [
    "DetectorScorer",
    "Flags",
    "FunctionScorer",
    "Scorer",
    "Stretch",
    "SuppliedScorer",
    "flag",
    "join_scores",
    "match_to_bars",
    "percentile_levels",
    "sides",
    "stretch_from",
]
