"""The ETP paper's anomaly labels, and classifiers that predict them."""

from aita_obs.predictors._classifiers import CLASSIFIERS, HYPERPARAMETERS
from aita_obs.predictors._features import (
    FEATURE_SETS,
    MODES,
    FeatureTable,
    feature_notes,
)
from aita_obs.predictors._fit import Fit, can_learn, examples, too_few_to_fit
from aita_obs.predictors._labels import TARGETS, LabelRules, Labels, no_second_listing
from aita_obs.predictors._metrics import (
    auc,
    auc_interval,
    best_threshold,
    precision_recall,
)
from aita_obs.predictors._predictor import Predictor, checked_features, predictor

__all__ = [
    "CLASSIFIERS",
    "FEATURE_SETS",
    "HYPERPARAMETERS",
    "MODES",
    "TARGETS",
    "FeatureTable",
    "Fit",
    "LabelRules",
    "Labels",
    "Predictor",
    "auc",
    "auc_interval",
    "best_threshold",
    "can_learn",
    "checked_features",
    "examples",
    "feature_notes",
    "no_second_listing",
    "precision_recall",
    "predictor",
    "too_few_to_fit",
]
