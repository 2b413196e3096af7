"""Predictors and forecasts as models that a backtest can trade."""

from typing import Any

import numpy as np

from aita_obs.core import InputError, Settings
from aita_obs.market import Bars, show_interval
from aita_obs.predictors import (
    Predictor,
    checked_features,
    feature_notes,
    no_second_listing,
)
from aita_obs.research._models import Model
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.research.forecasting._inputs import (
    THREE_LABELS,
    second_listing,
    source_of,
)
from aita_obs.signals.predicting import ForecastScorer, PredictorScorer


def resolve_predictor(
    model: Predictor | Forecast,
    features: Any,
    bars: Bars,
    settings: Settings,
    other: Any,
) -> Model:
    """Bind `model` to `settings`. A predictor's own features and listing come first."""
    if isinstance(model, Forecast):
        return _forecast_model(model, bars, settings)
    features = checked_features(features) if model.features is None else model.features
    source, notes = source_of(features, bars, settings)
    notes += feature_notes(source, bars.columns)
    other, second = other if model.other is None else model.other, None
    notes += model.ignored(source == "extended", paired=other is not None)
    if model.compares_listings and other is not None:
        # A live run starts with a few bars, which the other listing may well lack.
        early = settings.causal and len(bars) < settings.predictor_refit_bars
        second = second_listing(other, bars[:0] if early else bars, settings)
    elif model.target == "CV":
        raise no_second_listing()
    elif model.target == "ANY":
        notes += (THREE_LABELS,)
    if settings.causal:
        notes += (
            f"A predictor fits at each multiple of {settings.predictor_refit_bars:,} "
            "bars (predictor_refit_bars), and has no score before the first.",
        )
    elif model.train_bars != Predictor.train_bars:
        notes += ("train_bars has no effect: this protocol fits on the whole sample.",)
    scorer = PredictorScorer(model, source, second, settings)
    return Model(model.name, scorer, isinstance(source, str), notes)


def _forecast_model(forecast: Forecast, bars: Bars, settings: Settings) -> Model:
    origin, probabilities = forecast.origin, forecast.probabilities.dropna()
    if (own := origin.moves.bars.about.interval_ns) != bars.about.interval_ns:
        raise InputError(
            f"The forecast is for bars of {show_interval(own)}, and these last "
            f"{show_interval(bars.about.interval_ns)}. Trade it on its own bars."
        )
    # The fit's own probabilities for the end of training start the threshold, unless
    # the user has put scores of another scale, or of earlier bars, in their place.
    earlier = np.empty(0)
    if probabilities.between(0, 1).all():
        count, first = settings.threshold_scores, probabilities.index[0]
        earlier = origin.earlier_probabilities(count, first)
    notes = [
        f"The forecast covers {probabilities.index[0]:%Y-%m-%d %H:%M} to "
        f"{probabilities.index[-1]:%Y-%m-%d %H:%M}. Each probability is the score of "
        "the bar before the one that it predicts."
    ]
    if settings.causal and "open" not in bars.columns:
        notes.insert(
            0,
            "The data has no opens, so orders fill as the predicted bar closes.",
        )
    times = np.union1d(origin.moves.bars.time, bars.time)
    scorer = ForecastScorer(probabilities, times, earlier, forecast.threshold, settings)
    return Model(forecast.name, scorer, forecast.verified, (*notes,))
