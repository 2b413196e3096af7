"""Many runs on one tape, with a value for each day and none for each bar."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from aita_obs.core import Settings
from aita_obs.engine._kernels import RUN, STATS, run_grid
from aita_obs.engine._ledger import orders
from aita_obs.engine._metrics import Period
from aita_obs.engine._tape import Tape
from aita_obs.engine._terms import Exits, Terms

_LEVELS = 6
# Below this many orders in all, threads and the table of extremes cost what they save.
_WORTH_PREPARING = 200_000
_MOST_BARS_TO_TABULATE = 1_000_000
_CHUNKS_A_THREAD = 8


def describe_runs(
    grade: np.ndarray, values: Mapping[str, Any], causal: bool, gross: bool = False
) -> np.ndarray:
    """Return a `RUN` for each grade, from settings that are single values or arrays."""
    terms = Terms.under(values, causal)
    fields = (grade, *Exits.under(values, causal), *(terms.gross() if gross else terms))
    runs = np.empty(len(grade), RUN)
    for name, field in zip(RUN.names or (), fields, strict=True):
        runs[name] = field
    return runs


def account_many(
    tape: Tape,
    period: Period,
    sides: np.ndarray,
    grades: np.ndarray,
    runs: np.ndarray,
    settings: Settings,
    threads: int = 1,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Plan and account for each of `runs`, exactly as `plan_trades` and `account` do.

    Parameters
    ----------
    sides, grades : arrays of shape (n_bars,)
        A bar gives its side as a signal to the runs whose grade it reaches.
    settings : Settings
        The protocol and the delay, which all the runs share.

    Returns
    -------
    gross, net : `STATS` arrays of shape (n_runs,)
        Of `gross`, only what `measure` reads is meaningful.
    day_equity : array of shape (n_runs, n_dates)
    """
    raised = np.flatnonzero((grades >= runs["grade"].min()) & (sides != 0))
    raised, bars = orders(tape, raised, settings)
    every_order = bars, sides[raised].astype(np.int8), grades[raised]
    large = len(runs) * len(bars) > _WORTH_PREPARING
    tabulate = large and len(sides) <= _MOST_BARS_TO_TABULATE
    extremes = _extremes(tape.close, _LEVELS if tabulate else 1)
    gross, net = np.empty(len(runs), STATS), np.empty(len(runs), STATS)
    day_equity = np.empty((len(runs), len(period.dates)))

    def compute(chunk: slice) -> None:
        outputs = day_equity[chunk], gross[chunk], net[chunk]
        run_grid(tape, extremes, every_order, runs[chunk], period.day, *outputs)

    if large and threads > 1:
        step = -(-len(runs) // (_CHUNKS_A_THREAD * threads))
        chunks = [slice(first, first + step) for first in range(0, len(runs), step)]
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(compute, chunks))
    else:
        compute(slice(None))
    return gross, net, day_equity


def _extremes(close: np.ndarray, levels: int) -> np.ndarray:
    table = np.empty((levels, len(close), 2))
    low = high = close
    for k in range(levels):
        table[k, : len(low), 0], table[k, : len(low), 1] = low, high
        low = np.minimum(low[: -(2**k)], low[2**k :])
        high = np.maximum(high[: -(2**k)], high[2**k :])
    return table
