"""The CSV files of one run, or of several."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from aita_obs.reporting.backtest._takeaway import look_ahead
from aita_obs.reporting.text import write_csv

if TYPE_CHECKING:
    from aita_obs.reporting.backtest._run import Run

_CURVES = {
    "signals": ["close", "score", "normalised", "threshold", "signal"],
    "equity": ["equity", "gross_equity", "benchmark", "stake_benchmark"],
}


def summary_rows(runs: Sequence[Run]) -> pd.DataFrame:
    """Return the rows of summary.csv: each summary and its caveats."""
    rows = []
    for run in runs:
        row = dict(run.summary)
        if row["uses_future"] is None:
            row["uses_future"] = look_ahead(run)
        if run.simulated:
            row["simulated"] = True
        rows.append(row | {"charged": run.charged})
    return pd.DataFrame(rows)


def write_tables(runs: Sequence[Run], folder: Path, *, named: bool) -> None:
    """Write the bars, trades and anomalies. If `named`, each row names its model."""
    # A table travels without its report, so it carries the two gravest caveats.
    first = runs[0]
    flags = {"simulated": first.simulated, "uses_future": first.summary["uses_future"]}
    marks = {name: True for name, raised in flags.items() if raised}

    def marked(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(**marks)
        if named:
            codes = np.zeros(len(rows), np.int8)
            model = pd.Categorical.from_codes(codes, [run.summary["model"]])
            rows.insert(0, "model", model)
        return rows

    # One run at a time, so that a year of thirteen is never one table.
    for name, columns in _CURVES.items():
        bars = (_table(run, columns) for run in runs)
        write_csv(map(marked, runs, bars), folder / f"{name}.csv")
    write_csv((marked(run, run.trades) for run in runs), folder / "trades.csv")
    if found := [run.anomalies for run in runs if run.anomalies is not None]:
        # A model with fewer than three features has fewer columns.
        every = list(dict.fromkeys(name for rows in found for name in rows))
        alike = (rows.reindex(columns=every) for rows in found)
        write_csv(map(marked, runs, alike), folder / "anomalies.csv")


def _table(run: Run, columns: Sequence[str]) -> pd.DataFrame:
    curves = pd.DataFrame({name: run.curves[name] for name in columns}, copy=False)
    return curves.reset_index(names="time")
