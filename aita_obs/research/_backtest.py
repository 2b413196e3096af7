"""One model on one market."""

from typing import Any

from aita_obs.core import Progress, Settings, no_progress
from aita_obs.research._models import resolve
from aita_obs.research._result import Result
from aita_obs.research._scored import Scored
from aita_obs.research._trade import trade
from aita_obs.research._window import Window


def backtest(
    market: Any,
    model: Any = "EC",
    *,
    features: Any = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Result:
    """Trade a model's anomaly score, and compare it with buy-and-hold.

    Parameters
    ----------
    market : DataFrame or path
        A bar table. It goes through the checks of `load`.
    model : str, detector, Series or function
        A Series is matched to the bars by time. A function takes the bar table and
        returns a score for each bar; it is refused if it looks ahead.
    features : list of str or DataFrame, optional
        For a detector: which built-in features to use, or your own, indexed by time.
    settings : Settings, optional
    progress : callable, optional
        Called with a task's name, the steps done and the steps in all.
    **changes
        Any field of `Settings`, such as `fee_bps=2`.
    """
    settings = (settings or Settings()).updated(**changes)
    window = Window.of(market, settings)
    bound = resolve(model, features, window.bars, settings)
    return trade(Scored.of(bound, window, progress), settings)
