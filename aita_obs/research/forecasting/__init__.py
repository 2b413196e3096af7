"""Anomaly labels, and how well classifiers predict them."""

from aita_obs.predictors import Predictor, predictor
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.research.forecasting._functions import forecast, labels
from aita_obs.research.forecasting._listing import Listing

__all__ = ["Forecast", "Listing", "Predictor", "forecast", "labels", "predictor"]
