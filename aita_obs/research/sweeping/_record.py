"""A sweep's `run.json`."""

from collections.abc import Mapping
from typing import Any

from aita_obs.core import Settings
from aita_obs.research._market import BarsWithTicks, Market
from aita_obs.research._recipe import TICKS, python_only, with_given
from aita_obs.research._record import run_record
from aita_obs.research.sweeping._search import Search
from aita_obs.signals import recipe_of


def sweep_record(search: Search, recipe: Mapping[str, Any] | None) -> dict[str, Any]:
    """Describe a sweep as `run_record` does a run, with lists for what was swept."""
    plain, grid = Settings(), search.grid
    own = recipe_of(search.models)
    if len(search.markets) > 1 and "markets" not in (recipe or {}):
        own = python_only(own, "several markets")
    if any(isinstance(market, BarsWithTicks) for market in search.markets.values()):
        own = python_only(own, TICKS)
    records = {
        name: run_record(
            Market.of_loaded(table, plain).bars, plain, with_given(own, recipe)
        )
        for name, table in search.markets.items()
    }
    record = dict(next(iter(records.values())))
    record["settings"] |= {
        name: values if name in grid.swept else values[0]
        for name, values in grid.values.items()
    }
    if len(records) > 1:
        record["data"] = {name: each["data"] for name, each in records.items()}
    return record
