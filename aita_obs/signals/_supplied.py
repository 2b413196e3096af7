"""Scores that a user supplies as data."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData
from aita_obs.market import Bars
from aita_obs.signals._matching import Supplied
from aita_obs.signals._model import Model
from aita_obs.signals._scorer import FoldScores, ScoreHistory, Scorer


@dataclass(frozen=True, eq=False)
class SuppliedModel(Model):
    """A Series by time, or a DataFrame with a column for each instrument.

    Attributes
    ----------
    what : str
        "scores" or "weights", for messages.
    in_universe : bool
        Whether `values` is one instrument's column, which may be empty.
    """

    values: pd.Series | pd.DataFrame
    what: str = "scores"
    in_universe: bool = False

    verified = False
    optional_settings = frozenset({"score_stamps"})

    @property
    def name(self) -> str:
        if isinstance(self.values, pd.Series):
            return self.what if self.values.name is None else str(self.values.name)
        columns = self.values.columns
        return str(columns[0] if len(columns) == 1 else columns.name or self.what)

    def scorer(self, bars: Bars, settings: Settings) -> Scorer:
        table = pd.DataFrame(self.values)
        if table.shape[1] != 1:
            raise InputError(
                f"A DataFrame of {table.shape[1]} columns is not a model for one "
                f"market. Pass the column that holds the {self.what}, or a universe "
                "with an instrument for each column."
            )
        if self.in_universe and self.values.isna().all():
            raise TooLittleData(f"Its column of {self.what} is empty.")
        supplied = Supplied(table, bars, settings.score_stamps, self.what)
        return SuppliedScorer(supplied, tuple(self.values.attrs.get("notes", ())))

    def for_instrument(self, name: str) -> Self:
        if isinstance(self.values, pd.Series):
            return self
        columns = [str(column) for column in self.values.columns]
        if columns.count(name) != 1:
            raise InputError(
                f"The {self.what} need one column for each instrument, and have "
                f"{columns.count(name)} for {name}. Theirs are: {', '.join(columns)}. "
                "To leave an instrument untraded, give it an empty column."
            )
        column = self.values.iloc[:, columns.index(name)]
        return replace(self, values=column.rename(self.name), in_universe=True)


class SuppliedScorer(Scorer):
    """Serves a column of the user's numbers, matched to the bars by time."""

    def __init__(self, supplied: Supplied, notes: tuple[str, ...]) -> None:
        self.notes = notes
        self._supplied = supplied
        self._history = ScoreHistory()
        self._findings: tuple[str, ...] = ()
        self._checked_bars = 0

    def score(self, bars: Bars, first: int, progress: Progress) -> list[FoldScores]:
        history, last = self._history, len(bars)
        if len(history) < last:
            history.extend(self._supplied.rows(bars, len(history), last)[:, 0])
        # Growing bars are checked again each time they double.
        if last >= 2 * self._checked_bars:
            self._findings = (*self._supplied.check(bars),)
            self._checked_bars = last
        return [history.fold(first, last, notes=self._findings)]
