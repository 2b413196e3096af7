"""Audit one model, several, or a sweep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import pandas as pd

from aita_obs.core import InputError, Progress, Settings, TooLittleData, no_progress
from aita_obs.inference import Allowance, Searched
from aita_obs.reporting import show
from aita_obs.research._backtest import check_search
from aita_obs.research._market import Market, loaded
from aita_obs.research._models import build_models
from aita_obs.research._ranking import Rivals
from aita_obs.research._record import fingerprint
from aita_obs.research._scored_market import ScoredMarket, score_market, score_one
from aita_obs.research._scoring import flags_under
from aita_obs.research._trade import trade
from aita_obs.research.auditing._findings import Candidate, examine, strongest, untried
from aita_obs.research.auditing._result import Audit
from aita_obs.research.auditing._subject import Subject
from aita_obs.research.sweeping import Sweep
from aita_obs.research.sweeping._search_cost import TRIALS, cost_of, search_cost
from aita_obs.signals import Model

_FAIR_STOPS = (
    "The audit fills each stop at its bar's close, since stop_fill='level' flatters."
)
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
    search: Searched | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Audit:
    """Say whether a score has an edge, or only look-ahead, drift or luck.

    Parameters
    ----------
    market : what `backtest` takes, or a Sweep
        A sweep brings its own market, models and settings.
    model : what `backtest` takes, a list or dict of such, "all", or a Sweep
        EC by default. Of several, the best is judged, allowing for the search.
    features, other, ticks, search, settings, progress, **changes
        As in `backtest`. All that is random is seeded by the `seed` setting.
    trials : int
        How many more models and settings you tried elsewhere.
    """
    trials = TRIALS.check("trials", trials)
    check_search(search)
    if not isinstance(market, Sweep) and not isinstance(model, Sweep):
        settings = (settings or Settings()).updated(**changes)
        models = build_models("EC" if model is None else model, features, other)
        market = loaded(market, ticks)
        return _of_models(market, models, settings, trials, search, progress)

    given = {
        "features": features,
        "other": other,
        "ticks": ticks,
        "search": search,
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


@dataclass(frozen=True)
class _Tried:
    """All that an audit allows for, which the backtest that it judges keeps too."""

    allowance: Allowance


def _of_models(
    market: Any,
    models: Mapping[str, Model],
    asked: Settings,
    trials: int,
    search: Searched | None,
    progress: Progress,
) -> Audit:
    settings = _fair(asked)
    traded = Market.of_loaded(market, settings)
    flags = flags_under(dict.fromkeys(models, settings))
    scores = score_market(models, traded, settings, progress, reduce=flags)
    results, failures = {}, {}
    for name, scored in scores.items():
        if isinstance(scored, Exception):
            failures[name] = scored
            continue
        try:
            results[name] = trade(scored, settings)
        except TooLittleData as error:
            failures[name] = error
    if not results:
        for failure in failures.values():
            if not isinstance(failure, TooLittleData):
                raise failure
        return untried(failures, traded, settings, len(models) + trials)

    if search:
        allowance = search.allowance.plus(len(models) - 1 + trials)
    else:
        tests = [result.edge_test for result in results.values()]
        allowance = Rivals(tests, len(failures)).allowance.plus(trials)
    candidates = [Candidate.of(name, each, allowance) for name, each in results.items()]
    candidates.sort(key=_by_sharpe, reverse=True)
    name = strongest(candidates).label
    cost = cost_of(
        pd.DataFrame([each.summary for each in results.values()], list(results)),
        name,
        results[name].returns,
        lambda: pd.DataFrame({label: each.returns for label, each in results.items()}),
        allowance.tried - len(results),
        settings.seed,
    )
    notes = _notes_on(asked)
    notes += [f"{label} could not be run: {error}" for label, error in failures.items()]
    subject = Subject.of(cast(ScoredMarket, scores[name]), settings, _Tried(allowance))
    refit = _scorer(market, name, models[name], progress)
    return examine(subject, candidates, cost, refit, notes)


def _of_sweep(sweep: Sweep, trials: int, progress: Progress) -> Audit:
    table, tried = sweep.table, _Tried(sweep.allowance.plus(trials))
    candidates, notes = [], []
    for row in _promising_rows(sweep):
        given = sweep.arguments(row)
        name, model = str(table.loc[row, "model"]), given["model"]
        score = _scorer(given["market"], name, model, progress)
        settings = _fair(given["settings"])
        as_swept = given["settings"].causal
        scored = sweep.scored(row, progress) if as_swept else score(settings)
        subject = Subject.of(scored, settings, tried)
        values = table.loc[row, [key for key in sweep.swept if key != "model"]]
        swept = [
            f"{key}={show(value, '.12g')}" for key, value in values.dropna().items()
        ]
        label = ", ".join([name, *swept])
        candidates.append(Candidate.of(label, subject.result, tried.allowance, row))
        notes += _notes_on(given["settings"])
        # Only the leader's curves are held, as those of many would fill the memory.
        if strongest(candidates).row == row:
            leader, refit = subject, score
    if (table["protocol"] != "causal").any():
        notes += [
            _CAUSAL_ONLY,
            "The cost of searching counts rows that use the future.",
        ]
    if (table["stop_overshoot_bps"].abs() > 0).any():
        notes += [_FAIR_STOPS, "The cost of searching counts rows that it flatters."]
    elsewhere = tried.allowance.tried - len(table)
    cost = search_cost(sweep, elsewhere, row=strongest(candidates).row)
    return examine(leader, candidates, cost, refit, list(dict.fromkeys(notes)))


def _promising_rows(sweep: Sweep) -> list[int]:
    """Return the best row, and those that are surest before and after costs.

    The sums that screen the rows flatter some of them: a target hides risk, a stop at
    its level gains, and a paper protocol sees the future. So that these cannot crowd
    out a real edge, the surest of the other rows are tested too.
    """
    table, screening = sweep.table, sweep.screening
    surety = pd.DataFrame(
        {"net": screening.net_t, "gross": screening.gross_t}, table.index
    )
    plain = (table["protocol"] == "causal") & ~(table["stop_overshoot_bps"].abs() > 0)
    plainest = plain & table.get("take_profit_bps", pd.Series(index=table.index)).isna()
    rows = [sweep.best]
    for among in (surety, surety[plain], surety[plainest]):
        rows += [row for _, t in among.items() for row in t.dropna().nlargest(1).index]
    return list(dict.fromkeys(rows))


def _fair(asked: Settings) -> Settings:
    return asked.without(["protocol", "stop_fill"])


def _notes_on(asked: Settings) -> list[str]:
    """Say which settings the audit would not judge on."""
    unfair = {_CAUSAL_ONLY: not asked.causal, _FAIR_STOPS: asked.stop_fill == "level"}
    return [note for note, applies in unfair.items() if applies]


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

    def mark(given: Any) -> list[str]:
        return [fingerprint(each.bars) for each in Market.of(given, Settings()).windows]

    if mark(swept) not in map(mark, markets if isinstance(markets, list) else [market]):
        raise InputError(
            "The sweep's best row was made on other bars. Call audit(sweep) to judge "
            "it there, or pass its model and settings to try them on this market."
        )
