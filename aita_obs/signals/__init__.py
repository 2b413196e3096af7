"""What a model is, and the way from its scores to flags, sides and weights."""

from aita_obs.signals._bursts import Bursts, burst_scores, side_bursts
from aita_obs.signals._detector import DetectorModel, DetectorScorer
from aita_obs.signals._direction import momentum, sides
from aita_obs.signals._ensemble import ENSEMBLE_RULES, Ensemble
from aita_obs.signals._flag_notes import flag_notes
from aita_obs.signals._function import FunctionModel
from aita_obs.signals._learnt import Learnt, load_model
from aita_obs.signals._matching import match_to_bars
from aita_obs.signals._model import BoundModel, Model, WarmUp, recipe_of
from aita_obs.signals._positions import Positions, vetoed
from aita_obs.signals._scorer import (
    FoldScores,
    NoScorer,
    Scorer,
    join_scores,
)
from aita_obs.signals._supplied import SuppliedModel
from aita_obs.signals._thresholds import Flags, flag, percentile_buckets
from aita_obs.signals._together import ScorerSet

__all__ = [
    "ENSEMBLE_RULES",
    "BoundModel",
    "Bursts",
    "DetectorModel",
    "DetectorScorer",
    "Ensemble",
    "Flags",
    "FoldScores",
    "FunctionModel",
    "Learnt",
    "Model",
    "NoScorer",
    "Positions",
    "Scorer",
    "ScorerSet",
    "SuppliedModel",
    "WarmUp",
    "burst_scores",
    "flag",
    "flag_notes",
    "join_scores",
    "load_model",
    "match_to_bars",
    "momentum",
    "percentile_buckets",
    "recipe_of",
    "side_bursts",
    "sides",
    "vetoed",
]
