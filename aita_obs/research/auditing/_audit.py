"""Audit one model, several, or a sweep."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData, no_progress
from aita_obs.reporting import show
from aita_obs.research._market import Market, loaded
from aita_obs.research._models import build_models
from aita_obs.research._record import fingerprint
from aita_obs.research._scored_market import ScoredMarket, score_market, score_one
from aita_obs.research._scoring import flags_under
from aita_obs.research.auditing._findings import Candidate, examine, strongest, untried
from aita_obs.research.auditing._result import Audit
from aita_obs.research.auditing._subject import Subject
from aita_obs.research.backtesting import ENOUGH_TRADES
from aita_obs.research.sweeping import Sweep
from aita_obs.research.sweeping._search_cost import TRIALS, cost_of, search_cost
from aita_obs.signals import Model

_CAUSAL_ONLY = (
    "The verdict is on the causal protocol, since nobody can trade the paper's. "
    "Their results are the first two steps of the waterfall."
)


def audit(
    market: Any,
    model: Any = None,
    *,
    features: Any = None,
    other: Any = None,
    ticks: Any = None,
    trials: int = 0,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Audit:
    """Say whether a score has an edge, or only look-ahead, drift or luck.

    Parameters
    ----------
    market : DataFrame, path or Sweep
        A sweep brings its own market, models and settings.
    model : what `backtest` takes, a list or dict of such, "all", or a Sweep
        EC by default. Of several, the best is judged, allowing for the search.
    features, other, ticks, settings, progress, **changes
        As in `backtest`. All that is random is seeded by the `seed` setting.
    trials : int
        How many more models and settings you tried elsewhere.
    """
    trials = TRIALS.check("trials", trials)
    if not isinstance(market, Sweep) and not isinstance(model, Sweep):
        settings = (settings or Settings()).updated(**changes)
        models = build_models("EC" if model is None else model, features, other)
        return _of_models(loaded(market, ticks), models, settings, trials, progress)

    given = {
        "features": features,
        "other": other,
        "ticks": ticks,
        "settings": settings,
        **changes,
    }
    if isinstance(market, Sweep):
        sweep, given["model"] = market, model
    else:
        sweep = model
        _refuse_another_market(market, sweep)
    if ignored := [name for name, value in given.items() if value is not None]:
        raise InputError(
            f"{', '.join(ignored)} would be ignored: a sweep is audited as it was run. "
            "Pass that to sweep, and only trials to audit."
        )
    return _of_sweep(sweep, trials, progress)


def _of_models(
    market: Any,
    models: Mapping[str, Model],
    asked: Settings,
    trials: int,
    progress: Progress,
) -> Audit:
    settings, tried = asked.updated(protocol="causal"), len(models) + trials
    market = loaded(market)
    traded = Market.of_loaded(market, settings)
    flags = flags_under(dict.fromkeys(models, settings))
    scores = score_market(models, traded, settings, progress, reduce=flags)
    candidates, failures = [], {}
    for name in models:
        if isinstance(scored := scores.pop(name), Exception):
            failures[name] = scored
            continue
        try:
            subject = Subject.of(scored, settings)
        except TooLittleData as error:
            failures[name] = error
            continue
        candidates.append(Candidate.of(name, subject, tried))
        candidates.sort(key=_by_sharpe, reverse=True)
        # Only the leader's curves are held, as those of many would fill the memory.
        if strongest(candidates).label == name:
            leader = subject
    if not candidates:
        for failure in failures.values():
            if not isinstance(failure, TooLittleData):
                raise failure
        return untried(failures, traded, settings, tried)

    chosen, labels = strongest(candidates), [each.label for each in candidates]
    search = cost_of(
        pd.DataFrame([each.summary for each in candidates], labels),
        chosen.label,
        chosen.returns,
        lambda: pd.DataFrame({each.label: each.returns for each in candidates}),
        trials + len(failures),
        settings.seed,
    )
    notes = [] if asked.causal else [_CAUSAL_ONLY]
    notes += [f"{name} could not be run: {error}" for name, error in failures.items()]
    name = chosen.label
    score = _scorer(market, name, models[name], progress)
    return examine(leader, candidates, search, score, notes)


def _of_sweep(sweep: Sweep, trials: int, progress: Progress) -> Audit:
    table, tried = sweep.table, len(sweep.table) + trials
    # Costs can put a row that hardly trades on top, above one with a real gross edge.
    enough = table[table["long_trades"] + table["short_trades"] >= ENOUGH_TRADES]
    surest = (enough["edge_bps"] / enough["edge_se_bps"]).nlargest(1).index
    rows = list(
        dict.fromkeys([sweep.best, *enough["sharpe"].nlargest(1).index, *surest])
    )
    candidates, notes = [], []
    for row in rows:
        given = sweep.arguments(row)
        name, model = str(table.loc[row, "model"]), given["model"]
        score = _scorer(given["market"], name, model, progress)
        settings = given["settings"].updated(protocol="causal")
        as_swept = given["settings"].causal
        scored = sweep.scored(row, progress) if as_swept else score(settings)
        subject = Subject.of(scored, settings)
        values = table.loc[row, [key for key in sweep.swept if key != "model"]]
        swept = [
            f"{key}={show(value, '.12g')}" for key, value in values.dropna().items()
        ]
        label = ", ".join([name, *swept])
        candidates.append(Candidate.of(label, subject, tried, row))
        if strongest(candidates).row == row:
            leader, refit = subject, score
    if (table["protocol"] != "causal").any():
        notes += [
            _CAUSAL_ONLY,
            "The cost of searching counts rows that use the future.",
        ]
    search = search_cost(sweep, trials, row=strongest(candidates).row)
    return examine(leader, candidates, search, refit, notes)


def _scorer(
    market: Any, name: str, model: Model, progress: Progress
) -> Callable[[Settings], ScoredMarket]:
    def score(settings: Settings) -> ScoredMarket:
        return score_one(
            model, Market.of_loaded(market, settings), settings, progress, name
        )

    return score


def _by_sharpe(candidate: Candidate) -> tuple[float, float]:
    summary = candidate.summary
    sharpe = float("-inf") if pd.isna(summary["sharpe"]) else summary["sharpe"]
    return sharpe, summary["net_profit"]


def _refuse_another_market(market: Any, sweep: Sweep) -> None:
    markets = list(market.values()) if isinstance(market, dict) else market
    swept = sweep.arguments(sweep.best)["market"]

    def mark(bars: Any) -> str:
        return fingerprint(Market.of(bars, Settings()).bars)

    if mark(swept) not in map(mark, markets if isinstance(markets, list) else [market]):
        raise InputError(
            "The sweep's best row was made on other bars. Call audit(sweep) to judge "
            "it there, or pass its model and settings to try them on this market."
        )
