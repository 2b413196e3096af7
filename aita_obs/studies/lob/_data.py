"""What the order-book study found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from aita_obs.core import Settings
from aita_obs.market import Bars
from aita_obs.reporting.document import Section
from aita_obs.research import Comparison
from aita_obs.research._curves import Curves
from aita_obs.research.backtesting import inputs_section
from aita_obs.research.comparing import merged_caveats, merged_notes, takeaway
from aita_obs.studies.lob._published import published

PUBLISHED = "published"


@dataclass(frozen=True, repr=False, eq=False)
class ProtocolSummary:
    """What the report shows of a `Comparison`, in a small part of its memory.

    Attributes
    ----------
    bars : Bars
        Those that the protocol saw.
    summary : mapping
        That of the comparison's baseline, for the span and for buy-and-hold.
    gross_equity : mapping of str to Series
        By model, in the market's time zone.
    benchmark : Series
        The equity of buy-and-hold, in the same zone.
    inputs : Section
        The report's section on the data, the best model's features and the settings.
    """

    table: pd.DataFrame
    bars: Bars
    source: str
    summary: Mapping[str, Any]
    charged: str
    recipe: Mapping[str, Any]
    gross_equity: Mapping[str, pd.Series]
    benchmark: pd.Series
    inputs: Section
    takeaway: str
    caveats: Mapping[str, str]
    notes: Sequence[str]

    @classmethod
    def of(cls, runs: Comparison) -> "ProtocolSummary":
        baseline, best = runs.baseline, next(iter(runs.ranked.values()))
        clock = baseline.clock.tz_convert(baseline.zone)
        equity = {
            n: r.curves["gross_equity"].to_numpy() for n, r in runs.results.items()
        }
        return cls(
            table=runs.table,
            bars=baseline.bars,
            source=baseline.source,
            summary=baseline.summary,
            charged=baseline.charged,
            recipe=runs.recipe,
            gross_equity=Curves(clock, None, {}, equity),
            benchmark=baseline.curves["benchmark"].set_axis(clock),
            inputs=inputs_section(baseline, best.features),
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
            gain = 100 * runs.table["gross_profit"] / self.settings.cash
            tables[f"{protocol} protocol"] = runs.table.assign(gain_pct=gain)
        return {
            source: table.reindex(self.models).assign(
                trades=lambda rows: rows["long_trades"] + rows["short_trades"]
            )
            for source, table in tables.items()
        }
