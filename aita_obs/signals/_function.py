"""A user's function of the bars, checked for look-ahead."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData
from aita_obs.market import Bars, is_users_column
from aita_obs.signals._matching import match_to_bars
from aita_obs.signals._model import Model
from aita_obs.signals._scorer import FoldScores, Scorer

_EVEN_CUTS = 6
_CUTS_AT_PEAKS = 4


@dataclass(frozen=True, eq=False)
class FunctionModel(Model):
    """A function that gives each bar a "score" or, as `what` may say, a "weight"."""

    function: Callable[[pd.DataFrame], Any]
    what: str = "score"

    supplied = True
    optional_settings = frozenset({"score_stamps"})

    @property
    def name(self) -> str:
        return function_name(self.function)

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        return FunctionScorer(BarFunction(self.function, self.what, settings))


class FunctionScorer(Scorer):
    """Takes each bar's score from a function."""

    def __init__(self, function: "BarFunction") -> None:
        self._function = function

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        function = self._function
        before, scores = np.split(function.checked(bars, progress)[:, 0], [first])
        doubts = function.doubts
        return [FoldScores.of(first, scores, before, notes=doubts, verified=not doubts)]


class BarFunction:
    """Calls a function with the bar table, and takes a row for each bar from it.

    Parameters
    ----------
    what : {"score", "weight", "label", "feature"}
        What it returns. Only features may have several columns.
    horizon : int
        How many later bars a value may depend on.

    Attributes
    ----------
    names : tuple of str
        The columns that it last returned.
    doubts : tuple of str
        Why cutting the bars short cannot verify it, if that is so.
    """

    def __init__(
        self,
        function: Callable[[pd.DataFrame], Any],
        what: str,
        settings: Settings,
        horizon: int = 0,
    ) -> None:
        self._function, self._what = function, what
        self._settings, self._horizon = settings, horizon
        self._name = function_name(function)
        named = "" if self._name == "function" else f" {self._name}"
        self._subject = f"The {what} function{named}"
        self._checked_bars = 0
        self.names: tuple[str, ...] = ()
        self.doubts: tuple[str, ...] = ()

    def checked(self, bars: Bars, progress: Progress) -> np.ndarray:
        """Return shape (n_bars, n_columns), or refuse a function that looks ahead."""
        values = self.call(bars)
        if self.is_due(bars):
            self._refuse_look_ahead(bars, values, progress)
            self.doubts = self._find_doubts(bars, values)
            self._checked_bars = len(bars)
        return values

    def is_due(self, bars: Bars) -> bool:
        """Say if a check is due. Growing bars are checked each time they double."""
        return self._settings.causal and len(bars) >= 2 * self._checked_bars

    def call(self, bars: Bars) -> np.ndarray:
        """Return shape (n_bars, n_columns), unchecked. Infinite values become NaN."""
        try:
            returned = self._function(bars.table())
        except Exception as error:
            # A function may need some bars to run at all, so a live run waits.
            early = len(bars) <= self._settings.min_scores
            raise (TooLittleData if early else InputError)(
                f"{self._subject} failed on {len(bars):,} bars with "
                f"{type(error).__name__}: {error}. It must accept the bar table, whole "
                f"or cut short, whose columns are {', '.join(bars.columns)}."
            ) from error
        if isinstance(getattr(returned, "index", None), pd.DatetimeIndex):
            table = pd.DataFrame(returned)
            # The function was given stamps in UTC, and may have dropped the zone.
            table = table if table.index.tz else table.tz_localize("UTC")
        elif np.ndim(returned) in (1, 2) and len(returned) == len(bars):
            table = pd.DataFrame(returned).set_axis(bars.index)
        else:
            raise InputError(
                f"{self._subject} returned shape {np.shape(returned)}. Return one "
                f"{self._what} for each of the {len(bars):,} bars, or a Series indexed "
                "by time."
            )
        if table.shape[1] != 1 and self._what != "feature":
            raise InputError(
                f"{self._subject} returned {table.shape[1]} columns. "
                "Return a single Series."
            )
        self.names = tuple(map(str, table.columns))
        if table.isna().all(axis=None):
            return np.full((len(bars), table.shape[1]), np.nan)
        # Taking stamps as bars is safe here: truncation shows up any that come early.
        stamps = self._settings.score_stamps if self._what != "label" else None
        return match_to_bars(table, bars, stamps or "bar", f"{self._what}s")[0]

    def _refuse_look_ahead(
        self, bars: Bars, values: np.ndarray, progress: Progress
    ) -> None:
        cuts = _cuts(values[: max(len(bars) - self._horizon, 0), 0], self._settings)
        for done, known in enumerate(cuts, 1):
            cut = known + self._horizon
            changed = _differences(self.call(bars[:cut])[:known], values[:known])
            if len(changed) and len(_differences(self.call(bars), values)):
                raise InputError(
                    f"{self._subject} gives different {self._what}s for the same "
                    "bars, so it cannot be checked for look-ahead. Seed it."
                )
            if len(changed):
                raise self._looks_ahead(bars.index[changed[0]], bars.index[cut - 1])
            progress(f"Checking {self._name} for look-ahead", done, len(cuts))

    def _looks_ahead(self, changed: pd.Timestamp, cut: pd.Timestamp) -> InputError:
        evidence = (
            f"its {self._what} for {changed} changes when the bars after {cut} are "
            "cut off"
        )
        if self._horizon:
            return InputError(
                f"{self._subject} looks ahead further than horizon={self._horizon}: "
                f"{evidence}. Raise horizon to the number of later bars that a label "
                "needs, and use no whole-sample mean, rank or quantile in it."
            )
        return InputError(
            f"{self._subject} looks ahead: {evidence}. Use only past bars: no "
            "negative shift, centred window or whole-sample mean, rank or fit."
        )

    def _find_doubts(self, bars: Bars, values: np.ndarray) -> tuple[str, ...]:
        """Say if the values come from data that cutting the bars short leaves whole."""
        known = values[~np.isnan(values)]
        if not len(known) or known.min() == known.max():
            return ()
        own = [name for name in bars.columns if is_users_column(name)]
        if own and self._depends_on(own, bars, values):
            cause = f"reads a column of your own (of {', '.join(own)})"
        elif not self._depends_on(bars.columns, bars, values, count_missing=False):
            cause = f"gives the same {self._what}s whatever the bars' values"
        else:
            return ()
        return (
            f"{self._subject} {cause}, so cutting the bars short cannot show whether "
            "it uses the future. It is not verified.",
        )

    def _depends_on(
        self,
        names: Collection[str],
        bars: Bars,
        values: np.ndarray,
        count_missing: bool = True,
    ) -> bool:
        """Tell whether moving these columns to other bars changes any value."""
        # The shift is irregular, so that no daily pattern lands on itself.
        shift = int(len(bars) * 0.381966) or 1
        moved = {name: np.roll(bars.columns[name], shift) for name in names}
        try:
            found = self.call(replace(bars, columns={**bars.columns, **moved}))
        except InputError:
            return True
        if not count_missing:
            found = np.where(np.isnan(found + values), values, found)
        return len(_differences(found, values)) > 0


def function_name(function: Callable[..., Any]) -> str:
    name = str(getattr(function, "__name__", "function"))
    return name.replace("<lambda>", "function")


def _cuts(values: np.ndarray, settings: Settings) -> list[int]:
    """Choose how many values each truncated run must give again."""
    known = np.flatnonzero(~np.isnan(values[:-1]))
    # A function may need some bars to run at all, so the first values are passed over.
    known = known[min(settings.min_scores, len(known) // 2) :]
    if not len(known):
        return []
    # Irregular places do not line up with the hours or days that a function may group
    # by. Peaks catch a score that peeks only now and then, on the bars that trade.
    places = (np.arange(_EVEN_CUTS) * 0.618034 % 1 * len(known)).astype(int)
    peaks = np.argsort(values[known], kind="stable")[-_CUTS_AT_PEAKS:]
    # A position or a signed score may peek only where it changes, or on the short side.
    changes = np.flatnonzero(np.diff(values[known])) + 1
    turns = changes[places * len(changes) // len(known)] if len(changes) else changes
    rare = turns if len(changes) < len(known) // 2 else ()
    chosen = [*places, *peaks, *rare, values[known].argmin(), -1]
    return sorted({int(bar) + 1 for bar in known[np.array(chosen)]})


def _differences(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the bars on which two tables differ by more than rounding."""
    if values.shape != expected.shape:
        return np.arange(len(expected))
    differs = np.zeros(len(expected), np.bool_)
    for ours, theirs in zip(values.T, expected.T, strict=True):
        known = theirs[~np.isnan(theirs)]
        rounding = 1e-9 * np.median(np.abs(known)) if len(known) else 0
        differs |= ~np.isclose(ours, theirs, rtol=1e-9, atol=rounding, equal_nan=True)
    return np.flatnonzero(differs)
