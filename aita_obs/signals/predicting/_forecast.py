"""Probabilities that were computed beforehand, as scores."""

import numpy as np
import pandas as pd

from aita_obs.core import Progress, Settings
from aita_obs.features import matches
from aita_obs.market import Bars
from aita_obs.signals import Stretch, stretch_from


class ForecastScorer:
    """Serves each probability on the bar before the one that it predicts.

    A signal at that bar's close is filled at the predicted bar's open.

    Parameters
    ----------
    probabilities : Series
        Finite, on a sorted and unique index of the bars predicted.
    bar_times : int64 array
        Every bar's stamp, by which the bar before is found across a gap.
    earlier : array
        Probabilities from before the first, which let the threshold start at once.
    native : float
        The level for `threshold="native"`.
    """

    def __init__(
        self,
        probabilities: pd.Series,
        bar_times: np.ndarray,
        earlier: np.ndarray,
        native: float,
        settings: Settings,
    ) -> None:
        predicted, place = matches(probabilities.index.as_unit("ns").asi8, bar_times)
        self._time = bar_times[place[place > 0] - 1]
        self._values = probabilities.to_numpy()[predicted[place > 0]]
        self._earlier, self._native, self._causal = earlier, native, settings.causal

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        scores = np.full(len(bars) - first, np.nan)
        ours, theirs = matches(bars.time[first:], self._time)
        scores[ours] = self._values[theirs]
        passed = self._values[: np.searchsorted(self._time, bars.time[first])]
        before = np.append(self._earlier, passed) if self._causal else np.empty(0)
        return [stretch_from(first, scores, before, native=self._native)]
