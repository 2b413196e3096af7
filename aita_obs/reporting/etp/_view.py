"""The ETP study in a few lines, for a terminal, a notebook and the top of its page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.forecast import MEANINGS
from aita_obs.reporting.text import Block, Heading, Remarks, Table, View, show

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TARGETS = tuple(MEANINGS)
_BESIDE = {
    "volatility_auc": "volatility alone",
    "mirrored_auc": "mirrored label",
    "condition_auc": "MR's condition",
}


@dataclass(frozen=True)
class EtpView(View):
    """The study's tables, by the names of their CSV files."""

    tables: Mapping[str, pd.DataFrame]
    notes: tuple[str, ...]
    rules: Mapping[str, Any]
    simulated: bool

    @cached_property
    def names(self) -> list[str]:
        """The instruments analysed, most active first."""
        return list(self.tables["statistics"]["instrument"])

    @property
    def title(self) -> str:
        kind = "simulated instrument" if self.simulated else "instrument"
        return f"The ETP paper on {counted(len(self.names), kind)}"

    @property
    def subtitle(self) -> str:
        rows = self.tables["instruments"].query("selected")
        rules = ", ".join(f"{key} = {value:g}" for key, value in self.rules.items())
        span = f"{rows['first'].min():%Y-%m-%d} to {rows['last'].max():%Y-%m-%d}"
        return f"{', '.join(self.names)}; {span}; {rules}"

    def forecasts(self, mode: str = "cumulative", horizon: int = 1) -> pd.DataFrame:
        rows = self.tables["forecasts"]
        return rows[(rows["mode"] == mode) & (rows["horizon"] == horizon)]

    @cached_property
    def headline(self) -> pd.DataFrame | None:
        """Each target's mean AUC over the instruments, beside its baselines."""
        if "forecasts" not in self.tables or not len(rows := self.forecasts()):
            return None
        targets = [each for each in TARGETS if each in set(rows["target"])]
        means = rows.pivot_table("auc", "target", "classifier", sort=False)
        beside = rows.groupby("target")[list(_BESIDE)].mean().rename(columns=_BESIDE)
        means = pd.concat([means, beside.dropna(axis=1, how="all")], axis=1)
        table = means.map(where_it_applies)
        table["fewest positives"] = rows.groupby("target")["positives"].min().map(show)
        return table.loc[targets].T.rename_axis("mean AUC")

    @cached_property
    def takeaway(self) -> str:
        if self.headline is None:
            return "No forecast could be scored. The reasons are listed below."
        rows = self.forecasts().query("reliable")
        if not len(rows):
            return (
                "No forecast is scored on 30 anomalies or more, so no AUC is reliable."
            )
        clear = int((rows["auc_low"] > 0.5).sum())
        better = int((rows["auc_low"] > rows["volatility_auc"]).sum())
        low, high = (show(end) for end in rows["auc"].agg(["min", "max"]))
        return (
            f"One bar ahead, with cumulative features, AUC runs from {low} to {high} "
            f"over {counted(len(rows), 'forecast')} with enough anomalies to score. "
            f"The 95% interval is above chance for {clear}, and above the AUC of "
            f"recent volatility alone for {better}."
        )

    @cached_property
    def caveats(self) -> dict[str, str]:
        """Sentences by the badge that stands for each."""
        found = {}
        if self.simulated:
            found["simulated"] = (
                "The data is simulated, and says nothing of any market."
            )
        rows = self.tables.get("forecasts")
        if rows is not None and (few := int((~rows["reliable"]).sum())):
            found["few anomalies"] = (
                f"{few} of all {len(rows)} forecasts are scored on under 30 anomalies, "
                "and are unreliable."
            )
        return found

    @cached_property
    def unsupported(self) -> list[str]:
        """A sentence for each reason, with the analyses and instruments it stops."""
        rows = self.tables.get("unsupported")
        if rows is None:
            return []
        whom = rows.groupby(["reason", "analysis"], sort=False)["instrument"].agg(
            ", ".join
        )
        what = whom.reset_index().groupby(["reason", "instrument"], sort=False)[
            "analysis"
        ]
        return [
            f"{_listed(list(analyses))} ({instruments}): {reason}"
            for (reason, instruments), analyses in what
        ]

    @property
    def beside_the_paper(self) -> pd.DataFrame:
        return self.tables["published"].set_index("finding")[["paper", "here"]]

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, [self.subtitle])
        yield Table(self.beside_the_paper)
        if self.headline is not None:
            yield Table(self.headline)
        yield Heading(self.takeaway)
        yield Remarks(warnings=self.caveats.values(), notes=self.notes)
        if self.unsupported:
            yield Remarks(title="Not supported by this data", notes=self.unsupported)

    def plot(self) -> "Figure":
        """Return a figure of each AUC. The study must have forecasts."""
        from aita_obs.reporting.etp._charts import plot_study

        return plot_study(self)

    def page(self) -> str:
        from aita_obs.reporting.etp._page import study_page

        return study_page(self)


def where_it_applies(value: float) -> str:
    return "" if pd.isna(value) else show(value, ".3f")


def _listed(analyses: list[str]) -> str:
    """Join names, with an opening that they share said once."""
    grouped: dict[str, list[str]] = {}
    for analysis in analyses:
        opening = next(
            (x for x in ("The feature ", "Table 3 for ") if x in analysis), ""
        )
        grouped.setdefault(opening, []).append(analysis.removeprefix(opening))
    text = []
    for opening, names in grouped.items():
        if opening == "The feature " and len(names) > 1:
            opening = "The features "
        text.append(opening + ", ".join(names))
    return ". ".join(text)
