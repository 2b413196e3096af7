"""What an audit returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs import reporting
from aita_obs.core import Settings
from aita_obs.market import Bars
from aita_obs.research._recipe import with_given
from aita_obs.research._record import run_record
from aita_obs.research._result import Result
from aita_obs.research._shown import Shown
from aita_obs.research.auditing._search import SearchCost

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Shown):
    """A verdict, and the evidence for it. A table with nothing to show is empty.

    Attributes
    ----------
    search : SearchCost
        The deflated Sharpe ratio, the probability of overfitting and the SPA test.
    result : Result or None
        The backtest that was judged; None if the bars were too few to make one.
    """

    findings: reporting.Findings
    search: SearchCost
    result: Result | None
    settings: Settings
    _bars: Bars

    @property
    def summary(self) -> Mapping[str, Any]:
        """The verdict and its figures. What is undefined is NaN."""
        return dict(self.findings.summary)

    @property
    def verdict(self) -> str:
        """Too little data, no edge found, edge below costs or edge after costs."""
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
    def waterfall(self) -> pd.DataFrame:
        """Profit at each step from the paper's printed formula to the net result."""
        return self.findings.waterfall.copy()

    @property
    def cost_curve(self) -> pd.DataFrame:
        """Net profit by cost per side: fee, spread and slippage together."""
        return self.findings.cost_curve.copy()

    @property
    def moves(self) -> pd.DataFrame:
        """The mean move in a signal's favour by bars elapsed, with 95% intervals."""
        return self.findings.moves.copy()

    @property
    def controls(self) -> pd.DataFrame:
        """The model beside as many trades at random times and on the largest moves."""
        return self.findings.controls.copy()

    @property
    def candidates(self) -> pd.DataFrame:
        """A row for each model, or each row of a sweep, that was put to the test."""
        return self.findings.candidates.copy()

    @property
    def notes(self) -> Sequence[str]:
        """What was charged, dropped, assumed or looks suspect."""
        return list(self.findings.notes)

    def plot(self) -> "Figure":
        """Draw the waterfall, the cost curve, the move after a signal and controls."""
        return self.findings.plot()

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report and the tables, as `Result.save` does, and return where."""
        name = self.summary["model"]
        own = dict(self.result.recipe) if self.result else {"model": name}
        if not recipe:
            # A caller's recipe may hold the search itself, which must not count twice.
            own["trials"] = self.summary["tried"] - 1
        record = run_record(self._bars, self.settings, with_given(own, recipe))
        label = f"audit-{name}"
        with reporting.output_folder(Path(out) if out else None, label) as output:
            self.findings.write(output.staging, record)
        return output.path

    @property
    def view(self) -> reporting.Findings:
        return self.findings
