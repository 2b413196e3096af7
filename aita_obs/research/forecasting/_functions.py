"""Labels and forecasts in one call each."""

import warnings
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.predictors import LabelRules
from aita_obs.research.forecasting._forecast import Forecast
from aita_obs.research.forecasting._listing import Listing


def labels(
    market: Any,
    other: Any = None,
    *,
    calendar: str | None = None,
    other_calendar: str | None = None,
    p: float = LabelRules.p,
    n: int = LabelRules.n,
    K: int = LabelRules.K,
    c: float = LabelRules.c,
    break_intervals: int = Settings.break_intervals,
) -> pd.DataFrame:
    """Mark the ETP paper's four kinds of anomaly, and their union.

    Parameters
    ----------
    market, other : DataFrame or path
        A bar table and, for CV, a second listing of the same asset.
    calendar, other_calendar : str, optional
        Keep to an exchange's sessions, such as "XETR". The second listing has the
        first one's unless it is given its own.
    p : float
        The share of bars that count as extreme.
    n : int
        Earlier returns behind each rolling percentile and regression.
    K, c : int, float
        NR is a fall that regains less than `c` of itself in the next `K` returns.
    break_intervals : int
        A longer gap is a break, and the return across it is missing.

    Returns
    -------
    DataFrame
        POT, CV, NR, MR and ANY for each bar with a trade: 1, 0, or NaN where unknown.
        POT's threshold is fitted on the first 80% of bars, and NR and ANY look `K`
        returns ahead: labels are for study, not for trading. `attrs["notes"]` lists
        what was dropped or assumed.
    """
    listing = Listing.of(
        market,
        other,
        calendar=calendar,
        other_calendar=other_calendar,
        rules=LabelRules(p=p, n=n, K=K, c=c),
        break_intervals=break_intervals,
    )
    if other is not None:
        listing.require("CV")
    # Under a small n, bars too few for a Pareto tail still have their rolling labels.
    if len(listing.moves) <= listing.rules.n:
        listing.require("POT")
        warnings.warn(str(listing.too_short("NR, MR and ANY")), stacklevel=2)
    return listing.table()


def forecast(
    market: Any,
    target: str = "POT",
    classifier: Any = "LR",
    *,
    features: Any = "paper",
    other: Any = None,
    horizon: int = 1,
    calendar: str | None = None,
    other_calendar: str | None = None,
    mode: str = "cumulative",
    same_bars: bool = False,
    p: float = LabelRules.p,
    n: int = LabelRules.n,
    K: int = LabelRules.K,
    c: float = LabelRules.c,
    break_intervals: int = Settings.break_intervals,
    seed: int = 0,
    **parameters: Any,
) -> Forecast:
    """Train a classifier on the first 80% of bars, and predict anomalies in the rest.

    Parameters
    ----------
    market, other, calendar, other_calendar, p, n, K, c, break_intervals
        As in `labels`.
    target : {"POT", "CV", "NR", "MR", "ANY"}
    classifier : {"LR", "RF", "XGBoost", "LightGBM"} or a scikit-learn classifier
    features : {"paper", "extended"} or DataFrame
        Your own are indexed by the bar at whose close they are known.
    horizon : int
        Features end this many bars before the bar predicted.
    mode : {"cumulative", "session"}
        Whether windows reach into earlier sessions.
    same_bars : bool
        Predict only the bars that both modes can, so that their figures compare.
    **parameters
        Set on the classifier, such as `n_estimators=200`.
    """
    listing = Listing.of(
        market,
        other,
        calendar=calendar,
        other_calendar=other_calendar,
        rules=LabelRules(p=p, n=n, K=K, c=c),
        break_intervals=break_intervals,
    )
    return listing.forecast(
        target,
        classifier,
        features=features,
        horizon=horizon,
        mode=mode,
        same_bars=same_bars,
        seed=seed,
        **parameters,
    )
