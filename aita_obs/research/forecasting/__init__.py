"""Anomaly labels, and how well classifiers predict them."""

from aita_obs.predictors import Predictor, predictor
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.research.forecasting._functions import forecast, labels
from aita_obs.research.forecasting._listing import Listing
from aita_obs.research.forecasting._model import ForecastModel

__all__ = [
    "Forecast",
    "ForecastModel",
    "Listing",
    "Predictor",
    "forecast",
    "labels",
    "predictor",
]
