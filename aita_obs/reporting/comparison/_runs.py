"""Several runs over the same bars, as text and small tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.core import counted
from aita_obs.reporting.backtest import (
    EDGE_COLUMNS,
    ENOUGH_TRADES,
    Run,
    caveats,
    edge_row,
    firm_edge_bps,
    money,
    summary_rows,
    write_tables,
    writing_tearsheets,
)
from aita_obs.reporting.text import (
    Block,
    Heading,
    Remarks,
    Table,
    View,
    show,
    span_text,
    write_csv,
    write_page,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = re.compile(r"[\d,.]+")


@dataclass(frozen=True)
class Runs(View):
    """A comparison, as reporting sees it.

    Attributes
    ----------
    runs : sequence of Run
        Those that finished, highest edge first.
    baseline : Run
        The run with no detector.
    table : DataFrame
        The ranking, by model, failures included.
    overlap : DataFrame
        The Jaccard index of each pair's flagged bars.
    """

    runs: Sequence[Run]
    baseline: Run
    table: pd.DataFrame
    overlap: pd.DataFrame

    @property
    def title(self) -> str:
        return f"{counted(len(self.table), 'model')} on {self.baseline.source}"

    @property
    def subtitle(self) -> str:
        summary = self.baseline.summary
        return f"{span_text(summary)}. Protocol: {summary['protocol']}."

    @property
    def caveats(self) -> dict[str, str]:
        """Every run's warnings, naming the models where not all share one."""
        raised = {run.summary["model"]: caveats(run) for run in self.runs}
        merged = {}
        for label in dict.fromkeys(label for own in raised.values() for label in own):
            texts = {name: own[label] for name, own in raised.items() if label in own}
            merged[label] = self._once(texts)
        return merged

    @property
    def notes(self) -> list[str]:
        """Failures, then every run's notes, each said once."""
        errors = self.table["error"].dropna().items()
        # Notes that differ only in their figures are said once, for the first model.
        alike: dict[str, dict[str, str]] = {}
        for run in self.runs:
            for place, note in enumerate(run.notes):
                wording = _FIGURES.sub("", note)
                repeats = sum(_FIGURES.sub("", n) == wording for n in run.notes[:place])
                alike.setdefault(f"{repeats}{wording}", {})[run.summary["model"]] = note
        failures = [f"{name} failed: {error}" for name, error in errors]
        return [*failures, *map(self._once, alike.values())]

    @property
    def remarks(self) -> Remarks:
        charged, warnings = self.baseline.charged, self.caveats.values()
        return Remarks(charged=charged, warnings=warnings, notes=self.notes)

    @property
    def ranking(self) -> pd.DataFrame:
        """Each model's edge and profit as text, then the two yardsticks."""
        baseline = self.baseline
        failed = self.table["error"].dropna().index
        held = money(baseline, baseline.summary["buy_hold_profit"])
        names, rows = zip(
            *((run.summary["model"], edge_row(run, run.summary)) for run in self.runs),
            *((name, ["failed", *[""] * 5]) for name in failed),
            (f"({baseline.summary['model']})", edge_row(baseline, baseline.summary)),
            ("(buy-and-hold)", [*[""] * 5, held]),
            strict=True,
        )
        return pd.DataFrame(list(rows), list(names), EDGE_COLUMNS)

    @property
    def takeaway(self) -> str:
        """Whether the best can be told from the rest, and whether it pays its costs."""
        best = self.runs[0]
        name, edge = best.summary["model"], best.summary["edge_bps"]
        if best.trades.empty:
            return "No model traded, so the run says nothing about an edge."
        sentence = f"{name} has the highest edge, {show(edge, '+,.2f')} bps a trade"
        others = self.table.loc[[run.summary["model"] for run in self.runs[1:]]]
        tied = int((~others["behind_best"].astype(bool)).sum())
        if len(best.trades) < ENOUGH_TRADES:
            sentence += (
                f", but on {counted(len(best.trades), 'trade')}, too few to judge"
            )
        elif tied == len(others) > 0:
            sentence += ", but cannot be told from the rest"
        elif tied:
            sentence += f", but cannot be told from {tied} of the {len(others)} others"
        elif len(others):
            sentence += ", clearly ahead of the rest"
        cost = best.cost_bps
        if firm_edge_bps(best) <= cost:
            sentence += f". It does not cover the {show(cost)} bps that a trade costs"
        else:
            sentence += (
                f". That exceeds the {show(cost)} bps that a trade costs, but the best "
                "of several flatters: audit it"
            )
        if (plain := self.baseline.summary["edge_bps"]) > edge:
            sentence += (
                f". The largest moves, with no model, had {show(plain, '+,.2f')} bps"
            )
        return f"On simulated bars, {sentence}." if best.simulated else f"{sentence}."

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, [self.subtitle])
        yield Table(self.ranking)
        yield Heading(self.takeaway)
        yield self.remarks

    def plot(self) -> "Figure":
        """Return a figure of the gross and the net equity curves."""
        from aita_obs.reporting.comparison._charts import plot_runs

        return plot_runs(self)

    def page(self) -> str:
        from aita_obs.reporting.comparison._page import runs_page

        return runs_page(self)

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """Write the same files as a `Run`. Each table gains a `model` column."""
        with writing_tearsheets(self.runs, folder):
            write_page(folder, self.page(), record)
            rows = summary_rows(self.runs).set_index("model")
            summary = self.table.assign(**rows[["uses_future", "charged"]])
            write_csv(summary, folder / "summary.csv")
            write_tables(self.runs, folder, named=True)

    def _once(self, by_model: Mapping[str, str]) -> str:
        """Say what several models say, naming them unless all say the same."""
        (name, text), *others = by_model.items()
        if len(set(by_model.values())) > 1:
            return f"{name}: {text} Likewise for {counted(len(others), 'other')}."
        everyone = len(by_model) == len(self.runs)
        return text if everyone else f"{', '.join(by_model)}: {text}"
