"""The order-book study, as text and small tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from aita_obs.reporting.comparison import Runs
from aita_obs.reporting.text import Block, Formats, Heading, Remarks, Table, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PUBLISHED = "published"
GAIN_FORMATS: Formats = {
    f"{what}, {source}": spec
    for what, spec in {"Gain %": "+,.2f", "Net %": "+,.2f", "Trades": ",.0f"}.items()
    for source in (PUBLISHED, "paper", "paper-printed", "causal")
}


@dataclass(frozen=True)
class LobView(View):
    """The study, as reporting sees it.

    Attributes
    ----------
    comparisons : mapping
        By protocol, then by set of features; the fuller set comes first.
    published : DataFrame
        The paper's figures, by detector.
    published_buy_and_hold : float
    detection : DataFrame
        ROC AUC, by detector and kind of anomaly.
    bars : DataFrame
        The bars that were traded.
    """

    comparisons: Mapping[tuple[str, str], Runs]
    published: pd.DataFrame
    published_buy_and_hold: float
    detection: pd.DataFrame
    bars: pd.DataFrame

    @property
    def main(self) -> dict[str, Runs]:
        """Each protocol's comparison on all the features that the data has."""
        fullest = next(iter(self.comparisons))[1]
        return {p: runs for (p, s), runs in self.comparisons.items() if s == fullest}

    @property
    def title(self) -> str:
        return f"The order-book paper on {self.main['causal'].baseline.source}"

    @property
    def models(self) -> list[str]:
        """The models that were run, in the paper's order."""
        order = list(self.published.index)
        return sorted(self.detection.index, key=[*order, *self.detection.index].index)

    @property
    def takeaways(self) -> list[str]:
        return [f"Under {name}: {runs.takeaway}" for name, runs in self.main.items()]

    @property
    def caveats(self) -> dict[str, str]:
        return {
            label: text
            for runs in self.main.values()
            for label, text in runs.caveats.items()
        }

    @property
    def remarks(self) -> Remarks:
        main = self.main.items()
        notes = [
            "The published figures come from other, private data, before fees, and "
            "from a different threshold for each model.",
            *dict.fromkeys(note for _, runs in main for note in runs.notes),
        ]
        charged = " ".join(f"Under {p}: {runs.baseline.charged}" for p, runs in main)
        return Remarks(charged=charged, warnings=self.caveats.values(), notes=notes)

    def figures(self) -> dict[str, pd.DataFrame]:
        """Return trades, profit, gain and costs by model, published and of each run."""
        tables = {PUBLISHED: self.published}
        for protocol, runs in self.main.items():
            cash = runs.baseline.settings["cash"]
            tables[protocol] = runs.table.assign(
                gain_pct=100 * runs.table["gross_profit"] / cash
            )
        return {
            source: table.reindex(self.models).assign(
                trades=lambda rows: rows["long_trades"] + rows["short_trades"]
            )
            for source, table in tables.items()
        }

    @property
    def gains(self) -> pd.DataFrame:
        """Trades and gross gain side by side, and the causal net return."""
        figures = self.figures()
        return pd.DataFrame(
            {
                f"Trades, {source}": table["trades"]
                for source, table in figures.items()
                if source != PUBLISHED
            }
            | {
                f"Gain %, {source}": table["gain_pct"]
                for source, table in figures.items()
            }
            | {"Net %, causal": figures["causal"]["net_return_pct"]}
        )

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, ["Gains are before costs."])
        yield Table(self.gains, GAIN_FORMATS)
        yield from map(Heading, self.takeaways)
        yield self.remarks

    def plot(self) -> "Figure":
        """Return a figure of the profit per trade."""
        from aita_obs.reporting.lob._charts import plot_study

        return plot_study(self)

    def page(self) -> str:
        from aita_obs.reporting.lob._page import study_page

        return study_page(self)
