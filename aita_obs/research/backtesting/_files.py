"""The CSV files and tearsheets of one run, or of several."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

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

_SIGNALS = ["close", "score", "normalised", "threshold", "signal"]
_EQUITY = ["equity", "gross_equity", "benchmark", "stake_benchmark"]
_Pieces = Callable[[BacktestData], Iterable[pd.DataFrame]]


def summary_rows(runs: Sequence[BacktestData]) -> pd.DataFrame:
    """Return the rows of summary.csv: each summary, its caveats and its verdict."""
    rows = []
    for run in runs:
        row = run.summary
        if row["uses_future"] is None:
            row["uses_future"] = look_ahead(run)
        judged = {"verdict": run.verdict, "p_value": run.judgement.p_value}
        rows.append(row | {"charged": run.charged} | judged)
    return pd.DataFrame(rows)


def run_tables(
    runs: Sequence[BacktestData], *, named: bool
) -> dict[str, Iterator[pd.DataFrame]]:
    """Return the tables of bars, trades and so on. If `named`, rows name their model.

    Each comes in pieces, so that a year of thirteen models is never one table.
    """
    # A table travels without its report, so it carries the two gravest caveats.
    first = runs[0]
    flags = {"simulated": first.simulated, "uses_future": first.summary["uses_future"]}
    marks = {name: True for name, raised in flags.items() if raised}

    def marked(run: BacktestData, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(**marks)
        if named:
            rows.insert(0, "model", _repeated(run.summary["model"], len(rows)))
        return rows

    def pieces(of: _Pieces) -> Iterator[pd.DataFrame]:
        return (marked(run, rows) for run in runs for rows in of(run))

    def anomalies(run: BacktestData) -> list[pd.DataFrame]:
        explain_together(runs)
        # A model with fewer than three features has fewer columns.
        every = max((each.anomalies.columns for each in runs), key=len)
        return [run.anomalies.reindex(columns=every)]

    weights = any(run.follows_weights for run in runs)
    tables: dict[str, _Pieces] = {
        "signals": partial(_signals, names=[*_SIGNALS, *["weight"] * weights]),
        "equity": lambda run: [_columns(run.curves, _EQUITY)],
        "trades": lambda run: [run.trades],
        "fills": lambda run: [run.fills],
        "anomalies": anomalies,
    }
    if first.is_universe:
        tables["by_instrument"] = lambda run: [_by_instrument(run)]
    for name in next((run.veto.tables for run in runs if run.veto), ()):
        tables[name] = partial(_veto_table, name=name)
    return {name: pieces(of) for name, of in tables.items()}


def _columns(curves: Mapping[str, pd.Series], names: list[str]) -> pd.DataFrame:
    known = {name: curves[name] for name in names if name in curves}
    table = pd.DataFrame(known, copy=False).reindex(columns=names)
    return table.reset_index(names="time")


def _signals(run: BacktestData, names: list[str]) -> Iterator[pd.DataFrame]:
    for instrument in run.instruments:
        rows = _columns(instrument.curves, names)
        if run.is_universe:
            rows.insert(1, "instrument", _repeated(instrument.name, len(rows)))
        yield rows


def _by_instrument(run: BacktestData) -> pd.DataFrame:
    rows = run.by_instrument.reset_index()
    in_utc = {end: pd.to_datetime(rows[end], utc=True) for end in ("start", "end")}
    return rows.assign(**in_utc)


def _veto_table(run: BacktestData, name: str) -> list[pd.DataFrame]:
    return [run.veto.tables[name].reset_index()] if run.veto else []


def _repeated(name: str, times: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(times, np.int8), [name])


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
