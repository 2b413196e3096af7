"""What a backtest returns."""

from collections.abc import Mapping
from typing import Any

from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Chart, Document
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research.backtesting import (
    BacktestData,
    describe,
    run_chart,
    run_tables,
    summary_rows,
    tearsheet,
)


class Result(BacktestData, Reportable):
    """One model's backtest. `BacktestData` lists what it holds.

    `plot` draws equity, drawdown, price with the trades, and the score.
    """

    def to_vectorbt(self) -> Any:
        """Return a vectorbt Portfolio with the same trades and equity."""
        from aita_obs.research._vectorbt import to_portfolio

        return to_portfolio(self)

    def document(self) -> Document:
        return describe(self)

    def _chart(self) -> Chart:
        return run_chart(self)

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        return Files(
            label=self.summary["model"],
            record=run_record(
                self.bars, self.settings, with_given(self.recipe, recipe)
            ),
            tables={"summary": summary_rows([self]), **run_tables([self], named=False)},
            tearsheets=[tearsheet(self)],
        )
