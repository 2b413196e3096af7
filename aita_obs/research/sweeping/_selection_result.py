"""What a walk-forward selection returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import (
    BLUE,
    ORANGE,
    Chart,
    Document,
    Finding,
    Line,
    Mark,
    Panel,
    Remarks,
    Rule,
    Table,
    show,
)
from aita_obs.research.sweeping._wording import RANKED_BY, setting_text


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Reportable):
    """The setting chosen for each stretch, beside the best in hindsight.

    Attributes
    ----------
    table : DataFrame
        A row per traded stretch: its dates, the sweep's `row` and settings, the figure
        it was `chosen_on`, and the `net_return_pct` it then made. Where no row had a
        figure, nothing is traded.
    returns : DataFrame
        Daily net returns, `walk_forward` and `hindsight`, from the second stretch on.
    summary : mapping
        The return and Sharpe of both on those dates, and how the choice was made.
    record : callable
        Returns the sweep's run.json, given more recipe keys.
    """

    table: pd.DataFrame
    returns: pd.DataFrame
    summary: Mapping[str, Any]
    record: Callable[[Mapping[str, Any] | None], Mapping[str, Any]]

    @property
    def equity(self) -> pd.DataFrame:
        """Both curves at the end of each date, starting from 1."""
        return (1 + self.returns).cumprod()

    def document(self) -> Document:
        caveats = self.summary["caveats"]
        return Document(
            title="Walk-forward selection",
            subtitle=[self._method],
            caveats=caveats,
            blocks=[
                Finding([self._takeaway]),
                self._chart(),
                Table(self._rows),
                Remarks(warnings=caveats.values()),
            ],
        )

    def _chart(self) -> Chart:
        # Each date's equity is that of its end.
        equity = self.equity
        gains = 100 * (equity.set_axis(equity.index + pd.Timedelta(days=1)) - 1)
        gains = pd.concat([0 * gains[:1].set_axis(equity.index[:1]), gains])
        marks: list[Mark] = [
            Rule("", 0),
            *(Rule("", x, dashed=True, on_index=True) for x in self.table["from"]),
            Line("Walk-forward", gains["walk_forward"], BLUE, width=2),
            Line("Best in hindsight", gains["hindsight"], ORANGE),
        ]
        panel = Panel("Net return, %", marks, height=2.8)
        return Chart([panel], "A dashed line starts each stretch.")

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        return Files(label="selection", record=self.record(recipe), tables=self.tables)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The stretches and the curves, as they are saved."""
        # A table travels without its report, so it carries the two gravest caveats.
        labels = {"simulated": "simulated", "uses_future": "uses the future"}
        marks = {x: True for x in labels if labels[x] in self.summary["caveats"]}
        return {
            "selection": self.table.assign(**marks),
            "equity": self.equity.reset_index().assign(**marks),
        }

    @property
    def _rows(self) -> pd.DataFrame:
        """Each traded stretch, with its settings as text."""
        turns = self.table
        shown = {name: turns[name].map(setting_text) for name in turns.columns[3:-2]}
        shown[f"Chosen on, {RANKED_BY[self.summary['by']]}"] = turns["chosen_on"]
        shown["Then made, %"] = turns["net_return_pct"]
        dates = turns["from"].dt.strftime("%Y-%m-%d").rename("From")
        return pd.DataFrame({"Row": turns["row"], **shown}).set_index(dates)

    @property
    def _method(self) -> str:
        summary = self.summary
        judged = (
            "all earlier stretches" if summary["anchored"] else "the stretch before"
        )
        return (
            f"The dates are cut into {summary['stretches']} stretches. Each but the "
            f"first trades the row with the best {RANKED_BY[summary['by']]} on "
            f"{judged}, starting and ending flat."
        )

    @property
    def _takeaway(self) -> str:
        walked, best = (
            f"{show(self.summary[f'{name}_net_return_pct'], '+,.2f')}% "
            f"(Sharpe {show(self.summary[f'{name}_sharpe'])})"
            for name in ("walk_forward", "hindsight")
        )
        return (
            f"Choosing as time went made {walked}. On the same dates the best in "
            f"hindsight, row {self.summary['hindsight_row']:,}, made {best}."
        )
