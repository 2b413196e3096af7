"""A forecast, as reporting sees it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from aita_obs.reporting.text import (
    Block,
    Facts,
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

AUC_KEY = (
    "AUC is how often a bar with an anomaly gets a higher probability than one "
    "without: 0.5 is chance, and 1 is perfect. It says nothing of profit."
)
MEANINGS = {
    "POT": "an extreme fall",
    "CV": "a divergence between two listings",
    "NR": "a fall with no recovery",
    "MR": "a fall after a rise",
    "ANY": "an anomaly of any of the four kinds",
}
ALARM_FORMATS = dict.fromkeys(("threshold", "precision", "recall", "F1"), ".3f")
_BASELINES = {
    "volatility_auc": "AUC of recent volatility alone",
    "condition_auc": "AUC of the momentum condition alone",
    "mirrored_auc": "AUC on the same label for rallies",
}


@dataclass(frozen=True)
class ForecastView(View):
    """A forecast's figures, and each test bar's probability and label."""

    summary: Mapping[str, Any]
    alarms: pd.DataFrame
    bars: pd.DataFrame
    source: str
    notes: Sequence[str]

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, [self.subtitle])
        yield Facts([self.facts])
        yield Table(self.alarm_rows, ALARM_FORMATS)
        yield Heading(self.takeaway)
        yield self.remarks

    def plot(self) -> "Figure":
        from aita_obs.reporting.forecast._page import plot_forecast

        return plot_forecast(self)

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """Write report.html, summary.csv, probabilities.csv and run.json."""
        from aita_obs.reporting.forecast._page import forecast_page

        write_page(folder, forecast_page(self), record)
        write_csv(pd.DataFrame([self.summary]), folder / "summary.csv")
        marks = {"simulated": True} if self.summary["simulated"] else {}
        write_csv(self.bars.reset_index().assign(**marks), folder / "probabilities.csv")

    @property
    def takeaway(self) -> str:
        """Whether the forecast beats chance, and whether it beats volatility alone."""
        row = self.summary
        if not row["reliable"] or np.isnan(row["auc_low"]):
            return "The test bars hold too few anomalies to judge the forecast."
        stated = f"The AUC of {row['auc']:.3f}"
        if row["auc_high"] < 0.5:
            return f"{stated} is worse than chance."
        if row["auc_low"] <= 0.5:
            return f"{stated} cannot be told from chance."
        if np.isnan(simple := row["volatility_auc"]):
            return f"{stated} beats chance."
        verdict = (
            "and beats" if row["auc_low"] > simple else "but does not clearly beat"
        )
        return (
            f"{stated} beats chance, {verdict} recent volatility alone, "
            f"which gives {simple:.3f}."
        )

    @property
    def title(self) -> str:
        return f"{self.summary['model']} on {self.source}"

    @property
    def subtitle(self) -> str:
        first, last = (show(self.bars.index[at]) for at in (0, -1))
        row = self.summary
        return (
            f"{first} to {last} UTC; {row['features']} features, {row['mode']}, "
            f"horizon {row['horizon']}"
        )

    @property
    def facts(self) -> dict[str, str]:
        row = self.summary
        area, low, high = (
            show(row[key], ".3f") for key in ("auc", "auc_low", "auc_high")
        )
        return {
            "AUC, with its 95% interval": f"{area} ({low} to {high})",
            **{
                label: f"{row[key]:.3f}"
                for key, label in _BASELINES.items()
                if not np.isnan(row[key])
            },
            "Average precision": show(row["average_precision"], ".3f"),
            "Anomalies in the test": f"{row['positives']:,} of {row['bars']:,}",
            "Anomalies in training": (
                f"{row['training_positives']:,} of {row['training_bars']:,}"
            ),
        }

    @property
    def alarm_rows(self) -> pd.DataFrame:
        names = {"f1": "F1", "uses_future": "uses the future"}
        return self.alarms.rename(columns=names).rename_axis("Alarms chosen on")

    @property
    def caveats(self) -> dict[str, str]:
        row, caveats = self.summary, {}
        if row["simulated"]:
            caveats["simulated"] = "The data is simulated."
        if row["uses_future"] is None:
            caveats["not verified"] = (
                "Look-ahead is not verified: features or probabilities were supplied."
            )
        if not row["reliable"]:
            caveats["unreliable"] = (
                "With under 30 anomalies in the test, these figures are unreliable."
            )
        return caveats

    @property
    def remarks(self) -> Remarks:
        return Remarks(warnings=self.caveats.values(), notes=self.notes)
