"""What an audit found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.market import Bars
from aita_obs.research._copied import Copied
from aita_obs.research._result import Result
from aita_obs.research.backtesting import VetoEffect
from aita_obs.research.sweeping._search_cost import SearchCost

TABLES = ("waterfall", "cost_curve", "delays", "moves", "controls", "candidates")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AuditData:
    """A verdict, and the evidence for it. A table with nothing to show is empty.

    Attributes
    ----------
    summary : dict
        The verdict and its figures. What is undefined is NaN.
    waterfall : DataFrame
        Profit at each step from the paper's printed formula to the net result.
    cost_curve : DataFrame
        Net profit by cost per side: fee, spread and slippage together.
    delays : DataFrame
        The edge and the profits of the same decisions, by bars of delay.
    moves : DataFrame
        The mean move in a signal's favour by bars elapsed, with 95% intervals.
    controls : DataFrame
        The model beside as many trades at random times and on the biggest swings.
    candidates : DataFrame
        A row for each model, or each row of a sweep, that was put to the test.
    notes : list of str
        What was charged, dropped, assumed or looks suspect.
    caveats : mapping
        The warnings that every output carries: a sentence under each label.
    search : SearchCost
        The deflated Sharpe ratio, the probability of overfitting and the SPA test.
    result : Result or None
        The backtest that was judged; None if the bars were too few to make one.
    """

    summary: Copied[dict[str, Any]] = Copied()
    waterfall: Copied[pd.DataFrame] = Copied()
    cost_curve: Copied[pd.DataFrame] = Copied()
    delays: Copied[pd.DataFrame] = Copied()
    moves: Copied[pd.DataFrame] = Copied()
    controls: Copied[pd.DataFrame] = Copied()
    candidates: Copied[pd.DataFrame] = Copied()
    notes: Copied[list[str]] = Copied()
    caveats: Mapping[str, str]
    search: SearchCost
    result: Result | None
    settings: Settings
    bars: Bars

    @property
    def verdict(self) -> str:
        """One of `inference.VERDICTS`, such as "no edge found"."""
        return str(self.summary["verdict"])

    @property
    def sentence(self) -> str:
        """The verdict and its reason."""
        return str(self.summary["sentence"])

    @property
    def p_value(self) -> float:
        """One-sided, for a gross edge beyond drift, allowing for all that was tried."""
        return float(self.summary["p_value"])

    @property
    def detectable_edge_bps(self) -> float:
        """The smallest true edge a trade that this sample finds four times in five."""
        return float(self.summary["detectable_edge_bps"])

    @property
    def break_even_bps(self) -> float:
        """The cost per side at which the mean trade makes nothing."""
        return float(self.summary["break_even_bps"])

    @property
    def break_even_interval(self) -> tuple[float, float]:
        """Its 95% block-bootstrap interval, which allows for no search."""
        return self.summary["break_even_low_bps"], self.summary["break_even_high_bps"]

    @property
    def veto(self) -> VetoEffect | None:
        """With a veto, the same positions without it and with a plain filter."""
        return self.result.veto if self.result else None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that are not empty, by name, each with its index as a column."""
        tables = {name: getattr(self, name) for name in TABLES}
        tables |= self.veto.tables if self.veto else {}
        return {name: rows.reset_index() for name, rows in tables.items() if len(rows)}

    @property
    def record(self) -> dict[str, Any]:
        """The summary, with all else beside it, for JSON."""
        notes = [*self.caveats.values(), *self.notes]
        beside = {"search": self.search.summary, "notes": notes, **self.tables}
        return self.summary | beside
