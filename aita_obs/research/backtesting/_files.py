"""The CSV files and tearsheets of one run, or of several."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from aita_obs.reporting import Tearsheet
from aita_obs.research.backtesting._data import BacktestData, explain_together
from aita_obs.research.backtesting._takeaway import (
    caveats,
    look_ahead,
    outcome,
    remarks,
    title,
)

_CURVES = {
    "signals": ["close", "score", "normalised", "threshold", "signal"],
    "equity": ["equity", "gross_equity", "benchmark", "stake_benchmark"],
}


def summary_rows(runs: Sequence[BacktestData]) -> pd.DataFrame:
    """Return the rows of summary.csv: each summary and its caveats."""
    rows = []
    for run in runs:
        row = run.summary
        if row["uses_future"] is None:
            row["uses_future"] = look_ahead(run)
        rows.append(row | {"charged": run.charged})
    return pd.DataFrame(rows)


def run_tables(
    runs: Sequence[BacktestData], *, named: bool
) -> dict[str, Iterator[pd.DataFrame]]:
    """Return the bars, trades and anomalies. If `named`, each row names its model.

    Each comes a run at a time, so that a year of thirteen is never one table.
    """
    # A table travels without its report, so it carries the two gravest caveats.
    first = runs[0]
    flags = {"simulated": first.simulated, "uses_future": first.summary["uses_future"]}
    marks = {name: True for name, raised in flags.items() if raised}

    def marked(run: BacktestData, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(**marks)
        if named:
            codes = np.zeros(len(rows), np.int8)
            model = pd.Categorical.from_codes(codes, [run.summary["model"]])
            rows.insert(0, "model", model)
        return rows

    tables = {name: _curves(runs, columns) for name, columns in _CURVES.items()}
    tables["trades"] = (run.trades for run in runs)
    tables["anomalies"] = _anomalies(runs)
    return {name: map(marked, runs, pieces) for name, pieces in tables.items()}


def _curves(runs: Sequence[BacktestData], names: list[str]) -> Iterator[pd.DataFrame]:
    for run in runs:
        curves = pd.DataFrame({name: run.curves[name] for name in names}, copy=False)
        yield curves.reset_index(names="time")


def _anomalies(runs: Sequence[BacktestData]) -> Iterator[pd.DataFrame]:
    explain_together(runs)
    # A model with fewer than three features has fewer columns.
    every = max((run.anomalies.columns for run in runs), key=len)
    for run in runs:
        yield run.anomalies.reindex(columns=every)


def tearsheet(run: BacktestData) -> Tearsheet:
    return Tearsheet(
        name=run.summary["model"],
        title=title(run),
        outcome=outcome(run),
        remarks=remarks(run).sentences,
        badges=list(caveats(run)),
        returns=run.returns,
        benchmark_returns=run.benchmark_returns,
        periods_per_year=int(run.summary["periods_per_year"]),
        has_sharpe=not math.isnan(run.summary["sharpe"]),
    )
