"""Everything that a backtest leaves on disk."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.reporting._files import to_json, write_csv
from aita_obs.reporting._run import Run
from aita_obs.reporting._runs import Runs
from aita_obs.reporting._takeaway import look_ahead
from aita_obs.reporting._tearsheet import writing_tearsheets

_SIGNALS = ["close", "score", "normalised", "threshold", "signal"]
_EQUITY = ["equity", "gross_equity", "benchmark", "stake_benchmark"]


def write_run(run: Run, folder: Path, record: Mapping[str, Any]) -> None:
    """Write the report, the tearsheet, the CSV tables and `record` as run.json."""
    with writing_tearsheets([run], folder):
        # Imported here so that matplotlib loads while the worker is already busy.
        from aita_obs.reporting._report import run_page

        write_page(folder, run_page(run), record)
        write_csv(pd.DataFrame([summary_row(run)]), folder / "summary.csv")
        _write_tables([run], folder, named=False)


def write_runs(runs: Runs, folder: Path, record: Mapping[str, Any]) -> None:
    """Write the same files for a comparison. Each table gains a `model` column."""
    with writing_tearsheets(runs.runs, folder):
        from aita_obs.reporting._comparison import runs_page

        write_page(folder, runs_page(runs), record)
        rows = pd.DataFrame(map(summary_row, runs.runs)).set_index("model")
        summary = runs.table.assign(
            uses_future=rows["uses_future"], charged=rows["charged"]
        )
        write_csv(summary, folder / "summary.csv")
        _write_tables(runs.runs, folder, named=True)


def write_page(folder: Path, html: str, record: Mapping[str, Any]) -> None:
    """Write report.html and run.json."""
    (folder / "report.html").write_text(html, encoding="utf-8")
    (folder / "run.json").write_text(to_json(record) + "\n", encoding="utf-8")


def summary_row(run: Run) -> dict[str, Any]:
    """Return the run's row of summary.csv: the summary and its caveats."""
    row = dict(run.summary)
    if row["uses_future"] is None:
        row["uses_future"] = look_ahead(run)
    if run.simulated:
        row["simulated"] = True
    return row | {"charged": run.charged}


def _write_tables(runs: Sequence[Run], folder: Path, named: bool) -> None:
    # A table travels without its report, so it carries the two gravest caveats.
    flags = {
        "simulated": runs[0].simulated,
        "uses_future": runs[0].summary["uses_future"],
    }
    marks = {name: True for name, raised in flags.items() if raised}
    tables: dict[str, Callable[[Run], Any]] = {
        "signals": lambda run: run.curves[_SIGNALS].rename_axis("time").reset_index(),
        "equity": lambda run: run.curves[_EQUITY].rename_axis("time").reset_index(),
        "trades": lambda run: run.trades,
        "anomalies": lambda run: run.anomalies,
    }
    for name, rows_of in tables.items():
        parts = {run.summary["model"]: rows_of(run) for run in runs}
        if any(rows is not None for rows in parts.values()):
            rows = pd.concat(parts, names=["model"]).reset_index(0, drop=not named)
            write_csv(rows.assign(**marks), folder / f"{name}.csv")
