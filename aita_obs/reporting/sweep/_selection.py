"""The walk-forward selection among a sweep's rows, as reporting sees it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.reporting.sweep._swept import RANKED_BY, setting_text
from aita_obs.reporting.text import Block, Heading, Remarks, Table, View, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Walked(View):
    """The traded stretches, both curves of daily equity from 1, and their figures."""

    turns: pd.DataFrame
    equity: pd.DataFrame
    summary: Mapping[str, Any]

    @property
    def rows(self) -> pd.DataFrame:
        """Each traded stretch, with its settings as text."""
        turns = self.turns
        shown = {name: turns[name].map(setting_text) for name in turns.columns[3:-2]}
        shown[f"Chosen on, {RANKED_BY[self.summary['by']]}"] = turns["chosen_on"]
        shown["Then made, %"] = turns["net_return_pct"]
        dates = turns["from"].dt.strftime("%Y-%m-%d").rename("From")
        return pd.DataFrame({"Row": turns["row"], **shown}).set_index(dates)

    @property
    def method(self) -> str:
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
    def takeaway(self) -> str:
        walked, best = (
            f"{show(self.summary[f'{name}_net_return_pct'], '+,.2f')}% "
            f"(Sharpe {show(self.summary[f'{name}_sharpe'])})"
            for name in ("walk_forward", "hindsight")
        )
        return (
            f"Choosing as time went made {walked}. On the same dates the best in "
            f"hindsight, row {self.summary['hindsight_row']:,}, made {best}."
        )

    def blocks(self) -> Iterator[Block]:
        yield Heading("Walk-forward selection", [self.method])
        yield Table(self.rows)
        yield Heading(self.takeaway)
        yield Remarks(warnings=self.summary["caveats"].values())

    def plot(self) -> "Figure":
        from aita_obs.reporting.sweep._charts import plot_selection

        return plot_selection(self)
