"""One run, as reporting sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Run:
    """The tables and facts of one model's backtest.

    Attributes
    ----------
    summary : mapping
        The summary keys. What is undefined is NaN.
    curves : DataFrame
        On the bars' UTC index: `close`, `score`, `normalised`, `threshold`, `flagged`,
        `signal`, `equity`, `gross_equity`, `benchmark` (buy-and-hold with all the cash)
        and `stake_benchmark` (with the strategy's stake).
    trades : DataFrame
        The trade list. `side` is +1 or -1, and `return_bps` is before costs.
    returns, benchmark_returns : Series
        Daily returns on one index of dates without a zone.
    settings : mapping
        Every setting, by name.
    source : str
        Where the bars came from.
    simulated : bool
        Whether the bars are simulated.
    features : sequence of str
        The features that the model used; none for a supplied score.
    charged : str
        One sentence on the costs that were and were not charged.
    notes : sequence of str
        What was dropped, assumed or looks suspect, a sentence each.
    anomalies : DataFrame, optional
        The flagged bars: `time`, `normalised`, `kind`, `feature_1`, `z_1` and so on.
    always_short : mapping, optional
        For a score that predicts falls, the summary of the same flags traded short.
    """

    summary: Mapping[str, Any]
    curves: pd.DataFrame
    trades: pd.DataFrame
    returns: pd.Series
    benchmark_returns: pd.Series
    settings: Mapping[str, Any]
    source: str
    simulated: bool
    features: Sequence[str]
    charged: str
    notes: Sequence[str]
    anomalies: pd.DataFrame | None = None
    always_short: Mapping[str, Any] | None = None
