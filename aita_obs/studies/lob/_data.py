"""What the order-book study found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.research import Comparison, Result
from aita_obs.research._curves import Curves
from aita_obs.research.comparing import merged_caveats, merged_notes, takeaway
from aita_obs.studies.lob._published import published

PUBLISHED = "published"


@dataclass(frozen=True, repr=False, eq=False)
class ProtocolSummary:
    """What the report shows of a `Comparison`, in a small part of its memory.

    Attributes
    ----------
    gross_equity : mapping of str to Series
        By model, in the market's time zone.
    features : sequence of str
        Those that the best model used.
    """

    table: pd.DataFrame
    baseline: Result
    recipe: Mapping[str, Any]
    gross_equity: Mapping[str, pd.Series]
    features: Sequence[str]
    takeaway: str
    caveats: Mapping[str, str]
    notes: Sequence[str]

    @classmethod
    def of(cls, runs: Comparison) -> "ProtocolSummary":
        clock = runs.baseline.clock.tz_convert(runs.baseline.zone)
        equity = {
            n: r.curves["gross_equity"].to_numpy() for n, r in runs.results.items()
        }
        return cls(
            table=runs.table,
            baseline=runs.baseline,
            recipe=runs.recipe,
            gross_equity=Curves(clock, None, {}, equity),
            features=next(iter(runs.ranked.values())).features,
            takeaway=takeaway(runs),
            caveats=merged_caveats(runs),
            notes=merged_notes(runs),
        )


@dataclass(frozen=True, repr=False, eq=False)
class LobData:
    """The order-book paper, rerun.

    Attributes
    ----------
    main : mapping
        Each protocol's `ProtocolSummary` on all the features that the data has.
    rankings : mapping
        The comparison's table for each protocol, "with book" and "without book".
    compare_under : callable
        Makes the comparison for a protocol and one of those two labels.
    detection : DataFrame
        Each detector's ROC AUC on each kind of planted anomaly.
    manipulation : DataFrame
        The same on each kind of manipulation planted in ticks, with and without the
        order-flow features.
    """

    main: Mapping[str, ProtocolSummary]
    rankings: Mapping[tuple[str, str], pd.DataFrame]
    compare_under: Callable[[str, str], Comparison]
    detection: pd.DataFrame
    manipulation: pd.DataFrame
    settings: Settings

    @cached_property
    def table(self) -> pd.DataFrame:
        """The summary of each model, under each protocol and set of features."""
        tables = [
            ranking.assign(protocol=protocol, features=features)
            for (protocol, features), ranking in self.rankings.items()
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def comparisons(self) -> Mapping[tuple[str, str], Comparison]:
        """A `Comparison` for each key of `rankings`.

        They are run again when this is first read, since the study keeps no trades:
        on a year of minutes, those of all its runs take most of a gigabyte.
        """
        return {key: self.compare_under(*key) for key in self.rankings}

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
