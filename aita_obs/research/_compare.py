"""Several models on the same bars."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from aita_obs import reporting
from aita_obs.core import InputError, Progress, Settings, choose, no_progress
from aita_obs.research._baseline import BASELINE, largest_moves
from aita_obs.research._models import build_models
from aita_obs.research._ranking import overlap, ranked
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research._result import Result, explained
from aita_obs.research._scored import Scored
from aita_obs.research._scoring import flags_under, score_models
from aita_obs.research._shown import Shown
from aita_obs.research._trade import trade
from aita_obs.research._window import Window
from aita_obs.signals import recipe_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """Models traded over the same bars, from the latest warm-up.

    Attributes
    ----------
    results : mapping of str to Result
    failed : mapping of str to str
        Why each of the other models failed.
    baseline : Result
        No detector: the score is the size of the bar's own return.
    recipe : mapping
        What `run.json` says of the models.
    """

    results: Mapping[str, Result]
    failed: Mapping[str, str]
    baseline: Result
    recipe: Mapping[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        """A row per model, highest edge first.

        Beside the summary keys are the edge's 95% interval, `behind_best` (whether the
        edge can be told from the highest) and, for a model that failed, `error`.
        """
        return self._table.copy(deep=False)

    @property
    def overlap(self) -> pd.DataFrame:
        """Bars flagged by both of two models, over those flagged by either."""
        return self._overlap.copy(deep=False)

    @cached_property
    def view(self) -> reporting.Runs:
        """What the reports are made from."""
        order = [name for name in self.table.index if name in self.results]
        runs = [self.results[name].run for name in order]
        return reporting.Runs(runs, self.baseline.run, self.table, self.overlap)

    def plot(self) -> "Figure":
        """Draw the gross and the net equity curves together."""
        return self.view.plot()

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report, tearsheets and tables, as `Result.save` does."""
        recipe = with_given(self.recipe, recipe)
        record = run_record(self.baseline.bars, self.baseline.settings, recipe)
        with reporting.output_folder(Path(out) if out else None, "compare") as output:
            names = (run.summary["model"] for run in self.view.runs)
            runs = explained([self.results[name] for name in names])
            replace(self.view, runs=runs).write(output.staging, record)
        return output.path

    @cached_property
    def _table(self) -> pd.DataFrame:
        runs = {name: result.run for name, result in self.results.items()}
        return ranked(runs, self.failed)

    @cached_property
    def _overlap(self) -> pd.DataFrame:
        everyone = {**self.results, BASELINE: self.baseline}
        return overlap({name: result.run for name, result in everyone.items()})


def compare(
    market: Any,
    models: Any = "all",
    features: Any = None,
    *,
    other: Any = None,
    percentiles: Mapping[str, float] | None = None,
    settings: Settings | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Comparison:
    """Backtest several models over the same bars, and rank them by edge.

    A model that fails is listed as failed, and the others still finish. If all fail,
    the first one's error is raised.

    Parameters
    ----------
    models : "all", list or mapping of name to model
        "all" is the thirteen detectors.
    features, other
        As for `backtest`, given to each model that has a use for them.
    percentiles : mapping, optional
        A percentile of its own for each model that is named.
    jobs, scheduler : optional
        Local processes, or the address of a Dask scheduler, to score on.
    """
    settings = (settings or Settings()).updated(**changes)
    named = build_models(models, features, other)
    own = dict.fromkeys(named, settings)
    for name, percentile in (percentiles or {}).items():
        chosen = name if name in own else choose("model in percentiles", name, own)
        own[chosen] = settings.updated(percentile=percentile)
    window = Window.of(market, settings)
    found = score_models(
        named,
        window,
        settings,
        progress,
        reduce=flags_under(own),
        jobs=jobs,
        scheduler=scheduler,
    )
    recipe = recipe_of(named)
    if percentiles:
        spelt = dict(zip(named, np.atleast_1d(recipe["model"]).tolist(), strict=True))
        recipe["percentiles"] = {
            spelt[name]: own[name].percentile for name in own if own[name] != settings
        }
        if len(set(spelt.values())) < len(spelt):
            recipe.setdefault("python_only", []).append("two models of one name")
    results, failed, ready = _trade_together(found, own)
    # A model's own rule, a fixed level and a sign mean nothing for the size of a move.
    if settings.threshold != "evt":
        settings = settings.updated(threshold="percentile")
    if settings.direction == "sign":
        settings = settings.updated(direction=Settings.direction)
    baseline = trade(largest_moves(window), settings, ready)
    return Comparison(results, failed, baseline, recipe)


def _trade_together(
    found: dict[str, Scored | Exception], own: Mapping[str, Settings]
) -> tuple[dict[str, Result], dict[str, str], int]:
    """Return the results, why each other model failed, and the latest warm-up."""
    errors = {name: e for name, e in found.items() if isinstance(e, Exception)}
    results, ready = {}, 0
    for name, scored in found.items():
        if isinstance(scored, Scored):
            level = scored.flags(own[name]).level
            try:
                scored.first_fill(level, own[name])
            except InputError as error:
                errors[name] = error
            else:
                waits = own[name].causal and scored.weights is None
                ready = max(ready, int(np.isnan(level).argmin()) * waits)
    for name in [name for name in found if name not in errors]:
        try:
            # Each model's flags make room for its curves.
            results[name] = trade(cast(Scored, found.pop(name)), own[name], ready)
        except InputError as error:
            errors[name] = error
    if not results:
        raise next(iter(errors.values()))
    return results, {name: _describe(error) for name, error in errors.items()}, ready


def _describe(error: Exception) -> str:
    prefix = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{prefix}{error}"
