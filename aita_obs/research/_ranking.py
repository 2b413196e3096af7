"""Which of several models' edges can be told apart, and how their signals overlap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from aita_obs.core import BPS
from aita_obs.inference import (
    ENOUGH_TRADES,
    LEVEL,
    Allowance,
    MaxT,
    even_starts,
    gains_by_block,
)
from aita_obs.research.backtesting import BacktestData, EdgeTest


@dataclass(frozen=True, eq=False)
class Rivals:
    """Runs on the same bars, of which the best may be picked. Others `failed`."""

    tests: Sequence[EdgeTest]
    failed: int = 0

    @cached_property
    def allowance(self) -> Allowance:
        if len(self.tests) == 1:
            return Allowance(elsewhere=self.failed)
        starts = even_starts(self.tests[0].clock)
        search = MaxT(len(starts), self.tests[0].settings.seed)
        for test in self.tests:
            _, earned, drift = gains_by_block(test.holdings(with_spread=False), starts)
            search.add((earned - drift)[None])
        return search.allowance(len(self.tests)).plus(self.failed)


def ranked(runs: Mapping[str, BacktestData], failed: Mapping[str, str]) -> pd.DataFrame:
    """Return a row per model, highest edge first and failures last."""
    table = pd.DataFrame([_row(run) for run in runs.values()], list(runs))
    table = table.sort_values("edge_bps", ascending=False, kind="stable")
    table["behind_best"] = _behind_best([runs[name] for name in table.index])
    table = table.reindex([*table.index, *failed]) if failed else table
    return table.assign(model=table.index, error=pd.Series(failed, dtype="str"))


def _row(run: BacktestData) -> dict[str, object]:
    low, high = run.edge_interval
    return run.summary | {
        "edge_low_bps": low,
        "edge_high_bps": high,
        "verdict": run.verdict,
        "p_value": run.judgement.p_value,
    }


def _behind_best(runs: list[BacktestData]) -> list[bool]:
    """Test each edge against the first, allowing for the number of pairs."""
    pairs = max(1, len(runs) * (len(runs) - 1) // 2)
    needed = NormalDist().inv_cdf(1 - LEVEL / 2 / pairs)
    errors = [_block_errors(run.edge_test) for run in runs]
    return [
        bool(
            min(len(runs[0].trades), len(run.trades)) >= ENOUGH_TRADES
            and runs[0].summary["edge_bps"] - run.summary["edge_bps"]
            > needed * np.linalg.norm(errors[0] - error)
        )
        for run, error in zip(runs, errors, strict=True)
    ]


def _block_errors(test: EdgeTest) -> np.ndarray:
    """Return each block's share of the error in the run's edge, in bps."""
    holdings = test.holdings(with_spread=False, by_trade=True)
    counts, earned, _ = gains_by_block(holdings, even_starts(test.clock))
    trades = max(counts.sum(), 1)
    return np.asarray((earned - counts * earned.sum() / trades) / trades / BPS)


def overlap(runs: Mapping[str, BacktestData]) -> pd.DataFrame:
    """Return the Jaccard index of each pair's flagged bars; NaN if neither has any."""
    flagged = np.array([_flags_of(run) for run in runs.values()])
    flagged = flagged[:, flagged.any(axis=0)].astype(np.float64)
    both = pd.DataFrame(flagged @ flagged.T, list(runs), list(runs))
    counts = flagged.sum(axis=1)
    return both / (counts[:, None] + counts - both)


def _flags_of(run: BacktestData) -> np.ndarray:
    return np.concatenate([each.curves["flagged"] for each in run.instruments])
