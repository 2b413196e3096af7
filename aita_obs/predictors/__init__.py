"""The ETP paper's anomaly labels, and estimators of those or of a user's own."""

from aita_obs.predictors._classifiers import CLASSIFIERS
from aita_obs.predictors._examples import Examples
from aita_obs.predictors._features import (
    FEATURE_SETS,
    MODES,
    FeatureTable,
    feature_notes,
)
from aita_obs.predictors._fit import Fit, Ranker, Standardiser
from aita_obs.predictors._labels import (
    FALLS,
    TARGETS,
    LabelRules,
    Labels,
    no_second_listing,
)
from aita_obs.predictors._metrics import (
    auc,
    auc_gain_interval,
    auc_interval,
    best_threshold,
    precision_recall,
)
from aita_obs.predictors._own_labels import FittedEstimator, LabelPredictor
from aita_obs.predictors._predictor import Predictor, checked_features, predictor
from aita_obs.predictors._rules import simple_rules

__all__ = [
    "CLASSIFIERS",
    "FALLS",
    "FEATURE_SETS",
    "MODES",
    "TARGETS",
    "Examples",
    "FeatureTable",
    "Fit",
    "FittedEstimator",
    "LabelPredictor",
    "LabelRules",
    "Labels",
    "Predictor",
    "Ranker",
    "Standardiser",
    "auc",
    "auc_gain_interval",
    "auc_interval",
    "best_threshold",
    "checked_features",
    "feature_notes",
    "no_second_listing",
    "precision_recall",
    "predictor",
    "simple_rules",
]
