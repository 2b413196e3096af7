"""What the ETP study returns."""

from collections.abc import Mapping
from typing import Any

from aita_obs.core import InputError
from aita_obs.reporting import Files, Reportable
from aita_obs.reporting.document import Chart, Document
from aita_obs.studies.etp._data import EtpData
from aita_obs.studies.etp.report import aucs, describe


class EtpStudy(EtpData, Reportable):
    """The ETP paper, rerun. `EtpData` lists what it holds.

    `plot` draws each AUC with its interval, beside that of the best simple rule.
    """

    def document(self) -> Document:
        return describe(self)

    def _chart(self) -> Chart:
        if "forecasts" not in self.tables:
            raise InputError(
                "No forecast could be scored, so there is no AUC to draw. "
                "study.unsupported says why."
            )
        return aucs(self)

    def _files(self, recipe: Mapping[str, Any] | None) -> Files:
        record = {**self.record, "recipe": {**self.record["recipe"], **(recipe or {})}}
        marks = {"simulated": True} if self.simulated else {}
        tables = {name: table.assign(**marks) for name, table in self.tables.items()}
        return Files(label="study-etp", record=record, tables=tables)
