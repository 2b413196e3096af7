"""What the order-book study found."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from aita_obs.core import Settings
from aita_obs.research import Comparison
from aita_obs.studies.lob._published import published

PUBLISHED = "published"


@dataclass(frozen=True, repr=False, eq=False)
class LobData:
    """The order-book paper, rerun.

    Attributes
    ----------
    comparisons : mapping
        A `Comparison` for each protocol and each of "with book" and "without book".
    detection : DataFrame
        Each detector's ROC AUC on each kind of planted anomaly.
    manipulation : DataFrame
        The same on each kind of manipulation planted in ticks, with and without the
        order-flow features.
    """

    comparisons: Mapping[tuple[str, str], Comparison]
    detection: pd.DataFrame
    manipulation: pd.DataFrame
    settings: Settings

    @cached_property
    def table(self) -> pd.DataFrame:
        """The summary of each model, under each protocol and set of features."""
        tables = [
            comparison.table.assign(protocol=protocol, features=features)
            for (protocol, features), comparison in self.comparisons.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @property
    def main(self) -> dict[str, Comparison]:
        """Each protocol's comparison on all the features that the data has."""
        fullest = next(iter(self.comparisons))[1]
        return {p: runs for (p, s), runs in self.comparisons.items() if s == fullest}

    @property
    def models(self) -> list[str]:
        """The models that were run, in the paper's order."""
        order = [*published().index, *self.detection.index]
        return sorted(self.detection.index, key=order.index)

    def figures(self) -> dict[str, pd.DataFrame]:
        """Return trades, profit, gain and costs by model, published and of each run."""
        tables = {PUBLISHED: published()}
        for protocol, runs in self.main.items():
            gain = 100 * runs.table["gross_profit"] / runs.baseline.settings.cash
            tables[f"{protocol} protocol"] = runs.table.assign(gain_pct=gain)
        return {
            source: table.reindex(self.models).assign(
                trades=lambda rows: rows["long_trades"] + rows["short_trades"]
            )
            for source, table in tables.items()
        }
