"""Predictions as scores. They stand apart, so that detectors load none of this."""

from aita_obs.signals.predicting._forecast import ForecastScorer
from aita_obs.signals.predicting._walk_forward import PredictorScorer

__all__ = ["ForecastScorer", "PredictorScorer"]
