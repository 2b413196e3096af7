"""Predictions as scores. They stand apart, so that detectors load none of this."""

from aita_obs.signals.predicting._inputs import (
    THREE_LABELS,
    bars_of,
    second_listing,
    source_of,
)
from aita_obs.signals.predicting._model import PredictorModel
from aita_obs.signals.predicting._own_labels import LabelModel

__all__ = [
    "THREE_LABELS",
    "LabelModel",
    "PredictorModel",
    "bars_of",
    "second_listing",
    "source_of",
]
