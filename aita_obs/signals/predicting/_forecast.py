"""Probabilities that were computed beforehand, as scores."""

import numpy as np
import pandas as pd

from aita_obs.core import Progress, Settings
from aita_obs.features import matches
from aita_obs.market import Bars
from aita_obs.signals._scorer import FoldScores, Scorer


class ForecastScorer(Scorer):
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
        notes: tuple[str, ...],
    ) -> None:
        predicted, place = matches(probabilities.index.as_unit("ns").asi8, bar_times)
        self._time = bar_times[place[place > 0] - 1]
        values = probabilities.to_numpy()[predicted[place > 0]]
        self._all = np.append(earlier, values)
        self._n_earlier = len(earlier)
        self._native, self._causal, self.notes = native, settings.causal, notes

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
