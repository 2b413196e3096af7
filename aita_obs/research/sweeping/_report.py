"""What a sweep returns."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aita_obs.core import Progress, TooLittleData, choose, no_progress, user_path
from aita_obs.reporting import Files, Reportable, check_output
from aita_obs.reporting.document import Chart, Document
from aita_obs.research.sweeping._data import SweepData
from aita_obs.research.sweeping._document import describe, sweep_tables
from aita_obs.research.sweeping._heat_maps import heat_map
from aita_obs.research.sweeping._record import sweep_record
from aita_obs.research.sweeping._selection import select
from aita_obs.research.sweeping._selection_result import Selection

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep(SweepData, Reportable):
    """The summary of every combination, and the means to look into any one."""

    def walk_forward(
        self,
        stretches: int | None = None,
        by: str = "sharpe",
        anchored: bool = False,
        *,
        progress: Progress = no_progress,
    ) -> Selection:
        """Choose the best row on each stretch of dates, and trade it on the next.

        Parameters
        ----------
        stretches : int, optional
            Equal runs of dates, of which the first serves only to choose. By default
            five, or as many as have two dates each.
        by : {"sharpe", "net_return_pct"}
        anchored : bool
            Choose on all the earlier stretches, not only on the last.
        """
        every = self._returns(np.arange(len(self._found.table)), "net", progress)
        return select(self, self._found.dates, every, stretches, by, anchored)

    def plot(
        self, x: str | None = None, y: str | None = None, value: str | None = None
    ) -> "Figure":
        """Draw a heat map of a summary key, as the median over the other settings.

        By default, of Sharpe over the two swept columns with the most values.
        """
        return self._plotted(self._chart(x, y, value))

    def save(
        self,
        out: str | Path | None = None,
        recipe: Mapping[str, Any] | None = None,
        *,
        progress: Progress = no_progress,
    ) -> Path:
        """Write the report and the tables, as `Result.save` does, and return where."""
        check_output(user_path(out) if out else None)
        self._selection(progress)
        return super().save(out, recipe)

    def document(self) -> Document:
        return describe(self, self._selection)

    def _chart(
        self, x: str | None = None, y: str | None = None, value: str | None = None
    ) -> Chart:
        given = [choose("swept column", n, self.swept) for n in (x, y) if n is not None]
        spare = (n for n in [*self.varied, "model"] if n not in given)
        across = given[0] if x is not None else next(spare, "model")
        down = given[-1] if y is not None else next(spare, None)
        if down == "model" and down not in self.swept:
            down = None
        figures = self.table.select_dtypes("number").columns
        shown = choose("figure", value or self.ranked_by, figures)
        return Chart([heat_map(self.table, self.best, across, down, shown)])

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        return Files(
            label="sweep",
            record=sweep_record(self._search, recipe),
            tables=sweep_tables(self, self._selection()),
        )

    def _selection(self, progress: Progress = no_progress) -> Selection | str:
        """Return the report's walk-forward selection, or why there is none."""
        if not self._selected:
            try:
                self._selected.append(self.walk_forward(progress=progress))
            except TooLittleData as error:
                self._selected.append(str(error))
        return self._selected[0]

    @cached_property
    def _selected(self) -> list[Selection | str]:
        return []
