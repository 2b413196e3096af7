"""What an audit returns."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Block, Chart, Document
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research.auditing._charts import panels
from aita_obs.research.auditing._data import AuditData
from aita_obs.research.auditing._document import describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Audit(AuditData, Reportable):
    """A verdict, and the evidence for it. `AuditData` lists what it holds."""

    def plot(self) -> "Figure":
        """Draw a chart for each table that has one."""
        return self._plotted(self._chart(), says=self.sentence)

    def document(self) -> Document:
        return describe(self)

    def blocks(self) -> Iterator[Block]:
        # The verdict is the first line that the command prints.
        heading, verdict, *rest = super().blocks()
        yield from (verdict, heading, *rest)

    def _chart(self) -> Chart:
        return Chart(list(panels(self).values()))

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        name = self.summary["model"]
        own = dict(self.result.recipe) if self.result else {"model": name}
        if not recipe:
            # A caller's recipe may hold the search itself, which must not count twice.
            own["trials"] = self.summary["tried"] - 1
        tables = {"summary": pd.DataFrame([self.summary]), **self.tables}
        for rows in tables.values():
            if self.summary["simulated"]:
                rows["simulated"] = True
            if "uses_future" in rows:
                rows["uses_future"] = [
                    "not verified" if value is None else value
                    for value in rows["uses_future"]
                ]
        return Files(
            label=f"audit-{name}",
            record=run_record(self.bars, self.settings, with_given(own, recipe)),
            tables=tables,
        )
