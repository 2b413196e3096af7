"""A sweep, as reporting sees it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.core import counted
from aita_obs.engine import RELIABLE_DAYS
from aita_obs.reporting.backtest import NOTABLE_BPS, Run
from aita_obs.reporting.text import (
    Block,
    Heading,
    Remarks,
    Table,
    View,
    show,
    write_csv,
    write_page,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aita_obs.reporting.sweep._selection import Walked

FIGURES = {
    "sharpe": "Sharpe",
    "net_return_pct": "Net return, %",
    "max_drawdown_pct": "Drawdown, %",
    "edge_bps": "Edge, bps",
    "edge_se_bps": "Std. error, bps",
}
_SHOWN_ROWS = 10
RANKED_BY = {"sharpe": "Sharpe", "net_return_pct": "net return"}


@dataclass(frozen=True, kw_only=True)
class Swept(View):
    """What the outputs of a sweep show.

    Attributes
    ----------
    table : DataFrame
        The `swept` columns and the summary keys.
    ranked_by : str
        The column in which the `best` row is highest.
    charged : str
        The best row's costs, in a sentence.
    """

    title: str
    table: pd.DataFrame
    swept: Sequence[str]
    ranked_by: str
    best: int
    charged: str
    notes: Sequence[str]

    @property
    def caveats(self) -> dict[str, str]:
        return sweep_caveats(self.table)

    @property
    def varied(self) -> list[str]:
        """The columns that vary, those with the most values first."""
        values = {name: self.table[name].nunique(dropna=False) for name in self.swept}
        return sorted((n for n in values if values[n] > 1), key=lambda n: -values[n])

    @property
    def leading_rows(self) -> pd.DataFrame:
        """The best rows, best first, with their settings as text."""
        rows = self.table.loc[self.table[self.ranked_by].nlargest(_SHOWN_ROWS).index]
        shown = {name: rows[name].map(setting_text) for name in self.swept}
        shown |= {label: rows[key] for key, label in FIGURES.items()}
        shown["Trades"] = rows["long_trades"] + rows["short_trades"]
        return pd.DataFrame(shown).rename_axis("Row")

    @property
    def ranking_line(self) -> str:
        tried = counted(len(self.table), "combination")
        return f"{tried}; the best by {RANKED_BY[self.ranked_by]} after costs:"

    @property
    def takeaway(self) -> str:
        """How many rows made money, and what being the best of them is worth."""
        tried, gained = len(self.table), int((self.table["net_profit"] > 0).sum())
        if not gained:
            return "No combination made money after costs."
        sentence = (
            f"{gained:,} of {counted(tried, 'combination')} made money after costs."
        )
        if tried == 1:
            return sentence
        return (
            f"{sentence} The best was picked in hindsight, which flatters it: judge "
            "it by walk-forward selection and the cost of searching."
        )

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, [self.ranking_line])
        yield Table(self.leading_rows)
        yield Heading(self.takeaway)
        warnings = self.caveats.values()
        yield Remarks(charged=self.charged, warnings=warnings, notes=self.notes)

    def plot(self, x: str, y: str | None, value: str) -> "Figure":
        """Return a heat map of the median of `value` for each `x` and `y`."""
        from aita_obs.reporting.sweep._charts import plot_sweep

        return plot_sweep(self, x, y, value)

    def write(
        self,
        folder: Path,
        record: Mapping[str, Any],
        *,
        best: Run,
        search: Mapping[str, Any],
        walked: "Walked | str",
    ) -> None:
        """Write the report, the tables and `record` as run.json.

        `search` is the cost of searching, `walked` the selection or why there is none.
        """
        from aita_obs.reporting.sweep._page import sweep_page

        write_page(folder, sweep_page(self, best, search, walked), record)
        future = self.table["uses_future"]
        answers = future.eq(True).map({True: "true", False: "false"})
        rows = self.table.assign(
            uses_future=answers.mask(future.isna(), "not verified")
        )
        write_csv(rows.reset_index(names="row"), folder / "summary.csv")
        if not isinstance(walked, str):
            # A table travels without its report, so it carries the two gravest caveats.
            labels = {"simulated": "simulated", "uses_future": "uses the future"}
            marks = {name: True for name in labels if labels[name] in self.caveats}
            write_csv(walked.turns.assign(**marks), folder / "selection.csv")
            write_csv(
                walked.equity.reset_index().assign(**marks), folder / "equity.csv"
            )


def sweep_caveats(table: pd.DataFrame) -> dict[str, str]:
    """Return the warnings that every output carries: a sentence under each label."""
    future, found = table["uses_future"], {}

    def rows(marked: pd.Series) -> str:
        return "every row" if marked.all() else counted(int(marked.sum()), "row")

    if (marked := table["simulated"]).any():
        found["simulated"] = (
            f"In {rows(marked)} the bars are simulated, and say nothing of a real "
            "market."
        )
    if (marked := future.eq(True)).any():
        found["uses the future"] = (
            f"In {rows(marked)} the protocol uses the future, so nobody could have "
            "traded it."
        )
    if (marked := future.isna()).any():
        found["look-ahead not verified"] = (
            f"In {rows(marked)} look-ahead is not verified: scores or features were "
            "supplied as data."
        )
    if (marked := table["ruined"]).any():
        found["ruined"] = f"In {rows(marked)} the account was ruined."
    owed = table["stop_overshoot_bps"]
    if (marked := owed >= NOTABLE_BPS).any():
        found["stops flatter the edge"] = (
            f"In {rows(marked)} stops fill at their level, which adds up to "
            f"{show(owed.max())} bps a trade to the edge (stop_overshoot_bps) and "
            "flatters tight stops most. Real prices jump past it."
        )
    if (marked := ~table["annual_figures_reliable"]).any():
        found[f"under {RELIABLE_DAYS} days"] = (
            f"In {rows(marked)} annualised figures, Sharpe among them, are "
            f"unreliable: they rest on fewer than {RELIABLE_DAYS} days."
        )
    return found


def setting_text(value: Any) -> str:
    return "none" if pd.isna(value) else show(value, ".6g")
