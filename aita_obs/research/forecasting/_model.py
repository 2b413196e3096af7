"""A forecast as a model that a backtest can trade."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import InputError, Settings
from aita_obs.market import Bars, show_interval
from aita_obs.predictors import FALLS
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.signals import Model, Scorer
from aita_obs.signals.predicting import ForecastScorer


@dataclass(frozen=True, eq=False)
class ForecastModel(Model):
    """Scores each bar with a forecast's probability for the next one."""

    forecast: Forecast

    @property
    def name(self) -> str:
        return self.forecast.name

    @property
    def verified(self) -> bool:
        return self.forecast.verified

    @property
    def supplied(self) -> bool:
        return True

    @property
    def predicts_falls(self) -> bool:
        return self.forecast.target in FALLS

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        forecast = self.forecast
        origin, probabilities = forecast.origin, forecast.probabilities.dropna()
        if (own := origin.moves.bars.about.interval_ns) != bars.about.interval_ns:
            raise InputError(
                f"The forecast is for bars of {show_interval(own)}, and these last "
                f"{show_interval(bars.about.interval_ns)}. Trade it on its own bars."
            )
        # The fit's probabilities for the end of training start the threshold, unless
        # the user has put scores of another scale, or of earlier bars, in their place.
        earlier = np.empty(0)
        if probabilities.between(0, 1).all():
            count, first = settings.threshold_scores, probabilities.index[0]
            earlier = origin.earlier_probabilities(count, first)
        notes: tuple[str, ...] = (
            f"The forecast covers {probabilities.index[0]:%Y-%m-%d %H:%M} to "
            f"{probabilities.index[-1]:%Y-%m-%d %H:%M}. Each probability is the score "
            "of the bar before the one that it predicts.",
        )
        if settings.causal and "open" not in bars.columns:
            late = "The data has no opens, so orders fill as the predicted bar closes."
            notes = (late, *notes)
        times = np.union1d(origin.moves.bars.time, bars.time)
        return ForecastScorer(
            probabilities, times, earlier, forecast.threshold, settings, notes
        )
