"""What a backtest returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs import reporting
from aita_obs.core import Settings
from aita_obs.features import Features, OrderBookFeatures
from aita_obs.market import Bars
from aita_obs.research._anomalies import explain
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research._shown import Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Result(Shown):
    """One model's backtest. Its Series cover the bars from `start` up to `end`.

    What it hands out is the caller's to edit: the result stays as it is.
    """

    run: reporting.Run
    settings: Settings
    bars: Bars
    _features: Features | None
    recipe: Mapping[str, Any]

    @property
    def summary(self) -> Mapping[str, Any]:
        """The headline figures. What is undefined is NaN."""
        return dict(self.run.summary)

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
    def returns(self) -> pd.Series:
        """Net daily returns, on dates without a zone, as quantstats wants them."""
        return self.run.returns.copy(deep=False)

    @property
    def trades(self) -> pd.DataFrame:
        """A row per trade. Times name the bar of the fill; prices are before costs."""
        return self.run.trades.copy(deep=False)

    @property
    def notes(self) -> Sequence[str]:
        """What was dropped, assumed or looks suspect."""
        return list(self.run.notes)

    @property
    def anomalies(self) -> pd.DataFrame:
        """A row per flagged bar: its kind, and the three features most out of line.

        A model that scores no features of its own is explained by the built-in ones.
        """
        if "anomalies" not in self._made:
            self._made["anomalies"] = explained([self])[0].anomalies
        return self._made["anomalies"].copy(deep=False)

    def plot(self) -> "Figure":
        """Draw equity, drawdown, price with the trades, and the score."""
        return self.run.plot()

    def to_vectorbt(self) -> Any:
        """Return a vectorbt Portfolio with the same trades and equity."""
        from aita_obs.research._vectorbt import to_portfolio

        return to_portfolio(self)

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report, the tearsheet and the tables, and return their folder.

        Parameters
        ----------
        out : path, optional
            A new or empty folder. By default, a new one under `reports/`.
        recipe : mapping, optional
            Recipe keys beyond the settings, such as `data`, to keep in `run.json`.
        """
        name = self.summary["model"]
        record = run_record(self.bars, self.settings, with_given(self.recipe, recipe))
        with reporting.output_folder(Path(out) if out else None, name) as output:
            replace(self.run, anomalies=self.anomalies).write(output.staging, record)
        return output.path

    @property
    def view(self) -> reporting.Run:
        return self.run

    def _curve(self, name: str) -> pd.Series:
        if name not in self._made:
            # A copy, since runs share curves, and this one may outlive the result.
            curve = self.run.curves[name]
            self._made[name] = curve.astype("i8") if name == "signal" else curve.copy()
        return self._made[name].copy(deep=False)

    @cached_property
    def _made(self) -> dict[str, Any]:
        return {}


def explained(results: Sequence[Result]) -> list[reporting.Run]:
    """Return runs on the same bars with their anomalies, which printing is spared."""
    bars, settings = results[0].bars, results[0].settings
    sources = [result._features or OrderBookFeatures.of(bars) for result in results]
    runs = [result.run for result in results]
    for place, features in enumerate(sources):
        if runs[place].anomalies is None:
            alike = [n for n, source in enumerate(sources) if source == features]
            tables = explain([runs[n].curves for n in alike], features, bars, settings)
            for n, table in zip(alike, tables, strict=True):
                runs[n] = replace(runs[n], anomalies=table)
    return runs
