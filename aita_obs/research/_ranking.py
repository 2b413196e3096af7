"""Which of several models' edges can be told apart, and how their signals overlap."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
import pandas as pd

from aita_obs.research.backtesting import ENOUGH_TRADES, BacktestData

CONFIDENCE = 0.95
# Trades in one block may move together, within a model or across models.
_BLOCK_BARS = 60


def ranked(runs: Mapping[str, BacktestData], failed: Mapping[str, str]) -> pd.DataFrame:
    """Return a row per model, highest edge first and failures last."""
    table = pd.DataFrame([dict(run.summary) for run in runs.values()], list(runs))
    table = table.sort_values("edge_bps", ascending=False, kind="stable")
    reach = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * table["edge_se_bps"]
    table["edge_low_bps"] = table["edge_bps"] - reach
    table["edge_high_bps"] = table["edge_bps"] + reach
    table["behind_best"] = _behind_best([runs[name] for name in table.index])
    table = table.reindex([*table.index, *failed]) if failed else table
    return table.assign(model=table.index, error=pd.Series(failed, dtype="str"))


def _behind_best(runs: list[BacktestData]) -> list[bool]:
    """Test each edge against the first, allowing for the number of pairs."""
    pairs = max(1, len(runs) * (len(runs) - 1) // 2)
    needed = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / pairs)
    errors = [_block_errors(run) for run in runs]
    return [
        bool(
            min(len(runs[0].trades), len(run.trades)) >= ENOUGH_TRADES
            and runs[0].summary["edge_bps"] - run.summary["edge_bps"]
            > needed * np.linalg.norm(errors[0] - error)
        )
        for run, error in zip(runs, errors, strict=True)
    ]


def _block_errors(run: BacktestData) -> np.ndarray:
    """Return each block's share of the error in the run's edge."""
    returns = run.trades["return_bps"].to_numpy()
    bars = run.clock
    blocks = bars.searchsorted(run.trades["entry_time"]) // _BLOCK_BARS
    shares = (returns - run.summary["edge_bps"]) / max(len(returns), 1)
    return np.bincount(blocks, shares, len(bars) // _BLOCK_BARS + 1)


def overlap(runs: Mapping[str, BacktestData]) -> pd.DataFrame:
    """Return the Jaccard index of each pair's flagged bars; NaN if neither has any."""
    flagged = np.array([_flags_of(run) for run in runs.values()])
    flagged = flagged[:, flagged.any(axis=0)].astype(np.float64)
    both = pd.DataFrame(flagged @ flagged.T, list(runs), list(runs))
    counts = flagged.sum(axis=1)
    return both / (counts[:, None] + counts - both)


def _flags_of(run: BacktestData) -> np.ndarray:
    return np.concatenate([each.curves["flagged"] for each in run.instruments])
