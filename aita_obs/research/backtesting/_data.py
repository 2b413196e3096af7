"""What a backtest found."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from aita_obs.core import BPS, Settings
from aita_obs.features import OrderBookFeatures
from aita_obs.inference import Allowance, Judgement, Searched, mean_return_interval
from aita_obs.market import BarMetadata, Bars
from aita_obs.research._copied import Copied
from aita_obs.research.backtesting._anomalies import explain
from aita_obs.research.backtesting._edge_test import EdgeTest
from aita_obs.research.backtesting._ledgers import (
    InstrumentData,
    closes_on,
    fill_table,
    units_held,
)
from aita_obs.research.backtesting._veto import VetoEffect


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BacktestData:
    """One model's backtest. Its Series cover the bars from `start` up to `end`.

    For a universe, what belongs to an instrument (`scores`, `normalised`, `threshold`,
    `flagged`, `signals` and `positions`) is a DataFrame with a column for each.

    What it hands out is the caller's to edit: the result stays as it is.

    Attributes
    ----------
    summary : dict
        The headline figures. What is undefined is NaN.
    trades : DataFrame
        A row per trade. Times name the bar of the fill; prices are before costs.
    by_instrument : DataFrame
        A row of figures for each instrument.
    returns, benchmark_returns : Series
        Net daily returns, on dates without a zone, as quantstats wants them.
    notes : list of str
        What was dropped, assumed or looks suspect, a sentence each.
    curves : mapping of str to Series
        On the clock's UTC index: `equity`, `gross_equity`, `benchmark` and
        `stake_benchmark`. Except for a universe, the instrument's curves too.
    instruments : sequence of InstrumentData
        For a pair there is one, its ratio.
    traded_names : sequence of str
        The instruments that orders fill on, which for a pair are its legs.
    fill_records, trade_records : arrays
        The engine's records behind `fills` and `trades`, row for row.
    charged : str
        One sentence on the costs that were and were not charged.
    features : sequence of str
        The features that the model used; none for a supplied score.
    recipe : mapping
        What `run.json` says of the model.
    always_short : mapping, optional
        For a score that predicts falls, the summary of the same flags traded short.
    veto : VetoEffect, optional
        For positions with a veto, the same run without it and with a plain filter.
    search : optional
        The sweep or comparison that this run is one of, for which `verdict` allows.
    """

    summary: Copied[dict[str, Any]] = Copied()
    trades: Copied[pd.DataFrame] = Copied()
    by_instrument: Copied[pd.DataFrame] = Copied()
    returns: Copied[pd.Series] = Copied()
    benchmark_returns: Copied[pd.Series] = Copied()
    notes: Copied[list[str]] = Copied()
    curves: Mapping[str, pd.Series]
    settings: Settings
    instruments: Sequence[InstrumentData]
    metadata: BarMetadata
    is_universe: bool
    traded_names: Sequence[str]
    fill_records: np.ndarray
    trade_records: np.ndarray
    charged: str
    features: Sequence[str]
    recipe: Mapping[str, Any]
    edge_test: EdgeTest
    always_short: Mapping[str, Any] | None = None
    always_short_interval: tuple[float, float] = (math.nan, math.nan)
    veto: VetoEffect | None = None
    search: Searched | None = None

    def updated(self, **changes: Any) -> Self:
        """Return a copy with `changes`. Unlike `replace`, it makes no table early."""
        kept = {field.name: vars(self)[field.name] for field in fields(self)}
        return type(self)(**kept | changes)

    @cached_property
    def judgement(self) -> Judgement:
        """The audit's test of an edge on this run, with its p-values and sentence."""
        test, profit = self.edge_test, self.summary["net_profit"]
        allowance = self.search.allowance if self.search else Allowance()
        return Judgement(test.evidence, profit, allowance, test.suspicion)

    @property
    def verdict(self) -> str:
        """One of the audit's five verdicts."""
        return self.judgement.verdict

    @cached_property
    def edge_interval(self) -> tuple[float, float]:
        """The 95% block-bootstrap interval of `edge_bps`, allowing for no search."""
        holdings = self.edge_test.holdings(with_spread=False, by_trade=True)
        low, high = mean_return_interval(holdings, self.settings.seed).tolist()
        return low, high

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
    def flagged(self) -> pd.Series:
        """True where the score passed its threshold."""
        return self._curve("flagged")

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
    def fills(self) -> pd.DataFrame:
        """A row per fill. `side` is +1 for a purchase; `price` is before `cost`."""
        return fill_table(self.fill_records, self.clock, self.traded_names)

    @property
    def positions(self) -> pd.Series:
        """The signed share of equity held at each close; for a pair, in both legs."""
        shares = (self.units_held() * self.traded_closes()).div(self.equity, axis=0)
        if self.is_universe:
            return shares
        held = np.sign(shares.iloc[:, 0]) * shares.abs().sum(axis=1)
        return held.rename("position")

    @property
    def clock(self) -> pd.DatetimeIndex:
        """Each time at which some instrument has a traded bar."""
        return self.curves["benchmark"].index

    @property
    def bars(self) -> Bars:
        """The first instrument's bars, described as the whole market is."""
        bars = self.instruments[0].bars
        return replace(bars, metadata=self.metadata) if self.is_universe else bars

    def units_held(self) -> pd.DataFrame:
        """Return the signed units at each close, for each of `traded_names`."""
        clock, columns = self.clock, range(len(self.traded_names))
        held = [units_held(self.fill_records, n, len(clock)) for n in columns]
        return pd.DataFrame(np.transpose(held), clock, self.traded_names, copy=False)

    def traded_closes(self) -> pd.DataFrame:
        """Return the last close at each time, for each of `traded_names`."""
        traded = (bars for each in self.instruments for bars in each.window.traded_legs)
        closes = [closes_on(self.clock, bars) for bars in traded]
        return pd.DataFrame(
            np.transpose(closes), self.clock, self.traded_names, copy=False
        )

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
        return float((trades["costs_paid"] / stakes).mean() / BPS)

    @property
    def source(self) -> str:
        """Where the bars came from."""
        return self.metadata.source

    @property
    def follows_weights(self) -> bool:
        """Whether the user supplied the positions, in place of a score."""
        return self.instruments[0].follows_weights

    @property
    def simulated(self) -> bool:
        return self.metadata.simulated

    @property
    def zone(self) -> tzinfo | None:
        """The market's time zone, in which reports show times."""
        return self.summary["start"].tzinfo  # type: ignore[no-any-return]

    def _curve(self, name: str) -> pd.Series:
        if name not in self.curves:
            return self._side_by_side(name)
        if name not in self._made:
            # A copy, since runs share curves, and this one may outlive the result.
            curve = self.curves[name]
            self._made[name] = curve.astype("i8") if name == "signal" else curve.copy()
        return self._made[name].copy(deep=False)

    def _side_by_side(self, name: str) -> pd.DataFrame:
        """Put each instrument's curve on the clock. No bar is no signal."""
        absent = {"signal": 0, "flagged": False}.get(name, np.nan)
        table = pd.DataFrame(
            {
                each.name: each.curves[name].reindex(self.clock, fill_value=absent)
                for each in self.instruments
            }
        )
        return table.astype("i8") if name == "signal" else table

    @cached_property
    def _made(self) -> dict[str, Any]:
        return {}


def explain_together(runs: Sequence[BacktestData]) -> None:
    """Work out the `anomalies` of runs on the same bars, computing features once."""
    waiting = [run for run in runs if "anomalies" not in run._made]
    same_instrument = zip(*(run.instruments for run in waiting), strict=True)
    explained = [_explained(each, waiting[0].settings) for each in same_instrument]
    for run, tables in zip(waiting, zip(*explained, strict=True), strict=True):
        table = tables[0]
        if run.is_universe:
            names = [each.name for each in run.instruments]
            table = pd.concat(tables, keys=names, names=["instrument"]).reset_index(
                level=0
            )
            table = table.sort_values("time", kind="stable", ignore_index=True)
        run._made["anomalies"] = table


def _explained(
    runs: Sequence[InstrumentData], settings: Settings
) -> list[pd.DataFrame]:
    sources = [run.feature_source or OrderBookFeatures.of(run.bars) for run in runs]
    tables: dict[int, pd.DataFrame] = {}
    for place, features in enumerate(sources):
        if place not in tables:
            alike = [n for n, source in enumerate(sources) if source == features]
            curves = [runs[n].curves for n in alike]
            found = explain(curves, features, runs[place].bars, settings)
            tables.update(zip(alike, found, strict=True))
    return [tables[place] for place in range(len(runs))]
