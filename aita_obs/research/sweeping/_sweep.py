"""Every combination of some settings, for some models on some markets."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aita_obs.core import InputError, Progress, Settings, no_progress
from aita_obs.inference import Searched
from aita_obs.market import Universe
from aita_obs.research._backtest import check_search
from aita_obs.research._market import loaded
from aita_obs.research._models import build_models
from aita_obs.research.parallel import check_workers
from aita_obs.research.sweeping._grid import Grid
from aita_obs.research.sweeping._report import Sweep
from aita_obs.research.sweeping._search import Search
from aita_obs.research.sweeping._table import tabulate


def sweep(
    market: Any,
    model: Any = "EC",
    *,
    features: Any = None,
    other: Any = None,
    ticks: Any = None,
    settings: Settings | None = None,
    search: Searched | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    checkpoint: str | Path | None = None,
    progress: Progress = no_progress,
    **grid: Any,
) -> Sweep:
    """Backtest every combination of settings, models and markets.

    Parameters
    ----------
    market : a market as for `backtest`, or a list or dict of such
    model : a model as for `backtest`, "all", or a list or mapping of models
    features, other, ticks, search, settings, progress
        As for `backtest`.
    jobs : int, optional
        Local processes. By default this process does the work, on every core.
    scheduler : str, optional
        The address of a Dask scheduler.
    checkpoint : path, optional
        A folder for finished parts, from which an interrupted sweep resumes.
    **grid
        Any field of `Settings`. A list, tuple, range or array is swept, and a single
        value is fixed. More than 5,000,000 combinations are refused.
    """
    check_search(search)
    check_workers(jobs, scheduler)
    models, markets = build_models(model, features, other), _named_markets(market)
    checked = Grid.of(settings or Settings(), grid, len(models) * len(markets))
    if ticks is not None and len(markets) > 1:
        raise InputError(
            "Ticks are those of one instrument. Sweep each market with its own."
        )
    tables = {name: loaded(source, ticks) for name, source in markets.items()}
    work = Search(tables, models, checked)
    where = {"jobs": jobs, "scheduler": scheduler, "checkpoint": checkpoint}
    found = work.run("summary", None, progress, **where)
    tabulated = tabulate(work, found, _is_several(market))
    for note in tabulated.left_out:
        warnings.warn(note, stacklevel=1)
    return Sweep(work, tabulated, search)


def _is_several(market: Any) -> bool:
    """Say whether `market` is an axis of the grid. A universe is one market."""
    return isinstance(market, Mapping | list | tuple) and not isinstance(
        market, Universe
    )


def _named_markets(market: Any) -> dict[str, Any]:
    if _is_several(market) and isinstance(market, Mapping):
        named = {str(name): source for name, source in market.items()}
    else:
        listed = market if isinstance(market, list | tuple) else [market]
        named = {
            str(each)
            if isinstance(each, str | os.PathLike)
            else f"market {number}": each
            for number, each in enumerate(listed, 1)
        }
    if not named:
        raise InputError("There is no market. Pass at least one bar table or file.")
    return named
