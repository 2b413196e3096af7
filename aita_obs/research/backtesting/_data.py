"""What a backtest found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.features import Features, OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.research._copied import Copied
from aita_obs.research.backtesting._anomalies import explain


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BacktestData:
    """One model's backtest. Its Series cover the bars from `start` up to `end`.

    What it hands out is the caller's to edit: the result stays as it is.

    Attributes
    ----------
    summary : dict
        The headline figures. What is undefined is NaN.
    trades : DataFrame
        A row per trade. Times name the bar of the fill; prices are before costs.
    returns, benchmark_returns : Series
        Net daily returns, on dates without a zone, as quantstats wants them.
    notes : list of str
        What was dropped, assumed or looks suspect, a sentence each.
    curves : mapping of str to Series
        On the bars' UTC index: `close`, `score`, `normalised`, `threshold`, `flagged`,
        `signal`, `equity`, `gross_equity`, `benchmark` and `stake_benchmark`.
    charged : str
        One sentence on the costs that were and were not charged.
    features : sequence of str
        The features that the model used; none for a supplied score.
    feature_source : Features, optional
        Computes those features again, to explain the anomalies.
    recipe : mapping
        What `run.json` says of the model.
    always_short : mapping, optional
        For a score that predicts falls, the summary of the same flags traded short.
    """

    summary: Copied[dict[str, Any]] = Copied()
    trades: Copied[pd.DataFrame] = Copied()
    returns: Copied[pd.Series] = Copied()
    benchmark_returns: Copied[pd.Series] = Copied()
    notes: Copied[list[str]] = Copied()
    curves: Mapping[str, pd.Series]
    settings: Settings
    bars: Bars
    charged: str
    features: Sequence[str]
    feature_source: Features | None
    recipe: Mapping[str, Any]
    always_short: Mapping[str, Any] | None = None

    @property
    def scores(self) -> pd.Series:
        """Raw scores, each known at its bar's close; NaN while warming up."""
        return self._curve("score")

    @property
    def normalised(self) -> pd.Series:
        """Scores on the min-max scale. Under `causal` a new extreme leaves [0, 1]."""
        return self._curve("normalised")

    @property
    def threshold(self) -> pd.Series:
        """The level that `normalised` must exceed."""
        return self._curve("threshold")

    @property
    def signals(self) -> pd.Series:
        """-1, 0 or +1, on the bar at whose close the signal is known."""
        return self._curve("signal")

    @property
    def equity(self) -> pd.Series:
        """Net of costs, marked at every close."""
        return self._curve("equity")

    @property
    def gross_equity(self) -> pd.Series:
        """The same run with no costs."""
        return self._curve("gross_equity")

    @property
    def benchmark(self) -> pd.Series:
        """Buy-and-hold with all the cash."""
        return self._curve("benchmark")

    @property
    def stake_benchmark(self) -> pd.Series:
        """Buy-and-hold with the strategy's stake."""
        return self._curve("stake_benchmark")

    @property
    def anomalies(self) -> pd.DataFrame:
        """A row per flagged bar: the three features most out of line, and in words.

        A model that scores no features of its own is explained by the built-in ones.
        """
        explain_together([self])
        return self._made["anomalies"].copy(deep=False)

    @property
    def cost_bps(self) -> float:
        """The mean cost of a trade, in and out, in basis points of its stake."""
        trades = self.trades
        if trades.empty:
            return math.nan
        stakes = (trades["units"] * trades["entry_price"]).abs()
        return float((trades["costs_paid"] / stakes).mean() * 1e4)

    @property
    def source(self) -> str:
        """Where the bars came from."""
        return self.bars.about.source

    @property
    def simulated(self) -> bool:
        return self.bars.about.simulated

    @property
    def zone(self) -> tzinfo | None:
        """The market's time zone, in which reports show times."""
        return self.summary["start"].tzinfo  # type: ignore[no-any-return]

    def _curve(self, name: str) -> pd.Series:
        if name not in self._made:
            # A copy, since runs share curves, and this one may outlive the result.
            curve = self.curves[name]
            self._made[name] = curve.astype("i8") if name == "signal" else curve.copy()
        return self._made[name].copy(deep=False)

    @cached_property
    def _made(self) -> dict[str, Any]:
        return {}


def explain_together(runs: Sequence[BacktestData]) -> None:
    """Work out the `anomalies` of runs on the same bars, computing features once."""
    waiting = [run for run in runs if "anomalies" not in run._made]
    sources = [run.feature_source or OrderBookFeatures.of(run.bars) for run in waiting]
    for run, features in zip(waiting, sources, strict=True):
        if "anomalies" not in run._made:
            alike = [
                x for x, own in zip(waiting, sources, strict=True) if own == features
            ]
            tables = explain(
                [x.curves for x in alike], features, run.bars, run.settings
            )
            for each, table in zip(alike, tables, strict=True):
                each._made["anomalies"] = table
