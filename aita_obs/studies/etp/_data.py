"""What the ETP study found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from aita_obs.predictors import LabelRules


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EtpData:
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

    @property
    def names(self) -> list[str]:
        """The instruments analysed, most active first."""
        return list(self.tables["statistics"]["instrument"])
