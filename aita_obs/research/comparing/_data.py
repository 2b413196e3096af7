"""What a comparison found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.research._baseline import BASELINE
from aita_obs.research._ranking import overlap, ranked
from aita_obs.research._result import Result


@dataclass(frozen=True, repr=False, eq=False)
class ComparisonData:
    """Models traded over the same bars, from the latest warm-up.

    Attributes
    ----------
    results : mapping of str to Result
    failed : mapping of str to str
        Why each of the other models failed.
    baseline : Result
        No detector: the score is the size of the bar's own return.
    recipe : mapping
        What `run.json` says of the models.
    """

    results: Mapping[str, Result]
    failed: Mapping[str, str]
    baseline: Result
    recipe: Mapping[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        """A row per model, highest edge first.

        Beside the summary keys are the edge's 95% interval, the `verdict` and its
        `p_value`, which allow for the other models, `behind_best` (whether the edge can
        be told from the highest) and, for a model that failed, `error`.
        """
        return self._table.copy(deep=False)

    @property
    def overlap(self) -> pd.DataFrame:
        """Bars flagged by both of two models, over those flagged by either."""
        return self._overlap.copy(deep=False)

    @property
    def ranked(self) -> dict[str, Result]:
        """The `results` in the order of the table."""
        order = [name for name in self._table.index if name in self.results]
        return {name: self.results[name] for name in order}

    @cached_property
    def _table(self) -> pd.DataFrame:
        return ranked(self.results, self.failed)

    @cached_property
    def _overlap(self) -> pd.DataFrame:
        return overlap({**self.results, BASELINE: self.baseline})
