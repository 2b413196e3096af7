"""An audit as reporting sees it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.reporting.audit import _tables
from aita_obs.reporting.audit._tables import TITLES
from aita_obs.reporting.text import (
    Block,
    Facts,
    Heading,
    Remarks,
    Table,
    View,
    span_text,
    write_csv,
    write_page,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Findings(View):
    """The figures and tables of an audit. A table with nothing to show is empty.

    Attributes
    ----------
    summary, search : mapping
        The verdict with its figures, and those of the cost of searching.
    source : str
        Where the bars came from.
    caveats : mapping
        The warnings that every output carries: a sentence under each label.
    """

    summary: Mapping[str, Any]
    search: Mapping[str, Any]
    source: str
    caveats: Mapping[str, str]
    notes: Sequence[str]
    waterfall: pd.DataFrame = field(default_factory=pd.DataFrame)
    cost_curve: pd.DataFrame = field(default_factory=pd.DataFrame)
    moves: pd.DataFrame = field(default_factory=pd.DataFrame)
    controls: pd.DataFrame = field(default_factory=pd.DataFrame)
    candidates: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that are not empty, by name."""
        names = ("waterfall", "cost_curve", "moves", "controls", "candidates")
        return {name: getattr(self, name) for name in names if len(getattr(self, name))}

    @property
    def record(self) -> dict[str, Any]:
        """The summary, with all else beside it, for JSON."""
        tables = {name: rows.reset_index() for name, rows in self.tables.items()}
        return {**self.summary, "search": self.search, "notes": self.remarks, **tables}

    @property
    def title(self) -> str:
        return f"Audit of {self.summary['candidate']} on {self.source}"

    @property
    def remarks(self) -> list[str]:
        return [*self.caveats.values(), *self.notes]

    def blocks(self) -> Iterator[Block]:
        summary, steps = self.summary, self.waterfall
        yield Heading(summary["sentence"], ["", self.title, span_text(summary)])
        if summary["trades"]:
            yield Facts([_tables.edge_facts(summary) | _tables.luck_facts(summary)])
        if len(self.candidates) > 1:
            rows = _tables.candidates_text(self.candidates, steps)
            yield Table(rows, title=TITLES["candidates"])
        if len(steps):
            yield Table(_tables.waterfall_text(steps), title=TITLES["waterfall"])
        if len(self.moves):
            yield Table(_tables.moves_text(self.moves, 5), title=TITLES["moves"])
        if len(self.controls):
            rows = _tables.controls_text(self.controls, steps)
            yield Table(rows, title=TITLES["controls"])
        if self.search["days"]:
            yield Facts([_tables.search_facts(self.search)], TITLES["search"])
        notes = [*self.notes, *self.search["notes"]]
        warnings = self.caveats.values()
        yield Remarks(charged=notes[0], warnings=warnings, notes=notes[1:])

    def plot(self) -> "Figure":
        """Return a figure of the verdict and its charts."""
        from aita_obs.reporting.audit._charts import plot_audit

        return plot_audit(self)

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """Write the report, a CSV file for each table, and `record` as run.json."""
        from aita_obs.reporting.audit._page import audit_page

        write_page(folder, audit_page(self), record)
        tables = {name: rows.reset_index() for name, rows in self.tables.items()}
        tables["summary"] = pd.DataFrame([self.summary])
        for name, rows in tables.items():
            if self.summary["simulated"]:
                rows["simulated"] = True
            if "uses_future" in rows:
                rows["uses_future"] = [
                    "not verified" if value is None else value
                    for value in rows["uses_future"]
                ]
            write_csv(rows, folder / f"{name}.csv")
