"""Scores from a user's function of the bars, checked for look-ahead."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Settings
from aita_obs.market import Bars
from aita_obs.signals._matching import match_to_bars
from aita_obs.signals._scorer import Stretch, stretch_from

_EVEN_CUTS = 6
_CUTS_AT_PEAKS = 4


class FunctionScorer:
    """Calls a function with the bar table, and takes a score for each bar from it."""

    def __init__(
        self, function: Callable[[pd.DataFrame], Any], name: str, settings: Settings
    ) -> None:
        self.function = function
        self.name = name
        self.settings = settings
        self._subject = f"The score function {name}".removesuffix(" function")
        self._checked_bars = 0

    def score(self, bars: Bars, first: int, progress: Progress) -> list[Stretch]:
        scores = self._call(bars)
        # Growing bars are checked again each time they double.
        if self.settings.causal and len(bars) >= 2 * self._checked_bars:
            self._refuse_look_ahead(bars, scores, progress)
            self._checked_bars = len(bars)
        return [stretch_from(first, scores[first:], scores[:first])]

    def _call(self, bars: Bars) -> np.ndarray:
        try:
            returned = self.function(bars.table())
        except Exception as error:
            raise InputError(
                f"{self._subject} failed on {len(bars):,} bars with "
                f"{type(error).__name__}: {error}. It must accept the bar table, whole "
                f"or cut short, whose columns are {', '.join(bars.columns)}."
            ) from error
        if not isinstance(getattr(returned, "index", None), pd.DatetimeIndex):
            if np.shape(returned) not in [(len(bars),), (len(bars), 1)]:
                raise InputError(
                    f"{self._subject} returned shape "
                    f"{np.shape(returned)}. Return one score for each of the "
                    f"{len(bars):,} bars, or a Series indexed by time."
                )
            returned = pd.Series(np.ravel(returned), index=bars.index)
        table = pd.DataFrame(returned)
        if table.shape[1] != 1:
            raise InputError(
                f"{self._subject} returned {table.shape[1]} columns. "
                "Return a single Series."
            )
        if table.isna().all(axis=None):
            return np.full(len(bars), np.nan)
        # Taking stamps as bars is safe here: truncation shows up any that come early.
        stamps = self.settings.score_stamps or "bar"
        return match_to_bars(table, bars, stamps, "scores")[0][:, 0]

    def _refuse_look_ahead(
        self, bars: Bars, scores: np.ndarray, progress: Progress
    ) -> None:
        cuts = _cuts(scores, self.settings)
        for done, cut in enumerate(cuts):
            changed = _differences(self._call(bars[:cut]), scores[:cut])
            if len(changed) and len(_differences(self._call(bars), scores)):
                raise InputError(
                    f"{self._subject} gives different scores for the "
                    "same bars, so it cannot be checked for look-ahead. Seed it."
                )
            if len(changed):
                raise InputError(
                    f"{self._subject} looks ahead: its score for "
                    f"{bars.index[changed[0]]} changes when the bars after "
                    f"{bars.index[cut - 1]} are cut off. Use only past bars: no "
                    "negative shift, centred window or whole-sample mean, rank or fit."
                )
            progress(f"Checking {self.name} for look-ahead", done + 1, len(cuts))


def _cuts(scores: np.ndarray, settings: Settings) -> list[int]:
    """Choose how many bars each truncated run keeps."""
    scored = np.flatnonzero(~np.isnan(scores[:-1]))
    # A function may need some bars to run at all; the first scores cannot trade.
    scored = scored[min(settings.min_scores, len(scored) // 2) :]
    if not len(scored):
        return []
    # Irregular places do not line up with the hours or days that a function may group
    # by. Peaks catch a score that peeks only now and then, on the bars that trade.
    places = (np.arange(_EVEN_CUTS) * 0.618034 % 1 * len(scored)).astype(int)
    peaks = np.argsort(scores[scored], kind="stable")[-_CUTS_AT_PEAKS:]
    return sorted({int(bar) + 1 for bar in scored[[*places, *peaks, -1]]})


def _differences(scores: np.ndarray, expected: np.ndarray) -> np.ndarray:
    known = expected[~np.isnan(expected)]
    rounding = 1e-9 * np.median(np.abs(known)) if len(known) else 0
    same = np.isclose(scores, expected, rtol=1e-9, atol=rounding, equal_nan=True)
    return np.flatnonzero(~same)
