"""One model on one market."""

from dataclasses import replace
from typing import Any

from aita_obs.core import InputError, Progress, Settings, no_progress
from aita_obs.engine import reads_ranges, rules_of
from aita_obs.inference import Searched
from aita_obs.research._market import Market
from aita_obs.research._models import build_model
from aita_obs.research._result import Result
from aita_obs.research._scored_market import ScoredMarket, score_one
from aita_obs.research._scoring import flags_under
from aita_obs.research._trade import trade


def backtest(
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
    progress: Progress = no_progress,
    **changes: Any,
) -> Result:
    """Trade a model's anomaly score, and compare it with buy-and-hold.

    Parameters
    ----------
    market : DataFrame, path, Universe or Pair
        A bar table goes through the checks of `load`.
    model : str, estimator, Series or function
        A name such as "KNN", "LR:POT" or "vote:EC+KNN+LOF"; what `detector`,
        `predictor`, `ensemble`, `positions` or `forecast` returns; or a PyOD or
        scikit-learn outlier estimator. A Series is matched to the bars by time. A
        function takes the bar table and returns a score for each bar; it is refused if
        it looks ahead.
    features : list of str or DataFrame, optional
        Which built-in features a detector uses, "paper" or "extended" for a predictor,
        or your own, indexed by time.
    other : DataFrame or path, optional
        A second listing of the same asset, for a predictor.
    ticks : Ticks or path, optional
        The instrument's book updates and trades. Orders then fill on them, with
        `latency_ms`, a walk through the book and a place in the queue.
    settings : Settings, optional
    search : Sweep, optional
        The sweep that these arguments were picked from, for the verdict to allow for.
    jobs, scheduler : optional
        Local processes, or the address of a Dask scheduler, to score on.
    progress : callable, optional
        Called with a task's name, the steps done and the steps in all.
    **changes
        Any field of `Settings`, such as `fee_bps=2`.
    """
    settings = (settings or Settings()).updated(**changes)
    check_search(search)
    built = build_model(model, features, other, settings)
    traded = Market.of(market, settings, ticks)
    reduce = None
    if traded.is_universe:
        # Many instruments would fill the memory, so only what this run reads is kept.
        reduce = flags_under({built.name: settings})
        traded = replace(traded, ranges=reads_ranges(rules_of(settings)))
    workers = {"jobs": jobs, "scheduler": scheduler}
    scored = score_one(built, traded, settings, progress, reduce=reduce, **workers)
    return result_of(scored, settings, search)


def check_search(search: Any) -> None:
    if search is not None and not hasattr(type(search), "allowance"):
        raise InputError(
            f"search must be a sweep, got a {type(search).__name__}. For a number of "
            "other trials, pass trials to audit."
        )


def result_of(
    scored: ScoredMarket, settings: Settings, search: Searched | None = None
) -> Result:
    """Finish the backtest of a built model that is already scored."""
    result = with_short_side(trade(scored, settings), scored)
    return result.updated(search=search) if search else result


def with_short_side(result: Result, scored: ScoredMarket) -> Result:
    """For a score that predicts falls, add the summary of its flags traded short."""
    settings = result.settings
    if (
        scored.model.predicts_falls
        and settings.direction != "short"
        and settings.protocol != "paper-printed"
    ):
        short = trade(scored, settings.updated(direction="short"))
        return result.updated(
            always_short=short.summary, always_short_interval=short.edge_interval
        )
    return result
