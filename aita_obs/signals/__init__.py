"""From bars to scores, from scores to flags, and from flags to sides."""

from aita_obs.signals._direction import momentum, sides
from aita_obs.signals._ensemble import ENSEMBLE_RULES, WEIGHT_SETTINGS, EnsembleScorer
from aita_obs.signals._function import FunctionScorer
from aita_obs.signals._matching import Supplied, match_to_bars
from aita_obs.signals._scorer import Scorer, Stretch, join_scores, stretch_from
from aita_obs.signals._supplied import SuppliedScorer
from aita_obs.signals._thresholds import Flags, flag, grade
from aita_obs.signals._together import score_each
from aita_obs.signals._walk_forward import DetectorScorer

__all__ = [
    "ENSEMBLE_RULES",
    "WEIGHT_SETTINGS",
    "DetectorScorer",
    "EnsembleScorer",
    "Flags",
    "FunctionScorer",
    "Scorer",
    "Stretch",
    "Supplied",
    "SuppliedScorer",
    "flag",
    "grade",
    "join_scores",
    "match_to_bars",
    "momentum",
    "score_each",
    "sides",
    "stretch_from",
]
