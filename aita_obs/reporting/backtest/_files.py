"""The CSV files of one run, or of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from aita_obs.reporting.backtest._takeaway import look_ahead
from aita_obs.reporting.text import write_csv

if TYPE_CHECKING:
    from aita_obs.reporting.backtest._run import Run

_CURVES = {
    "signals": ["close", "score", "normalised", "threshold", "signal"],
    "equity": ["equity", "gross_equity", "benchmark", "stake_benchmark"],
}
# A year of thirteen models is never in memory as text, nor as one table.
_ROWS_AT_ONCE = 65_536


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
    tables = {
        name: [run.curves[columns].rename_axis("time").reset_index() for run in runs]
        for name, columns in _CURVES.items()
    } | {"trades": [run.trades for run in runs]}

    def stretches(frames: Sequence[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for run, frame in zip(runs, frames, strict=True):
            for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
                rows = frame.iloc[start : start + _ROWS_AT_ONCE].assign(**marks)
                if named:
                    rows.insert(0, "model", run.summary["model"])
                yield rows

    if found := [run.anomalies for run in runs if run.anomalies is not None]:
        # A model with fewer than three features has fewer columns.
        every = list(dict.fromkeys(name for frame in found for name in frame))
        tables["anomalies"] = [frame.reindex(columns=every) for frame in found]
    for name, frames in tables.items():
        write_csv(stretches(frames), folder / f"{name}.csv")
