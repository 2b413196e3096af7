"""What the ETP study returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aita_obs import reporting
from aita_obs.core import InputError
from aita_obs.predictors import LabelRules
from aita_obs.research._shown import Shown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EtpStudy(Shown):
    """The ETP paper, rerun.

    Attributes
    ----------
    tables : mapping of str to DataFrame
        Each is saved as a CSV file. One that would have no rows is absent, and
        `unsupported` says why.
    notes : tuple of str
        What was assumed or dropped.
    """

    tables: Mapping[str, pd.DataFrame]
    notes: tuple[str, ...]
    rules: LabelRules
    simulated: bool
    record: Mapping[str, Any]

    @property
    def unsupported(self) -> pd.DataFrame:
        """Each analysis that the data cannot support, the instrument and the reason."""
        none = pd.DataFrame(columns=["analysis", "instrument", "reason"])
        return self.tables.get("unsupported", none)

    @cached_property
    def view(self) -> reporting.EtpView:
        return reporting.EtpView(
            self.tables, self.notes, asdict(self.rules), self.simulated
        )

    def plot(self) -> "Figure":
        """Draw each AUC with its interval, beside that of volatility alone."""
        if "forecasts" not in self.tables:
            raise InputError(
                "No forecast could be scored, so there is no AUC to draw. "
                "study.unsupported says why."
            )
        return self.view.plot()

    def save(
        self, out: str | Path | None = None, recipe: Mapping[str, Any] | None = None
    ) -> Path:
        """Write the report and its tables, as `Result.save` does."""
        record = {**self.record, "recipe": {**self.record["recipe"], **(recipe or {})}}
        marks = {"simulated": True} if self.simulated else {}
        with reporting.output_folder(Path(out) if out else None, "study-etp") as output:
            reporting.write_page(output.staging, self.view.page(), record)
            for name, table in self.tables.items():
                path = output.staging / f"{name}.csv"
                reporting.write_csv(table.assign(**marks), path)
        return output.path
