"""A forecast as a model that a backtest can trade."""

from dataclasses import dataclass

import numpy as np

from aita_obs.core import InputError, Progress, Settings
from aita_obs.features import matches
from aita_obs.market import Bars, show_interval
from aita_obs.predictors import FALLS
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.signals import FoldScores, Model, Scorer


@dataclass(frozen=True, eq=False)
class ForecastModel(Model):
    """Scores each bar with a forecast's probability for the next one."""

    forecast: Forecast

    supplied = True

    @property
    def name(self) -> str:
        return self.forecast.name

    @property
    def verified(self) -> bool:
        return self.forecast.verified

    @property
    def predicts_falls(self) -> bool:
        return self.forecast.target in FALLS

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        return _ForecastScorer(self.forecast, bars, settings)


class _ForecastScorer(Scorer):
    """Serves each probability on the bar before the one that it predicts.

    A signal at that bar's close is filled at the predicted bar's open.
    """

    def __init__(self, forecast: Forecast, bars: Bars, settings: Settings) -> None:
        origin, probabilities = forecast.origin, forecast.probabilities.dropna()
        if (own := origin.moves.bars.metadata.interval_ns) != bars.metadata.interval_ns:
            raise InputError(
                f"The forecast is for bars of {show_interval(own)}, and these last "
                f"{show_interval(bars.metadata.interval_ns)}. Trade it on its own bars."
            )
        self.notes = (
            f"The forecast covers {probabilities.index[0]:%Y-%m-%d %H:%M} to "
            f"{probabilities.index[-1]:%Y-%m-%d %H:%M}. Each probability is the score "
            "of the bar before the one that it predicts.",
        )
        if settings.causal and "open" not in bars.columns:
            late = "The data has no opens, so orders fill as the predicted bar closes."
            self.notes = (late, *self.notes)
        # The fit's probabilities for the end of training start the threshold, unless
        # the user has put scores of another scale, or of earlier bars, in their place.
        earlier = np.empty(0)
        if probabilities.between(0, 1).all():
            count, first = settings.threshold_scores, probabilities.index[0]
            earlier = origin.earlier_probabilities(count, first)
        # Among every bar's stamp, the bar before is found even across a gap.
        times = np.union1d(origin.moves.bars.time, bars.time)
        predicted, place = matches(probabilities.index.as_unit("ns").asi8, times)
        self._time = times[place[place > 0] - 1]
        self._all = np.append(earlier, probabilities.to_numpy()[predicted[place > 0]])
        self._n_earlier = len(earlier)
        self._native, self._causal = forecast.threshold, settings.causal

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        low, high = np.searchsorted(self._time, [bars.time[first], bars.time[-1] + 1])
        ours, theirs = matches(bars.time[first:], self._time[low:high])
        before, later = np.split(self._all, [self._n_earlier + low])
        scores = np.full(len(bars) - first, np.nan)
        scores[ours] = later[theirs]
        earlier = before if self._causal else np.empty(0)
        return [
            FoldScores(first=first, scores=scores, earlier=earlier, native=self._native)
        ]
