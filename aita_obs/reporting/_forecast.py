"""A forecast as text, a chart and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich.console import Console

from aita_obs import reporting

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ALARM_FORMATS = dict.fromkeys(("threshold", "precision", "recall", "F1"), ".3f")
_BASELINES = {
    "volatility_auc": "AUC of recent volatility alone",
    "condition_auc": "AUC of the momentum condition alone",
    "mirrored_auc": "AUC on the same label for rallies",
}
_CALIBRATION_QUANTILES = (0, 0.5, 0.8, 0.95, 0.99, 1)


@dataclass(frozen=True)
class ForecastView:
    """A forecast's figures, and each test bar's probability and label."""

    summary: Mapping[str, Any]
    alarms: pd.DataFrame
    bars: pd.DataFrame
    source: str
    notes: Sequence[str]

    def text(self) -> str:
        text = StringIO()
        console = Console(file=text, width=80, color_system=None, force_jupyter=False)
        for sentence in (self._title, self._subtitle, ""):
            reporting.print_text(sentence, console)
        for label, value in self._facts.items():
            reporting.print_text(f"{label:<38}{value}", console)
        console.print()
        reporting.print_table(self._alarms, console, _ALARM_FORMATS)
        console.print()
        for sentence in self._remarks:
            reporting.print_text(f"- {sentence}", console)
        return "\n".join(
            line.rstrip() for line in text.getvalue().splitlines()
        ).rstrip()

    def html(self) -> str:
        heading = reporting.paragraph(f"{self._title}. {self._subtitle}")
        return str(heading + self._tables + reporting.bullets(self._remarks))

    def plot(self) -> "Figure":
        figure, (axes,) = reporting.new_figure(3)
        percent = 100 * self.bars["probability"]
        came = percent[self.bars["anomaly"] == 1].tz_convert(None)
        with reporting.chart_style():
            reporting.line(axes, percent, "Probability, %", **reporting.PALETTE[0])
            axes.plot(
                came.index, came, "o", color="#c9372c", markersize=3, label="Anomaly"
            )
            level = 100 * self.summary["threshold"]
            axes.axhline(level, label="Alarm threshold", **reporting.PALETTE[8])
            axes.margins(y=0.1)
            caveats = ", ".join(self._caveats)
            axes.text(1, 1, caveats, transform=axes.transAxes, ha="right", va="top")
        return figure

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """Write report.html, summary.csv, probabilities.csv and run.json."""
        shares = dict.fromkeys(("predicted, %", "observed, %"), ".2f")
        sections = [
            reporting.section("On the last 20% of bars", self._tables),
            reporting.section("Probabilities", reporting.figure_html(self.plot())),
            reporting.section(
                "Calibration", reporting.table(self._calibration, shares)
            ),
        ]
        if self._remarks:
            sections.append(
                reporting.section("Notes", reporting.bullets(self._remarks))
            )
        page = reporting.page(
            self._title, sections, subtitle=self._subtitle, badges=self._caveats
        )
        reporting.write_page(folder, page, record)
        reporting.write_csv(pd.DataFrame([self.summary]), folder / "summary.csv")
        bars = self.bars.assign(simulated=1) if self.summary["simulated"] else self.bars
        reporting.write_csv(bars.reset_index(), folder / "probabilities.csv")

    @property
    def _title(self) -> str:
        return f"{self.summary['model']} on {self.source}"

    @property
    def _subtitle(self) -> str:
        first, last = (reporting.show(self.bars.index[at]) for at in (0, -1))
        row = self.summary
        return (
            f"{first} to {last} UTC; {row['features']} features, {row['mode']}, "
            f"horizon {row['horizon']}"
        )

    @property
    def _facts(self) -> dict[str, str]:
        row = self.summary
        area, low, high = (
            reporting.show(row[key], ".3f") for key in ("auc", "auc_low", "auc_high")
        )
        return {
            "AUC, with its 95% interval": f"{area} ({low} to {high})",
            **{
                label: f"{row[key]:.3f}"
                for key, label in _BASELINES.items()
                if not np.isnan(row[key])
            },
            "Average precision": reporting.show(row["average_precision"], ".3f"),
            "Anomalies in the test": f"{row['positives']:,} of {row['bars']:,}",
            "Anomalies in training": (
                f"{row['training_positives']:,} of {row['training_bars']:,}"
            ),
        }

    @property
    def _alarms(self) -> pd.DataFrame:
        names = {"f1": "F1", "uses_future": "uses the future"}
        return self.alarms.rename(columns=names).rename_axis("Alarms chosen on")

    @property
    def _tables(self) -> Any:
        return reporting.columns(
            reporting.facts(self._facts), reporting.table(self._alarms, _ALARM_FORMATS)
        )

    @property
    def _calibration(self) -> pd.DataFrame:
        bars = self.bars.dropna()
        names = ["lowest 50%", "next 30%", "next 15%", "next 4%", "highest 1%"]
        rank = bars["probability"].rank(method="first", pct=True)
        groups = bars.groupby(
            pd.cut(rank, _CALIBRATION_QUANTILES, labels=names), observed=True
        )
        means = 100 * groups.mean().set_axis(["predicted, %", "observed, %"], axis=1)
        return means.assign(bars=groups.size()).rename_axis("Probabilities")

    @property
    def _caveats(self) -> dict[str, str]:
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
    def _remarks(self) -> list[str]:
        return [*self._caveats.values(), *self.notes]
