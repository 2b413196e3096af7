"""One run, as reporting sees it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs.reporting.backtest import _tables
from aita_obs.reporting.backtest._files import summary_rows, write_tables
from aita_obs.reporting.backtest._takeaway import caveats, look_ahead, takeaway
from aita_obs.reporting.backtest._tearsheet import writing_tearsheets
from aita_obs.reporting.text import (
    Block,
    Facts,
    Heading,
    Remarks,
    Table,
    View,
    span_text,
    write_csv,
    write_page,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Run(View):
    """The tables and facts of one model's backtest.

    Attributes
    ----------
    summary : mapping
        The summary keys. What is undefined is NaN.
    curves : mapping of str to Series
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
    curves: Mapping[str, pd.Series]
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

    @property
    def title(self) -> str:
        return f"{self.summary['model']} on {self.source}"

    @property
    def protocol_line(self) -> str:
        protocol = self.summary["protocol"]
        return f"Protocol: {protocol}. Uses the future: {look_ahead(self)}."

    @property
    def remarks(self) -> Remarks:
        warnings = caveats(self).values()
        return Remarks(charged=self.charged, warnings=warnings, notes=self.notes)

    @property
    def cost_bps(self) -> float:
        """The mean cost of a trade, in and out, in basis points of its stake."""
        if self.trades.empty:
            return math.nan
        stakes = (self.trades["units"] * self.trades["entry_price"]).abs()
        return float((self.trades["costs_paid"] / stakes).mean() * 1e4)

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.title, [span_text(self.summary), self.protocol_line])
        yield Table(_tables.outcomes(self))
        yield Facts([_tables.trade_facts(self), _tables.account_facts(self)])
        yield from map(Table, _tables.directions(self))
        yield Heading(takeaway(self))
        yield self.remarks

    def plot(self) -> "Figure":
        """Return a figure of equity, drawdown, price with trades, and score."""
        from aita_obs.reporting.backtest._charts import plot_run

        return plot_run(self)

    def page(self) -> str:
        from aita_obs.reporting.backtest._page import run_page

        return run_page(self)

    def write(self, folder: Path, record: Mapping[str, Any]) -> None:
        """Write the report, the tearsheet, the CSV tables and `record` as run.json."""
        with writing_tearsheets([self], folder):
            write_page(folder, self.page(), record)
            write_csv(summary_rows([self]), folder / "summary.csv")
            write_tables([self], folder, named=False)
