"""Everything that one run leaves on disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from aita_obs.reporting._files import to_json, write_csv
from aita_obs.reporting._run import Run
from aita_obs.reporting._takeaway import is_short, look_ahead
from aita_obs.reporting._tearsheet import writing_tearsheets

_SIGNALS = ["close", "score", "normalised", "threshold", "signal"]
_EQUITY = ["equity", "gross_equity", "benchmark", "stake_benchmark"]


def write_run(run: Run, folder: Path, record: Mapping[str, Any]) -> None:
    """Write the report, the tearsheet, four CSV files and `record` as run.json."""
    with writing_tearsheets([run], folder):
        # Imported here so that matplotlib loads while the worker is already busy.
        from aita_obs.reporting._report import run_page

        (folder / "report.html").write_text(run_page(run), encoding="utf-8")
        (folder / "run.json").write_text(to_json(record) + "\n", encoding="utf-8")
        write_csv(pd.DataFrame([summary_row(run)]), folder / "summary.csv")
        curves = run.curves.rename_axis("time")
        # A table travels without its report, so it carries the two gravest caveats.
        flags = {"simulated": run.simulated, "uses_future": run.summary["uses_future"]}
        marks = {name: True for name, raised in flags.items() if raised}
        for name, rows in {
            "signals.csv": curves[_SIGNALS].reset_index(),
            "trades.csv": run.trades,
            "equity.csv": curves[_EQUITY].reset_index(),
        }.items():
            write_csv(rows.assign(**marks), folder / name)


def summary_row(run: Run) -> dict[str, Any]:
    """Return the run's row of summary.csv: the summary and its caveats."""
    row = dict(run.summary)
    if row["uses_future"] is None:
        row["uses_future"] = look_ahead(run)
    if run.simulated:
        row["simulated"] = True
    return row | {"annualised_unreliable": is_short(run), "charged": run.charged}
