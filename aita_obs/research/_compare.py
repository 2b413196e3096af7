"""Several models on the same bars."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from aita_obs.core import (
    InputError,
    Progress,
    Settings,
    choose,
    no_progress,
    release_freed_memory,
)
from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Chart, Document
from aita_obs.research._baseline import largest_moves
from aita_obs.research._market import Market
from aita_obs.research._models import build_models
from aita_obs.research._ranking import Rivals
from aita_obs.research._recipe import TICKS, python_only, with_given
from aita_obs.research._record import run_record
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket, score_market
from aita_obs.research._scoring import flags_under
from aita_obs.research._strategy import Strategy
from aita_obs.research._trade import trade
from aita_obs.research.backtesting import run_tables, summary_rows, tearsheet
from aita_obs.research.comparing import ComparisonData, describe, equity_chart
from aita_obs.signals import recipe_of


class Comparison(ComparisonData, Reportable):
    """Models traded over the same bars. `ComparisonData` lists what it holds.

    `plot` draws the gross and the net equity curves together.
    """

    def document(self) -> Document:
        return describe(self)

    def _chart(self) -> Chart:
        return equity_chart(self)

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        baseline, runs = self.baseline, list(self.ranked.values())
        recipe = with_given(self.recipe, recipe)
        caveats = summary_rows(runs).set_index("model")[["uses_future", "charged"]]
        summary = self.table.assign(**caveats)
        return Files(
            label="compare",
            record=run_record(baseline.bars, baseline.settings, recipe),
            tables={"summary": summary, **run_tables(runs, named=True)},
            tearsheets=list(map(tearsheet, runs)),
        )


def compare(
    market: Any,
    models: Any = "all",
    features: Any = None,
    *,
    other: Any = None,
    ticks: Any = None,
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
    ticks
        As for `backtest`.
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
    traded = Market.of(market, settings, ticks)
    found = score_market(
        named,
        traded,
        settings,
        progress,
        reduce=flags_under(own),
        jobs=jobs,
        scheduler=scheduler,
    )
    release_freed_memory()
    recipe = recipe_of(named)
    if traded.ticks is not None:
        recipe = python_only(recipe, TICKS)
    if percentiles:
        spelt = dict(zip(named, np.atleast_1d(recipe["model"]).tolist(), strict=True))
        recipe["percentiles"] = {
            spelt[name]: own[name].percentile for name in own if own[name] != settings
        }
        if len(set(spelt.values())) < len(spelt):
            recipe = python_only(recipe, "two models of one name")
    results, failed, ready = _trade_together(found, own)
    rivals = Rivals([result.edge_test for result in results.values()], len(failed))
    results = {name: each.updated(search=rivals) for name, each in results.items()}
    # A model's own rule, a fixed level and a sign mean nothing for the size of a move.
    if settings.threshold != "evt":
        settings = settings.updated(threshold="percentile")
    if settings.direction == "sign":
        settings = settings.without(["direction"])
    baseline = trade(largest_moves(traded), settings, ready)
    return Comparison(results, failed, baseline, recipe)


def _trade_together(
    found: dict[str, ScoredMarket | Exception], own: Mapping[str, Settings]
) -> tuple[dict[str, Result], dict[str, str], list[int]]:
    """Return the results, why the others failed, and each instrument's warm-up."""
    errors = {name: e for name, e in found.items() if isinstance(e, Exception)}
    results, warm_ups = {}, []
    for name, scored in found.items():
        if isinstance(scored, ScoredMarket):
            try:
                strategy = Strategy.of(scored, own[name])
            except InputError as error:
                errors[name] = error
            else:
                waits = own[name].causal and not strategy.follows_weights
                firsts = [each.has_threshold.argmax() for each in strategy.decisions]
                warm_ups.append([int(first) * waits for first in firsts])
    ready = [max(each) for each in zip(*warm_ups, strict=True)]
    for name in [name for name in found if name not in errors]:
        try:
            # Each model's flags make room for its curves.
            scored = cast(ScoredMarket, found.pop(name))
            results[name] = trade(scored, own[name], ready)
        except InputError as error:
            errors[name] = error
    if not results:
        raise next(iter(errors.values()))
    return results, {name: _describe(error) for name, error in errors.items()}, ready


def _describe(error: Exception) -> str:
    prefix = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{prefix}{error}"
