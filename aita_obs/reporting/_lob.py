"""The order-book study, as text and small tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from rich.console import Console

from aita_obs.reporting._runs import Runs, runs_takeaway
from aita_obs.reporting._terminal import print_remarks, print_table, print_text
from aita_obs.reporting._text import Formats

PUBLISHED = "published"
GAIN_FORMATS: Formats = {
    f"{what}, {source}": spec
    for what, spec in {"Gain %": "+,.2f", "Net %": "+,.2f", "Trades": ",.0f"}.items()
    for source in (PUBLISHED, "paper", "paper-printed", "causal")
}


@dataclass(frozen=True)
class Study:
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
        return [
            f"Under {name}: {runs_takeaway(runs)}" for name, runs in self.main.items()
        ]

    @property
    def charged(self) -> str:
        return " ".join(
            f"Under {name}: {runs.baseline.charged}" for name, runs in self.main.items()
        )

    @property
    def caveats(self) -> dict[str, str]:
        return {
            label: text
            for runs in self.main.values()
            for label, text in runs.caveats.items()
        }

    @property
    def notes(self) -> list[str]:
        notes = (note for runs in self.main.values() for note in runs.notes)
        return [
            "The published figures come from other, private data, before fees, and "
            "from a different threshold for each model.",
            *dict.fromkeys(notes),
        ]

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


def gains(study: Study) -> pd.DataFrame:
    """Return trades and gross gain side by side, and the causal net return."""
    figures = study.figures()
    return pd.DataFrame(
        {
            f"Trades, {source}": table["trades"]
            for source, table in figures.items()
            if source != PUBLISHED
        }
        | {f"Gain %, {source}": table["gain_pct"] for source, table in figures.items()}
        | {"Net %, causal": figures["causal"]["net_return_pct"]}
    )


def print_study(study: Study, console: Console) -> None:
    print_text(study.title, console, "bold")
    print_text("Gains are before costs.", console)
    console.print()
    print_table(gains(study), console, GAIN_FORMATS)
    console.print()
    for sentence in study.takeaways:
        print_text(sentence, console, "bold")
    console.print()
    print_remarks(console, study.charged, study.caveats.values(), study.notes)


def study_html(study: Study) -> str:
    from aita_obs.reporting._html import part, table

    head = (study.title, ["Gains are before costs."], table(gains(study), GAIN_FORMATS))
    remarks = [study.charged, *study.caveats.values(), *study.notes]
    return str(part("notebook", *head, [], " ".join(study.takeaways), remarks))
