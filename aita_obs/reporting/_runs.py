"""Several runs over the same bars, as text and small tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
from rich.console import Console

from aita_obs.reporting._run import Run
from aita_obs.reporting._tables import EDGE_COLUMNS, edge_row, money, span
from aita_obs.reporting._takeaway import ENOUGH_TRADES, caveats, cost_bps
from aita_obs.reporting._terminal import as_text, print_remarks, print_table, print_text
from aita_obs.reporting._text import count, show

_FIGURES = re.compile(r"[\d,.]+")


@dataclass(frozen=True)
class Runs:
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
        return f"{count(len(self.table), 'model')} on {self.baseline.source}"

    @property
    def subtitle(self) -> str:
        return f"{span(self.baseline)}. Protocol: {self.baseline.summary['protocol']}."

    @property
    def caveats(self) -> dict[str, str]:
        """Every run's warnings, naming the models where not all share one."""
        raised = {run.summary["model"]: caveats(run) for run in self.runs}
        merged = {}
        for label, text in {
            k: v for own in raised.values() for k, v in own.items()
        }.items():
            names = [name for name, own in raised.items() if label in own]
            merged[label] = self._of(names, text)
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
        notes = [f"{name} failed: {error}" for name, error in errors]
        for by_model in alike.values():
            (name, note), *others = by_model.items()
            if len(set(by_model.values())) == 1:
                notes.append(self._of(list(by_model), note))
            else:
                notes.append(
                    f"{name}: {note} Likewise for {count(len(others), 'other')}."
                )
        return notes

    def _of(self, names: list[str], text: str) -> str:
        return text if len(names) == len(self.runs) else f"{', '.join(names)}: {text}"


def ranking(runs: Runs) -> pd.DataFrame:
    """Return each model's edge and profit as text, then the two yardsticks."""
    baseline = runs.baseline
    failed = runs.table["error"].dropna().index
    held = money(baseline, baseline.summary["buy_hold_profit"])
    names, rows = zip(
        *((run.summary["model"], edge_row(run, run.summary)) for run in runs.runs),
        *((name, ["failed", *[""] * 5]) for name in failed),
        (f"({baseline.summary['model']})", edge_row(baseline, baseline.summary)),
        ("(buy-and-hold)", [*[""] * 5, held]),
        strict=True,
    )
    return pd.DataFrame(list(rows), list(names), EDGE_COLUMNS)


def runs_takeaway(runs: Runs) -> str:
    """Say whether the best can be told from the rest, and whether it pays its costs."""
    best = runs.runs[0]
    name, edge = best.summary["model"], best.summary["edge_bps"]
    if best.trades.empty:
        return "No model traded, so the run says nothing about an edge."
    sentence = f"{name} has the highest edge, {show(edge, '+,.2f')} bps a trade"
    others = runs.table.loc[[run.summary["model"] for run in runs.runs[1:]]]
    tied = int((~others["behind_best"].astype(bool)).sum())
    if len(best.trades) < ENOUGH_TRADES:
        sentence += f", but on {count(len(best.trades), 'trade')}, too few to judge"
    elif tied == len(others) > 0:
        sentence += ", but cannot be told from the rest"
    elif tied:
        sentence += f", but cannot be told from {tied} of the {len(others)} others"
    elif len(others):
        sentence += ", clearly ahead of the rest"
    cost = cost_bps(best)
    if edge <= cost:
        sentence += f". It does not cover the {show(cost)} bps that a trade costs"
    else:
        sentence += (
            f". That exceeds the {show(cost)} bps that a trade costs, but the best of "
            "several flatters: audit it"
        )
    return f"On simulated bars, {sentence}." if best.simulated else f"{sentence}."


def print_runs(runs: Runs, console: Console) -> None:
    """Print the ranking, what it shows, and what to know about it."""
    print_text(runs.title, console, "bold")
    print_text(runs.subtitle, console)
    console.print()
    print_table(ranking(runs), console)
    console.print()
    print_text(runs_takeaway(runs), console, "bold")
    console.print()
    print_remarks(console, runs.baseline.charged, runs.caveats.values(), runs.notes)


def runs_text(runs: Runs) -> str:
    """Return what `print_runs` prints."""
    return as_text(partial(print_runs, runs))
