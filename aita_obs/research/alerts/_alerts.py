"""The incidents of a market or a universe."""

import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData, no_progress
from aita_obs.market import Bars, Pair, load
from aita_obs.research._models import build_model
from aita_obs.research._window import Window
from aita_obs.research.alerts._incidents import (
    LONE_MARKET,
    MERGE_MINUTES,
    Coverage,
    Findings,
    incident_table,
)
from aita_obs.research.alerts._watch import AlertRule, Watch
from aita_obs.signals import Bursts


def alerts(
    market: Any,
    model: Any = None,
    *,
    per_day: float | None = None,
    merge_minutes: float = MERGE_MINUTES,
    features: Any = None,
    other: Any = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> pd.DataFrame:
    """List a market's incidents, each raised from what was known at the time.

    Parameters
    ----------
    market : DataFrame, path, universe, pair, or a mapping of names to markets
        Each instrument is watched as it would be alone, with a budget of its own.
    model : optional
        Anything that `backtest` takes, or what `learn` returns. By default "bursts",
        which scores sudden one-sided trading and needs no fit.
    per_day : float, optional
        The incidents to allow in a day: the threshold is the level that earlier ones
        passed that often. Without it, a learnt model uses its own threshold, and any
        other allows one a day, or one in 100 bars if that is fewer.
    merge_minutes : float
        A flag this soon after the last one belongs to the same incident.
    features, other, settings, progress, **changes
        As for `backtest`, but a gap is no break unless you set `break_intervals`.

    Returns
    -------
    DataFrame
        A row for each incident: the opens of its first flagged bar (`time`), its last
        (`end`) and its highest (`peak_time`); that highest `score`; the `kind` and
        `reason` of its first bar; and, for several instruments, `instrument`. An alert
        is known when its first bar closes. `attrs["notes"]` lists what was assumed.
    """
    settings = (settings or Settings()).updated(**changes)
    built = build_model(Bursts() if model is None else model, features, other, settings)
    rule = AlertRule.of(built, per_day, merge_minutes, settings)
    markets = named_markets(market)
    found: dict[str, Findings] = {}
    for name, table in markets.items():
        own = built.for_instrument(name) if name else built
        if isinstance(market, Pair):
            own = built.for_pair(*(Bars.of(leg, rule.settings) for leg in market.legs))
        bars = Bars.of(load(table), rule.settings)
        try:
            window = Window.over(bars, rule.settings)
        except TooLittleData:
            # An instrument may list after `end`, or end before `start`.
            if found or name != [*markets][-1]:
                continue
            raise
        watch = Watch(own, rule, window.bars)
        watch.advance(window.bars, window.first, no_progress if name else progress)
        found[name] = watch.findings(window.bars, window.first)
        if watch.armed_at is None:
            warning = found[name].notes[-1]
            warnings.warn(f"{name}: {warning}" if name else warning, stacklevel=2)
        progress("Watching", len(found), len(markets))
    incidents = incident_table(found)
    interval_ns = Coverage.of(incidents).interval_ns
    incidents.attrs["rule"] = f"Scored by {built.name}, {rule.in_words(interval_ns)}."
    return incidents


def named_markets(market: Any) -> dict[str, Any]:
    """Return each instrument's table or path. A pair is watched on its ratio."""
    if not isinstance(market, Mapping):
        return {LONE_MARKET: market.ratio if isinstance(market, Pair) else market}
    if not market:
        raise InputError("There is no market. Pass at least one.")
    return {str(name): table for name, table in market.items()}
